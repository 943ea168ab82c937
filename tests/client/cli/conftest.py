"""Runs the real `cully` command: in this process for speed, and as a child where that matters."""

import io
import json
import os
import pty
import select
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from cully.cli.main import main
from cully.local.credentials import SignIn, save_sign_in


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def failure(self):
        """The cause and the fix, once it is known that nothing else was printed."""
        assert (self.code, self.out, len(self.err.splitlines())) == (1, "", 2), self
        assert self.err.startswith("Error: ")
        assert "fault of its own" not in self.err
        return self.err


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cully(monkeypatch, capsys):
    def run(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "argv", ["cully", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def sign_in():
    return lambda server, member: save_sign_in(SignIn(server.url, member.token))


@pytest.fixture
def member(server, sign_in):
    """A new member, as whom this machine is signed in."""
    member = server.add_member()
    sign_in(server, member)
    return member


@pytest.fixture
def program():
    return str(Path(sys.executable).with_name("cully"))


@pytest.fixture
def in_terminal(program):
    """Runs the command on a pseudo-terminal, and types `answer` once `prompt` has appeared."""

    def run(*arguments, prompt=None, answer=""):
        ours, theirs = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        child = subprocess.Popen([program, *arguments], env=environment, start_new_session=True, **streams)
        os.close(theirs)
        screen = b""
        try:
            while select.select([ours], [], [], 60)[0] and (chunk := _read_until_closed(ours)):
                screen += chunk
                if prompt and prompt.encode() in screen:
                    os.write(ours, f"{answer}\n".encode())
                    prompt = None
            return Result(child.wait(10), screen.decode(), "")
        finally:
            child.kill()
            os.close(ours)

    return run


def _read_until_closed(terminal):
    try:
        return os.read(terminal, 4096)
    except OSError:
        return b""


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
