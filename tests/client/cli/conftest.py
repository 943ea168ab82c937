import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def other_server():
    """Starts a web server that is not Cully. `answer` gives a status, headers and a body, or None."""
    started = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                web.requests.append(self)
                if reply := answer(self):
                    status, headers, body = reply
                    self.send_response(status)
                    for name, value in {**headers, "Content-Length": len(body)}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        web = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        web.url, web.requests = f"http://127.0.0.1:{web.server_port}", []
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        started.append(web)
        return web

    yield start
    for web in started:
        web.shutdown()
        web.server_close()


@pytest.fixture
def own_socket():
    """A port that is ours, and refuses connections until the test listens on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        held.settimeout(60)
        yield held
