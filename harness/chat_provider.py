"""An OpenAI-compatible provider on loopback, which answers as scripted and remembers what it was sent."""

import copy
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "Double the pause after each failed attempt, add jitter, and give up once the limit of attempts is reached."


def completion(text=ANSWER, reason="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}
    return json.dumps({"id": "c1", "object": "chat.completion", "model": "m", "choices": [choice]}).encode()


def event(text=None, reason=None, index=0, **delta):
    choice = {"index": index, "delta": {"content": text, **delta}, "finish_reason": reason}
    return f"data: {json.dumps({'id': 'c1', 'choices': [choice]}, ensure_ascii=False)}\n\n".encode()


DONE = b"data: [DONE]\n\n"


def events(text=ANSWER, reason="stop"):
    return [event(text[:9]), event(text[9:]), event(reason=reason), DONE]


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                self.body += chunk
        # A copy, since one handler serves every call of its connection.
        self.server.calls.append(copy.copy(self))
        self.server.script(self)

    do_GET = do_POST = do_PUT = do_DELETE = do_OPTIONS = do_HEAD = serve

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    @property
    def json(self):
        return json.loads(self.body)

    def reply(self, body, status=200, headers=()):
        self._head(status, [("Content-Type", "application/json"), ("Content-Length", len(body)), *headers])
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def stream(self, chunks, *, breaks_off=False):
        self._head(200, [("Content-Type", "text/event-stream"), ("Transfer-Encoding", "chunked")])
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.close_connection = breaks_off
        self.wfile.write(b"" if breaks_off else b"0\r\n\r\n")

    def wait_for_hang_up(self):
        self.connection.settimeout(60)
        if self.connection.recv(1) == b"":
            self.server.hung_up.set()

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Call)
        self.url, self.calls, self.hung_up = f"http://127.0.0.1:{self.server_port}", [], threading.Event()
        self.script = lambda call: call.stream(events()) if call.json.get("stream") else call.reply(completion())
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
