import asyncio
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import asyncpg
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared.errors import CullyError
from cully_server.host.postgres.binaries import copy_for_anyone
from cully_server.host.postgres.log import MAX_LOG_BYTES, append_to_log
from cully_server.host.postgres.scratch import find_scratch, remove_scratch
from cully_server.host.postgres.supervisor import EmbeddedPostgres, binary, running_url

IS_ROOT = os.geteuid() == 0
NOBODY = 65534
DOCKER_CAPABILITIES = (
    "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,"
    "+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap"
)

# Imports come before the change of uid, as the interpreter may live in root's home.
SUPERVISOR = """
import os, signal, sys
from pathlib import Path
from cully_server.host.postgres.supervisor import EmbeddedPostgres

data_dir, packages, uid = sys.argv[1:]
if packages:
    sys.path.insert(0, packages)
if uid:
    os.setgroups([]), os.setgid(int(uid)), os.setuid(int(uid))
os.umask(0o077)
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
with EmbeddedPostgres(Path(data_dir)) as database:
    print(database.url, flush=True)
    sys.stdin.read()
"""


def sql(url, *statements):
    async def run():
        connection = await asyncpg.connect(url)
        try:
            return [await connection.fetchval(statement) for statement in statements][-1]
        finally:
            await connection.close()

    return asyncio.run(run())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def postmaster(data_dir):
    return psutil.Process(int((data_dir / "postgres/postmaster.pid").read_text().split()[0]))


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def watchdog_of(server):
    for process in psutil.process_iter():
        with suppress(ProcessLookupError):
            if process.pid not in (0, server.pid) and os.getpgid(process.pid) == server.pid:
                return process
    raise AssertionError("PostgreSQL has no watchdog")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    with EmbeddedPostgres(folder) as database:
        sql(database.url, "CREATE TABLE notes (body text PRIMARY KEY)")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def data_dir(template, tmp_path):
    yield shutil.copytree(template, tmp_path / "data")
    shutil.rmtree(tmp_path)


@pytest.fixture
def supervise():
    started = []

    def start(data_dir, *, packages="", uid="", wrapper=()):
        argv = [*wrapper, sys.executable, "-c", SUPERVISOR, str(data_dir), str(packages), str(uid)]
        child = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True)
        started.append(child)
        url = child.stdout.readline().strip()
        assert url
        return child, url

    yield start
    for child in started:
        with child:
            pass


def install_in(home):
    """A second installation of the PostgreSQL package, as a virtual environment holds it."""
    packages = home / "site-packages"
    packages.mkdir(parents=True)
    (copy_for_anyone(packages).parents[1] / "__init__.py").touch()
    return packages


def test_the_database_is_durable_private_and_reads_unicode(data_dir):
    with EmbeddedPostgres(data_dir) as database:
        url = database.url
        assert sql(url, "SELECT current_database()") == "cully"
        assert [sql(url, f"SHOW {name}") for name in ("fsync", "jit", "listen_addresses")] == [
            "on",
            "off",
            "",
        ]
        assert sql(url, "SELECT tsvector_to_array(to_tsvector('simple', 'ÉCOLE—“x”'))") == ["x", "école"]
        assert sql(url, "CREATE EXTENSION vector", "SELECT '[3,4]'::vector <-> '[0,0]'") == 5
        assert mode(data_dir / "postgres") == mode(data_dir / "postgres/.s.PGSQL.5432") == 0o700


def test_stopping_ends_every_process_and_a_new_start_has_the_rows(data_dir):
    database = EmbeddedPostgres(data_dir)
    with database:
        sql(database.url, "INSERT INTO notes VALUES ('kept')")
        server = postmaster(data_dir)
        processes = [server, watchdog_of(server), *server.children()]
    eventually(lambda: all(map(is_gone, processes)))
    assert running_url(data_dir) is None
    with database:
        assert sql(running_url(data_dir), "SELECT body FROM notes") == "kept"


def test_a_folder_without_a_database_has_no_url_and_is_not_made(tmp_path):
    assert running_url(tmp_path / "missing") is None
    assert not (tmp_path / "missing").exists()


@pytest.mark.parametrize("name", ["with space", "a,b:c'd\"$e%20 é", "long" * 40])
def test_any_folder_name_works_and_leaves_nothing_outside(data_dir, name):
    data_dir = data_dir.rename(data_dir.with_name(name))
    with EmbeddedPostgres(data_dir) as database:
        assert running_url(data_dir) == database.url
        assert sql(database.url, "SELECT count(*) FROM notes") == 0
        dump = subprocess.run([binary("pg_dump"), database.url], capture_output=True, check=True)
        assert b"CREATE TABLE public.notes" in dump.stdout
        scratch = find_scratch(data_dir)
    assert scratch is None or not scratch.exists()


def test_the_users_postgres_variables_have_no_effect(data_dir, monkeypatch):
    monkeypatch.setenv("PGPORT", "6543")
    monkeypatch.setenv("PGDATA", str(data_dir / "elsewhere"))
    with EmbeddedPostgres(data_dir) as database:
        assert sql(database.url, "SELECT count(*) FROM notes") == 0


def test_a_second_supervisor_is_refused_and_the_first_carries_on(data_dir):
    with EmbeddedPostgres(data_dir) as database:
        with pytest.raises(CullyError, match="already running"):
            EmbeddedPostgres(data_dir).start()
        assert sql(database.url, "SELECT 1") == 1


@pytest.mark.slow
def test_postgres_is_started_again_when_it_dies(data_dir):
    with EmbeddedPostgres(data_dir) as database:
        sql(database.url, "INSERT INTO notes VALUES ('kept')")
        server = postmaster(data_dir)
        server.kill()
        eventually(lambda: not server.is_running() and running_url(data_dir))
        assert sql(database.url, "SELECT body FROM notes") == "kept"


def test_a_killed_supervisor_leaves_no_orphan(data_dir, supervise):
    child, _ = supervise(data_dir)
    server = postmaster(data_dir)
    processes = [server, watchdog_of(server), *server.children()]
    child.kill()
    eventually(lambda: all(map(is_gone, processes)))
    assert running_url(data_dir) is None
    remove_scratch(data_dir)


@pytest.mark.parametrize(
    "victims", ["python", pytest.param("python postgres", marks=pytest.mark.slow), "watchdog python"]
)
def test_a_start_straight_after_a_kill_has_every_committed_row(data_dir, supervise, victims):
    data_dir = data_dir.rename(data_dir.with_name("long" * 40))
    child, url = supervise(data_dir)
    sql(url, "INSERT INTO notes VALUES ('kept')")
    server, old_scratch = postmaster(data_dir), find_scratch(data_dir)
    processes = {"python": child, "postgres": server, "watchdog": watchdog_of(server)}
    for victim in victims.split():
        processes[victim].kill()
    child.wait()
    with EmbeddedPostgres(data_dir) as database:
        assert sql(database.url, "SELECT body FROM notes") == "kept"
        assert is_gone(server)
    assert not old_scratch.exists()


def test_a_stale_pid_that_another_program_now_has_is_left_alone(data_dir):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (data_dir / "postgres/postmaster.pid").write_text(f"{bystander.pid}\n\n\n\n\n\n\nready   \n")
        assert running_url(data_dir) is None
        with EmbeddedPostgres(data_dir) as database:
            assert sql(database.url, "SELECT 1") == 1
        assert bystander.poll() is None


def test_ctrl_c_does_not_reach_postgres(data_dir, supervise):
    child, url = supervise(data_dir)
    started = sql(url, "SELECT pg_postmaster_start_time()")
    os.killpg(child.pid, signal.SIGINT)
    assert child.stdout.readline() == "interrupted\n"
    assert sql(url, "SELECT pg_postmaster_start_time()") == started


@pytest.mark.slow
def test_a_first_start_that_is_killed_half_way_does_not_spoil_the_folder(tmp_path):
    with subprocess.Popen([sys.executable, "-c", SUPERVISOR, tmp_path, "", ""], stdin=subprocess.PIPE) as child:
        eventually((tmp_path / "postgres.unfinished/PG_VERSION").exists)
        for process in [child, *psutil.Process(child.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    with EmbeddedPostgres(tmp_path) as database:
        assert sql(database.url, "SELECT current_database()") == "cully"
    assert not (tmp_path / "postgres.unfinished").exists()


def test_a_failed_start_quotes_the_log_and_can_be_retried(data_dir):
    config = data_dir / "postgres/postgresql.auto.conf"
    config.write_text("shared_buffers = 'plenty'\n")
    with pytest.raises(CullyError, match=r"(?s)did not start.*shared_buffers.*postgres\.log"):
        EmbeddedPostgres(data_dir).start()
    config.write_text("")
    with EmbeddedPostgres(data_dir) as database:
        assert sql(database.url, "SELECT 1") == 1


@pytest.mark.parametrize(
    ("file", "cause"), [("PG_VERSION", r"PostgreSQL 16.*PostgreSQL 18"), ("diary", "no PostgreSQL database")]
)
def test_a_folder_that_holds_something_else_is_explained_and_kept(tmp_path, file, cause):
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres" / file).write_text("16\n")
    with pytest.raises(CullyError, match=cause):
        EmbeddedPostgres(tmp_path).start()
    assert os.listdir(tmp_path / "postgres") == [file]


def test_another_versions_database_is_moved_by_a_backup_since_an_export_loses_the_team(tmp_path):
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres" / "PG_VERSION").write_text("16\n")
    with pytest.raises(CullyError) as refusal:
        EmbeddedPostgres(tmp_path).start()
    assert "`cully admin backup`" in refusal.value.hint
    assert "`cully admin restore`" in refusal.value.hint


def test_a_missing_program_is_named():
    with pytest.raises(CullyError, match="pg_missing"):
        binary("pg_missing")


def test_the_log_is_private_and_holds_no_statement_or_value(data_dir):
    with EmbeddedPostgres(data_dir) as database:
        for statement in (
            "SELECT 'confidential'::int",
            "INSERT INTO notes VALUES ('confidential'), ('confidential')",
            "SELECT pg_terminate_backend(pg_backend_pid()), 'confidential'",
        ):
            with pytest.raises((asyncpg.PostgresError, asyncpg.InterfaceError)):
                sql(database.url, statement)
    log = data_dir / "postgres.log"
    assert "terminating connection" in log.read_text()
    assert "confidential" not in log.read_text()
    assert mode(log) == 0o600


def test_the_statement_of_a_panic_is_left_out_of_the_log(tmp_path):
    lines = [b"[7] PANIC:  disk full\n", b"[7] STATEMENT:  INSERT INTO notes\n", b"\tVALUES ('x')\n"]
    append_to_log(tmp_path / "log", lines)
    assert (tmp_path / "log").read_bytes() == lines[0]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 2 * MAX_LOG_BYTES), max_size=8))
def test_the_log_stays_bounded_and_ends_with_the_newest_line(lengths):
    with tempfile.TemporaryDirectory() as folder:
        append_to_log(Path(folder, "log"), [*(b"x" * length + b"\n" for length in lengths), b"newest\n"])
        assert sum(file.stat().st_size for file in Path(folder).iterdir()) <= 2 * MAX_LOG_BYTES
        assert Path(folder, "log").read_bytes().endswith(b"newest\n")


@pytest.mark.slow
def test_an_ordinary_user_runs_it_under_their_own_uid(supervise):
    uid = NOBODY if IS_ROOT else os.geteuid()
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        packages, data_dir = install_in(Path(home)), Path(home, "my data, " * 12)
        os.chown(home, uid, -1)
        child, url = supervise(data_dir, packages=packages, uid=uid if IS_ROOT else "")
        assert sql(url, "CREATE EXTENSION vector", "SELECT 1") == 1
        assert running_url(data_dir) == url
        assert postmaster(data_dir).uids().effective == uid
        assert mode(data_dir) == mode(Path(home)) == 0o700
        child.stdin.close()
        assert child.wait() == 0


@pytest.mark.slow
@pytest.mark.skipif(not IS_ROOT, reason="Needs root")
def test_root_runs_it_unprivileged_from_a_closed_home_with_a_containers_capabilities(tmp_path, supervise):
    home = tmp_path / "home"
    home.mkdir(mode=0o700)
    data_dir = home / "data"
    wrapper = ["setpriv", f"--bounding-set={DOCKER_CAPABILITIES}"] if sys.platform == "linux" else []
    child, url = supervise(data_dir, packages=install_in(home), wrapper=wrapper)
    assert sql(url, "CREATE EXTENSION vector", "SELECT 1") == 1
    assert postmaster(data_dir).uids().effective not in (0, NOBODY)
    (home / "closed").touch()
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        sql(url, f"SELECT pg_read_file('{home}/closed')")
    assert [(mode(path), path.stat().st_uid) for path in (home, data_dir)] == [(0o700, 0)] * 2
    scratch = find_scratch(data_dir)
    child.stdin.close()
    assert child.wait() == 0
    assert not scratch.exists()
