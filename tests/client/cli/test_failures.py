import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from cully.local.credentials import SignIn, save_sign_in, saved_sign_in
from cully.remote import api


def sign_in_to(held):
    url = f"http://127.0.0.1:{held.getsockname()[1]}"
    save_sign_in(SignIn(url, "token"))
    return url


def test_version_is_the_installed_one(cully):
    assert cully("--version").out == f"cully {version('cully')}\n"


def test_help_loads_no_slow_library():
    script = "import sys, atexit, cully.cli.main as m; atexit.register(lambda: print(*sys.modules)); m.main()"
    printed = subprocess.check_output([sys.executable, "-c", script, "--help"], text=True).split()
    assert {"import", "serve", "typer"} <= set(printed)
    assert not {"httpx2", "rich", "litestar", "pydantic"} & set(printed)


@pytest.mark.parametrize(
    "arguments",
    ["nonsense", "log", "log a --summary b", "log a --check make", "update n_1", "token --label x", "get"],
)
def test_wrong_usage_exits_with_2(cully, arguments):
    result = cully(*arguments.split())
    assert (result.code, result.out) == (2, "")
    assert "Usage: cully" in result.err


def test_an_unreachable_server_is_named(cully, own_socket):
    url = sign_in_to(own_socket)
    assert f"Cannot reach the Cully server at {url}" in cully("list").failure


def test_a_silent_server_times_out(cully, own_socket, monkeypatch):
    own_socket.listen()
    sign_in_to(own_socket)
    monkeypatch.setattr(api, "REPLY_SECONDS", 0.05)
    assert "no answer" in cully("list").failure


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {}, b"<html>Welcome</html>"), "does not answer as a Cully server"),
        ((200, {}, b'{"status": "ok"}'), "does not answer as a Cully server"),
        ((200, {}, b"\xff\xfe\x00"), "does not answer as a Cully server"),
        ((404, {}, b'{"detail": "Not Found"}'), "does not answer as a Cully server"),
        ((502, {}, b"<html>Bad Gateway</html>"), "502"),
        (None, "broke off"),
    ],
)
def test_another_program_on_the_port_is_not_taken_for_cully(cully, other_server, reply, cause):
    web = other_server(lambda request: reply)
    assert cause in cully("login", web.url, "--token-stdin", stdin="token").failure
    assert saved_sign_in() is None
    assert web.requests[0].headers["User-Agent"] == f"cully-cli/{version('cully')}"


def test_a_token_does_not_follow_a_redirect(cully, other_server):
    elsewhere = other_server(lambda request: (200, {}, b"{}"))
    web = other_server(lambda request: (307, {"Location": elsewhere.url}, b""))
    assert elsewhere.url in cully("login", web.url, "--token-stdin", stdin="token").failure
    assert elsewhere.requests == []


def test_a_server_on_this_machine_is_reached_without_the_proxy(cully, server, other_server, monkeypatch):
    proxy = other_server(lambda request: (502, {}, b""))
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.url)
    assert cully("login", server.url, "--token-stdin", stdin=server.admin.token).code == 0
    assert proxy.requests == []


def test_an_argument_that_is_not_utf8_is_refused(program):
    result = subprocess.run([program, "log", b"caf\xe9"], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Argument 2 is not UTF-8")


def test_ctrl_c_leaves_no_traceback(program, own_socket):
    own_socket.listen()
    sign_in_to(own_socket)
    child = subprocess.Popen(
        [program, "list"],
        stderr=subprocess.PIPE,
        text=True,
        # A test run started in the background hands down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with own_socket.accept()[0] as connection:
        connection.recv(1)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[1].startswith("Error: Interrupted.\n")
    assert child.returncode == 1


def test_a_closed_pipe_ends_the_command_quietly(program):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([program, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's /dev/full")
def test_a_full_disk_is_reported_once(program):
    with open("/dev/full", "w") as full:
        result = subprocess.run([program, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 2)
    assert "No space left" in result.stderr
