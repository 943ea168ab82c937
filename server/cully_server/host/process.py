"""One server for each data folder, and running it in the background."""

import fcntl
import json
import os
import select
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cully.local.home import home_path
from cully.shared.errors import CullyError

_PID_FILE = "server.pid"
_REPORT_PIPE = "_CULLY_REPORT_PIPE"
_REPORT_PATH = "_CULLY_REPORT_PATH"
_REPORT_FILE = "report.pipe"
STOP_SECONDS = 120
_TAIL_BYTES = 2000

_held_locks: set[int] = set()


def _drop_inherited_locks() -> None:
    # Close-on-exec does not cover a bare fork. The numbers stay taken, for the code that closes them.
    for descriptor in _held_locks:
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), descriptor, inheritable=False)


os.register_at_fork(after_in_child=_drop_inherited_locks)


def open_private(path: Path) -> BinaryIO:
    """Open a file to read and append, making it for its owner alone."""
    return open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b", buffering=0)


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def open_own_lock(path: Path) -> Iterator[BinaryIO]:
    """Open a lock file that no child process inherits."""
    with open_private(path) as file:
        _held_locks.add(file.fileno())
        try:
            yield file
        finally:
            _held_locks.discard(file.fileno())


@contextmanager
def open_folder(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def data_dir_flag(data_dir: Path) -> str:
    """What a printed command needs to mean this folder."""
    return "" if str(data_dir) == home_path("server") else f" --data-dir {shlex.quote(str(data_dir))}"


def log_path(data_dir: Path) -> Path:
    return data_dir / "server.log"


def open_log(data_dir: Path) -> BinaryIO:
    with _explaining_folder_errors(data_dir):
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return open_private(log_path(data_dir))


def log_tail(path: Path, start: int = 0) -> str:
    """The end of what a log has gained since the offset `start`."""
    with path.open("rb") as log:
        log.seek(max(start, path.stat().st_size - _TAIL_BYTES))
        return log.read().decode(errors="replace").strip() or "(nothing)"


@contextmanager
def _explaining_folder_errors(data_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CullyError(
            f"Cannot use {data_dir} as the data folder: {error.strerror}.",
            "Run as the user who owns it, or choose another folder with `--data-dir`.",
        ) from error


@contextmanager
def _taking_turns(data_dir: Path) -> Iterator[None]:
    """Nobody sees the lock held with a stale pid beside it, or mistakes a probe for a server."""
    with open_folder(data_dir) as folder:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield


@contextmanager
def hold_data_dir(data_dir: Path) -> Iterator[None]:
    """Be the only server on this folder. The system frees the lock however the process ends."""
    with ExitStack() as stack:
        with _explaining_folder_errors(data_dir):
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = stack.enter_context(open_own_lock(data_dir / _PID_FILE))
            with _taking_turns(data_dir):
                if not try_lock(file.fileno()):
                    pid = file.read().decode(errors="replace").strip()
                    raise CullyError(
                        f"A Cully server (pid {pid}) is already running on {data_dir}.",
                        f"Stop it with `cully serve --stop{data_dir_flag(data_dir)}`, "
                        "or choose another folder with `--data-dir`.",
                    )
                file.truncate(0)
                file.write(b"%d\n" % os.getpid())
        yield


def server_pid(data_dir: Path) -> int | None:
    path = data_dir / _PID_FILE
    with (
        _explaining_folder_errors(data_dir),
        suppress(FileNotFoundError),
        _taking_turns(data_dir),
        path.open("rb") as file,
    ):
        if try_lock(file.fileno(), fcntl.LOCK_SH):
            return None
        text = file.read().strip()
        if text.isdigit() and int(text) > 0:
            return int(text)
        raise CullyError(
            f"A Cully server is running, but {path} no longer holds its pid.",
            "Find the `cully serve` process with `ps`, and stop it with `kill`.",
        )
    return None


def stop_server(data_dir: Path) -> bool:
    """Ask the folder's server to stop, and wait until it has. False if none runs."""
    pid = server_pid(data_dir)
    if pid is None:
        return False
    try:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    except PermissionError as error:
        raise CullyError(
            f"The Cully server (pid {pid}) belongs to another user.", "Run `cully serve --stop` as that user."
        ) from error
    deadline = time.monotonic() + STOP_SECONDS
    while server_pid(data_dir) == pid:
        if time.monotonic() > deadline:
            raise CullyError(
                f"The Cully server (pid {pid}) did not stop within {STOP_SECONDS} seconds.",
                f"End it with `kill -9 {pid}`; saved notes are safe.",
            )
        time.sleep(0.05)
    return True


def detach(argv: list[str], data_dir: Path) -> str:
    """Start `argv` in the background, and return the message that it gives to `report_ready`."""
    with ExitStack() as stack:
        log = stack.enter_context(open_log(data_dir))
        log_start = log.seek(0, os.SEEK_END)
        read_end, write_end = os.pipe()
        reports = stack.enter_context(open(read_end, "rb"))
        try:
            child = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, _REPORT_PIPE: _pipe_name(write_end)},
                pass_fds=[write_end],
                start_new_session=True,
            )
        except OSError as error:
            raise CullyError(
                f"Cannot run {argv[0]}: {error.strerror}.", "Run `cully serve` without `--detach`."
            ) from error
        finally:
            os.close(write_end)
        report = _await_report(child, reports)

    if "ready" in report:
        threading.Thread(target=child.wait, daemon=True).start()  # A zombie would look like a live server.
        return report["ready"]
    # Let it finish cleaning up, so that a second try finds the folder free.
    with suppress(subprocess.TimeoutExpired):
        child.wait(10)
    if report:
        raise CullyError(report["message"], report["hint"])
    raise CullyError(
        f"The server stopped before it was ready (exit code {child.returncode}). "
        f"Its log ends with:\n{log_tail(log_path(data_dir), log_start)}",
        f"See {log_path(data_dir)}, or run `cully serve` without `--detach`.",
    )


def _await_report(child: subprocess.Popen[bytes], reports: BinaryIO) -> dict[str, str]:
    try:
        # A grandchild may hold the pipe open, so the end of the pipe is not the only sign of death.
        while True:
            ended = child.poll() is not None
            if select.select([reports], [], [], 0.1)[0]:
                line = reports.readline()
                return dict(json.loads(line)) if line.endswith(b"\n") else {}
            if ended:
                return {}
    except KeyboardInterrupt:
        child.terminate()
        raise


def report_variable(data_dir: Path) -> dict[str, str]:
    """Leads a server that is not our child, and so inherits no descriptor, to `named_report_pipe`."""
    return {_REPORT_PATH: str(data_dir / _REPORT_FILE)}


@contextmanager
def named_report_pipe(data_dir: Path) -> Iterator[BinaryIO]:
    path = data_dir / _REPORT_FILE
    with _explaining_folder_errors(data_dir):
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
    try:
        # Open for writing too, it neither waits for the server nor reads as ended before that has come.
        with open(os.open(path, os.O_RDWR), "rb") as reports:
            yield reports
    finally:
        path.unlink(missing_ok=True)


def report_ready(message: str) -> bool:
    """Hand `message` to the command that started this server. False when nobody waits."""
    return _report({"ready": message})


def report_failure(error: CullyError) -> bool:
    """Make the command that started this server raise `error`. False when nobody waits."""
    return _report({"message": error.message, "hint": error.hint})


def _pipe_name(descriptor: int) -> str:
    # With the inode, a process that inherits only the variable never writes to a file of the same number.
    return f"{descriptor}:{os.fstat(descriptor).st_ino}"


def _report(report: dict[str, str]) -> bool:
    name, path = os.environ.pop(_REPORT_PIPE, ""), os.environ.pop(_REPORT_PATH, "")
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK) if path else int(name.partition(":")[0])
        if not path and _pipe_name(descriptor) != name:
            return False
        with open(descriptor, "w", encoding="utf-8") as pipe:
            pipe.write(json.dumps(report) + "\n")
    except (ValueError, OSError):
        return False
    return True
