"""Input with no end is refused before it fills the memory."""

import json
import os
from contextlib import suppress

import pytest

from harness.machines import Machine
from harness.warm import WarmProcess

MEGABYTE = 2**20


@pytest.fixture
def machine(ana, tmp_path):
    signed_in = Machine(tmp_path)
    signed_in.login(ana)
    return signed_in


def fed(machine, arguments, unit):
    """Its errors, and the megabytes that it took. The pipe ends only where a command with no bound would fail this."""
    pipe, errors = machine.folder / "pipe", machine.folder / "errors"
    os.mkfifo(pipe)
    streams = {"stdin": pipe, "stdout": os.devnull, "stderr": errors}
    process = WarmProcess(arguments, env=machine.environment, cwd=machine.home, **streams)
    megabytes = 0
    with suppress(BrokenPipeError), pipe.open("wb", buffering=0) as feed:
        while megabytes < 64:
            feed.write(unit * (MEGABYTE // len(unit)))
            megabytes += 1
    assert process.wait() == 1
    return errors.read_text(), megabytes


@pytest.mark.parametrize(
    ("command", "unit", "cause"),
    [
        ("log --summary - -p shop", b"y\n", "Standard input has more than 1 MB"),
        ("update n_000000000000 --summary -", b"y\n", "Standard input has more than 1 MB"),
        ("login --token-stdin", b"y\n", "Standard input has more than 1 MB"),
        ("import - -p shop", b"y", "Line 1: the line is too long"),
        ("import /dev/stdin -p shop", b"\0", "Line 1: the line is too long"),
        ("import - -p shop", b"\r", "up to 1,000,000 lines"),
        ("import - -p shop", b'{"summary":"y"}\n', "up to 1,000,000 lines"),
        ("login https://127.0.0.1:{port} --ca-file /dev/stdin", b"y\n", "too much for certificates"),
    ],
)
def test_a_pipe_with_no_end_is_refused(server, machine, command, unit, cause):
    errors, megabytes = fed(machine, command.format(port=server.port).split(), unit)
    assert cause in errors
    assert megabytes < 20


def test_the_bridge_refuses_a_huge_line_and_answers_the_next(machine):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    replies = machine.cully("mcp", stdin=f"{'y' * 40 * MEGABYTE}\n{ping}\n").stdout
    refusal, answer = map(json.loads, replies.splitlines())
    assert "far past 1 MB" in refusal["error"]["message"]
    assert (answer["id"], answer["result"]) == (1, {})
