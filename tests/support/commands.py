"""Runs the real `cully` command: in this process for speed, and as a child where that matters."""

import io
import json
import os
import pty
import select
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from cully.cli.main import main
from cully.local.credentials import SignIn, save_sign_in
from harness.built_app import built_app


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


@pytest.fixture
def cully(monkeypatch, capsys):
    monkeypatch.setattr("cully.cli.main.build_app", built_app)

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
