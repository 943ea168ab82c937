"""`cully serve --at-login`, in a scratch home whose PATH holds only a stand-in for the service manager."""

import os
import plistlib
import shutil
import socket
import stat
import subprocess
import sys

import pytest
from huggingface_hub.constants import HF_HOME

from cully_server.base.settings import load_settings
from cully_server.host import at_login
from cully_server.host.process import server_pid, stop_server
from cully_server.host.server_log import ROTATE_BYTES
from cully_server.host.service_managers import LaunchdAgent, SystemdUnit
from harness.servers import wait_for
from tests.support import service_manager

pytestmark = pytest.mark.slow

ODD = """100%h ${HOME} $x "é" it's \\n"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads systemd's files.")


@pytest.fixture
def user(terminal, tmp_path, monkeypatch):
    (tmp_path / "user").mkdir()
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    user = terminal(
        tmp_path / f"cully {ODD}",
        HOME=tmp_path / "user",
        PATH=service_manager.install(tmp_path / "bin"),
        HF_HOME=HF_HOME,
    )
    user.data, user.folder = user.home / "server", tmp_path / "user"
    user.units = lambda: sorted(user.folder.rglob("*.service"))
    yield user
    stop_server(user.data)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@on_linux
def test_a_detached_server_is_handed_over_stopped_started_at_login_and_removed(user, server):
    port = free_port()
    user.ok("serve", "--detach", "--port", port)
    detached = server_pid(user.data)
    saved = user.json("log", "Retry refunds once", "--project", "shop")

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "the port is in use" in user.refused("serve", "--at-login", "--port", taken.getsockname()[1])
    assert user.units() == []
    assert saved["id"] in user.ok("list", "--project", "shop")

    output = user.ok("serve", "--at-login")
    assert f"serving at http://127.0.0.1:{port}" in output
    assert detached != server_pid(user.data) == int((user.folder / "service.pid").read_text())
    unit, link = user.units()
    assert link.resolve() == unit
    assert stat.S_IMODE(unit.stat().st_mode) == 0o600
    assert user.ok("token").strip() not in unit.read_text()

    assert "has stopped" in user.paste(output, "--stop")
    assert server_pid(user.data) is None
    command, environment = service_manager.read_unit(unit)
    with subprocess.Popen(
        command, env={"HOME": str(user.folder), "HF_HUB_OFFLINE": "1", **environment}
    ) as at_next_login:
        try:
            wait_for(lambda: "serving at" in (user.data / "server.log").read_text(), "the server")
            assert saved["id"] in user.ok("list", "--project", "shop")
        finally:
            stop_server(user.data)
    assert at_next_login.returncode == 0, "any other exit code would be restarted"

    assert "no longer starts at login" in user.paste(output, "--no-at-login")
    assert not [name for _, _, names in os.walk(user.folder / ".config") for name in names]
    assert "No server" in user.ok("serve", "--no-at-login")


def test_a_launchd_agent_serves_rotates_its_log_and_is_removed(user, server, monkeypatch):
    for name in ("HOME", "PATH", "HF_HOME", "CULLY_HOME"):
        monkeypatch.setenv(name, user.environment[name])
    agent, port = LaunchdAgent(user.data), free_port()
    assert f":{port}" in at_login.install(agent, load_settings(port=port))
    assert f":{port}" in at_login.install(agent, load_settings())
    plist = plistlib.loads(agent.path.read_bytes())
    assert agent.path == user.folder / "Library/LaunchAgents" / f"{plist['Label']}.plist"
    assert (plist["RunAtLoad"], plist["KeepAlive"]) == (True, {"SuccessfulExit": False})

    log, older = user.data / "server.log", user.data / "server.log.1"
    os.truncate(log, ROTATE_BYTES)
    wait_for(lambda: older.exists() and log.exists(), "the rotation")
    wait_for(lambda: user.ok("list", "--project", "global") is not None and log.stat().st_size, "a new line")
    assert log.stat().st_size < ROTATE_BYTES <= older.stat().st_size
    assert stat.S_IMODE(log.stat().st_mode) == 0o600

    assert at_login.uninstall(agent)
    assert (server_pid(user.data), agent.path.exists()) == (None, False)


@on_linux
def test_systemd_itself_accepts_the_unit_and_reads_odd_paths_as_they_are(tmp_path):
    if not (analyze := shutil.which("systemd-analyze")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("systemd-analyze is not installed.")
    unit = tmp_path / "cully.service"
    unit.write_text(SystemdUnit(tmp_path).definition(["/a b/100%h/python"], {"CULLY_HOME": f"/{ODD}"}))

    def verify(**variables):
        environment = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), **variables}
        command = [analyze, "--user", "--man=no", "verify", unit]
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=True)

    assert "cully.service" not in verify().stderr
    understood = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert f"Environment: CULLY_HOME=/{ODD}\n" in understood
    assert "/a b/100%h/python" in understood


@on_linux
@pytest.mark.parametrize("script", [None, "#!/bin/sh\necho 'Failed to connect to bus' >&2; exit 1\n"])
def test_without_a_user_systemd_nothing_is_left_behind(user, tmp_path, script):
    systemctl = tmp_path / "bin/systemctl"
    systemctl.write_text(script) if script else systemctl.unlink()
    refusal = user.refused("serve", "--at-login")
    assert "no systemd for this user" in refusal
    assert "--detach" in refusal
    assert [*user.folder.iterdir(), *user.home.iterdir()] == []


def test_a_setting_that_only_the_shell_has_is_refused_and_never_written(user):
    user.environment["CULLY_EMBEDDER_KEY"] = secret = "not-a" + "-real-key"
    refusal = user.refused("serve", "--at-login")
    assert "CULLY_EMBEDDER_KEY" in refusal
    assert "config.toml" in refusal
    assert secret not in refusal
    assert [*user.folder.iterdir(), *user.home.iterdir()] == []


def test_a_changing_port_and_two_modes_at_once_are_refused(user):
    assert "--port" in user.refused("serve", "--at-login", "--port", 0)
    assert user.run("serve", "--no-at-login", "--detach").returncode == 2
