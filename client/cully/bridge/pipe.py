"""The bridge's end of the agent's pipes: its answers, and its own questions."""

import contextlib
import itertools
import queue
import sys
import threading

from cully.bridge.messages import encoded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.bridge.messages import Message

_ANSWER_SECONDS = 10


class Pipe:
    def __init__(self) -> None:
        self._writing = threading.Lock()
        self._numbers = itertools.count(1)
        self._waiting: dict[str, queue.SimpleQueue[Message]] = {}
        self._ended = False

    def write(self, message: "Message") -> None:
        # An agent that has closed the pipe waits for no answer.
        with self._writing, contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(encoded({"jsonrpc": "2.0", **message}) + b"\n")
            sys.stdout.buffer.flush()

    def ask(self, method: str) -> "Message":
        """The agent's response, or an empty one if none comes."""
        name = f"cully-{next(self._numbers)}"
        responses = self._waiting[name] = queue.SimpleQueue()
        try:
            self.write({"id": name, "method": method})
            return responses.get(block=not self._ended, timeout=_ANSWER_SECONDS)
        except queue.Empty:
            return {}
        finally:
            del self._waiting[name]

    def answered(self, response: "Message") -> None:
        if responses := self._waiting.get(str(response.get("id"))):
            responses.put(response)

    def end(self) -> None:
        self._ended = True
        for responses in list(self._waiting.values()):
            responses.put({})
