import json
import re
import shutil
import signal
import socket
import stat

import pytest
from huggingface_hub.constants import HF_HOME

from cully_server.host.postgres.supervisor import running_url
from cully_server.host.process import stop_server
from harness.servers import Member, wait_for


def test_a_detached_server_signs_in_refuses_a_second_and_stops(terminal, tmp_path, server):
    home, data = tmp_path / "user", tmp_path / "my data"
    home.mkdir()
    # The shared server has put the model in the hub's cache.
    user = terminal(tmp_path / "cully", HOME=home, HF_HOME=HF_HOME)
    try:
        output = user.ok("serve", "--detach", "--port", 0, "--data-dir", data)
        assert "This machine is signed in" in output
        saved = user.json("log", "Retry refunds once", "--project", "shop")
        wait_for(lambda: user.json("context", "refunds", "--project", "shop")["mode"] == "auto", "Mem0")
        assert [member["role"] for member in user.json("admin", "member", "list")["members"]] == ["admin"]
        for flags in ([], ["--detach"]):
            refusal = user.refused("serve", *flags, "--port", 0, "--data-dir", data)
            assert "already running" in refusal
            assert f"--stop --data-dir '{data}'" in refusal
        assert saved["id"] in user.ok("list", "--project", "shop")
        assert "has stopped" in user.paste(output, "--stop")
    finally:
        stop_server(data)
    assert running_url(data) is None
    assert "No server is running" in user.ok("serve", "--stop", "--data-dir", data)

    token = user.ok("token").strip()
    assert token not in output + (data / "server.log").read_text() + (data / "postgres.log").read_text()
    assert stat.S_IMODE((user.home / "credentials.json").stat().st_mode) == 0o600
    assert list(home.iterdir()) == []


def test_ctrl_c_is_clean_and_the_sign_in_follows_the_folder(start_server, terminal):
    server = start_server(embedded=True)
    user = terminal(server.home)
    saved = server.admin.save("shop", "Retry refunds once")
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert "Traceback" not in server.output()
    assert server.admin.token not in server.output()
    assert not (server.home / "server/postgres/postmaster.pid").exists()
    recovered = user.ok("admin", "recover").strip()

    server.port = 0
    server.launch().wait_serving()
    assert "first admin" not in server.output()
    assert saved["id"] in user.ok("list", "--project", "shop")
    assert Member(server, None, recovered).get(saved)["id"] == saved["id"]

    server.stop()
    shutil.rmtree(server.home / "server")
    server.launch().wait_serving()
    assert user.json("log", "A new start", "--project", "shop")["saved"] == "created"


@pytest.mark.slow
def test_another_sign_in_is_kept_and_the_printed_command_signs_in(terminal, tmp_path, ana):
    user, data = terminal(tmp_path / "cully"), tmp_path / "my data"
    credentials = user.home / "credentials.json"
    credentials.write_text(before := json.dumps({"version": 1, "url": ana.server.url, "token": ana.token}))
    try:
        output = user.ok("serve", "--detach", "--port", 0, "--data-dir", data)
        assert credentials.read_text() == before
        assert "(admin)" in user.paste(output, "admin recover")
        assert user.json("token")["url"] == re.search(r"serving at (\S+)", output)[1]
    finally:
        stop_server(data)


@pytest.mark.slow
def test_moving_to_an_outside_database_keeps_the_embedded_sign_in(new_server, postgres):
    server = new_server(embedded=True).launch().wait_serving()
    before = (server.home / "credentials.json").read_text()
    server.database_url = postgres.new_database()
    for _ in ("the start that makes the admin", "a later start"):
        server.stop()
        server.launch()
        wait_for(lambda: "serving at" in server.output(), "the server's address")
        assert "is not signed in" in server.output()
        assert (server.home / "credentials.json").read_text() == before


@pytest.mark.parametrize("flags", [[], ["--detach"]])
def test_a_port_in_use_is_named_before_a_database_is_made(flags, terminal, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = terminal(tmp_path).refused("serve", "--port", port, *flags)
    assert f"127.0.0.1:{port}: the port is in use" in refusal
    assert "--port" in refusal
    assert not (tmp_path / "server/postgres").exists()


def test_recovering_where_there_is_no_database_makes_none(terminal, tmp_path):
    assert "no Cully database" in terminal(tmp_path).refused("admin", "recover")
    assert list(tmp_path.iterdir()) == []


def test_a_server_that_is_stopped_while_its_model_loads_ends_cleanly(new_server):
    # With a setting of its own it cannot take the model that warm servers have loaded already.
    server = new_server(embedder_query_prefix="query: ").launch().wait_serving()
    server.stop()
    assert server.process.returncode == 0
