"""Ends connections that hold the server without calling it. uvicorn bounds neither a request's head nor its time."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEAD_BYTES = 64 * 1024


def bounded_protocol(seconds: float) -> type[asyncio.Protocol]:
    class BoundedProtocol(HttpToolsProtocol):
        _timer: asyncio.TimerHandle | None = None
        _head_bytes: int | None = 0

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._wait()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_waiting()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            if self._head_bytes is not None:
                self._head_bytes += len(data)
                if self._head_bytes > MOST_HEAD_BYTES:
                    self.send_400_response("The request's head is over 64 KB.")

        def on_headers_complete(self) -> None:
            self._stop_waiting()
            self._head_bytes = None
            if len(self.url) + sum(len(name) + len(value) for name, value in self.headers) > MOST_HEAD_BYTES:
                raise ValueError("the head is too long")  # uvicorn answers a parser's failure with 400
            super().on_headers_complete()

        def on_response_complete(self) -> None:
            # This also ends a refused body that goes on and on.
            if not self.pipeline:
                self._wait()
            super().on_response_complete()

        def on_message_begin(self) -> None:
            self._head_bytes = 0
            super().on_message_begin()

        def pause_writing(self) -> None:
            """A reader that has stopped would hold an export's database connection."""
            self._wait()
            super().pause_writing()

        def resume_writing(self) -> None:
            if not self.cycle.response_complete:
                self._stop_waiting()
            super().resume_writing()

        def _wait(self) -> None:
            self._stop_waiting()
            self._timer = self.loop.call_later(seconds, self.transport.abort)

        def _stop_waiting(self) -> None:
            if self._timer:
                self._timer.cancel()

    return BoundedProtocol
