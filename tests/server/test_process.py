import os
import stat
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from cully.shared.errors import CullyError
from cully_server.host.process import detach, hold_data_dir, report_failure, report_ready, stop_server

PRELUDE = """
import os, signal, subprocess, sys, time
from pathlib import Path
from cully.shared.errors import CullyError
from cully_server.host.process import hold_data_dir, report_failure, report_ready
data_dir = Path(sys.argv[1])
"""

SERVER = """
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
try:
    with hold_data_dir(data_dir):
        try:
            print("serving", flush=True)
            report_ready(f"{os.getpid()}\\nprêt")
            time.sleep(120)
        finally:
            time.sleep(0.2)
            (data_dir / "cleaned").touch()
except CullyError as error:
    report_failure(error)
"""


def program(code, data_dir):
    return [sys.executable, "-c", PRELUDE + code, str(data_dir)]


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "my data"


@pytest.fixture
def server(data_dir):
    pid, rest = detach(program(SERVER, data_dir), data_dir).split("\n")
    process = psutil.Process(int(pid))
    assert rest == "prêt"
    yield process
    with suppress(psutil.NoSuchProcess):
        process.kill()


def test_a_missing_folder_is_made_private_and_an_existing_one_keeps_its_rights(data_dir):
    with hold_data_dir(data_dir):
        assert stat.S_IMODE(data_dir.stat().st_mode) == 0o700
    data_dir.chmod(0o755)
    with hold_data_dir(data_dir):
        assert stat.S_IMODE(data_dir.stat().st_mode) == 0o755


def test_a_file_in_the_place_of_the_folder_is_explained(data_dir):
    data_dir.touch()
    with pytest.raises(CullyError, match="--data-dir"), hold_data_dir(data_dir):
        pass


def test_a_second_holder_learns_the_pid_and_the_command_that_stops_it(data_dir, server):
    with pytest.raises(CullyError, match=rf"pid {server.pid}\).*cully serve --stop"), hold_data_dir(data_dir):
        pass


@pytest.mark.parametrize("spawn", ["subprocess.Popen(['cat'], close_fds=False)", "os.fork() or input()"])
def test_the_children_of_a_killed_holder_do_not_keep_the_folder(data_dir, spawn):
    code = f"with hold_data_dir(data_dir):\n {spawn}\n time.sleep(0.3)\n os.kill(os.getpid(), 9)"
    with subprocess.Popen(program(code, data_dir), stdin=subprocess.PIPE) as holder:
        assert holder.wait() == -9
        with hold_data_dir(data_dir):
            assert (data_dir / "server.pid").read_text() == f"{os.getpid()}\n"


def test_stopping_waits_until_the_server_has_cleaned_up(data_dir, server):
    assert stop_server(data_dir) is True
    assert (data_dir / "cleaned").exists()
    assert stop_server(data_dir) is False


def test_stopping_never_signals_a_stale_pid(data_dir):
    assert stop_server(data_dir) is False
    assert not data_dir.exists()
    data_dir.mkdir()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (data_dir / "server.pid").write_text(f"{bystander.pid}\n")
        assert stop_server(data_dir) is False
    assert bystander.returncode == 0


def test_a_detached_server_has_its_own_session_and_a_private_log(data_dir, server):
    assert os.getsid(server.pid) == server.pid
    assert (data_dir / "server.log").read_text() == "serving\n"
    assert stat.S_IMODE((data_dir / "server.log").stat().st_mode) == 0o600


def test_a_reported_failure_is_raised_with_its_hint(data_dir, server):
    with pytest.raises(CullyError, match="already running") as raised:
        detach(program(SERVER, data_dir), data_dir)
    assert "cully serve --stop" in raised.value.hint


def test_an_early_death_is_raised_with_the_output_of_that_run_alone(data_dir, server):
    with pytest.raises(CullyError, match=r"(?s)exit code 1.*out of luck") as raised:
        detach(program("sys.exit('out of luck')", data_dir), data_dir)
    assert "serving" not in raised.value.message
    assert (data_dir / "server.log").read_text() == "serving\nout of luck\n"


def test_a_program_that_cannot_run_is_named(data_dir):
    with pytest.raises(CullyError, match="no-such-program"):
        detach([str(data_dir / "no-such-program")], data_dir)


def test_reports_do_nothing_unless_detached():
    assert report_ready("ready") is False
    assert report_failure(CullyError("failed")) is False


def test_a_child_of_the_server_cannot_report_in_its_place(data_dir):
    inner = program("print(report_ready('inner'))", data_dir)
    code = f"report_ready(subprocess.check_output({inner!r}, text=True))"
    assert detach(program(code, data_dir), data_dir) == "False\n"
