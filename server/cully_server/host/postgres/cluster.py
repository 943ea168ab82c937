"""The embedded PostgreSQL's files, and the account that its programs run under.

PostgreSQL refuses to run as root. Under root it gets a uid with no privileges, and reaches its cluster
through an inherited descriptor, so the folders above the cluster can stay closed to it.
"""

import fcntl
import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cully.shared.errors import CullyError
from cully_server.host.postgres.binaries import MAJOR_VERSION
from cully_server.host.process import open_folder

SUPERUSER = "postgres"
DATABASE = "cully"

# Used by neither Debian nor systemd, and inside the 65,536 ids of a rootless container.
_SPARE_UIDS = range(65521, 65532)
_DESCRIPTORS = Path("/proc/self/fd")
_INITDB_OPTIONS = (
    f"--username={SUPERUSER}",
    "--auth-local=trust",
    "--auth-host=reject",
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    # The text search parser asks the C library what a letter is. Older macOS has no C.UTF-8.
    f"--lc-ctype={'en_US.UTF-8' if sys.platform == 'darwin' else 'C.UTF-8'}",
)


@contextmanager
def _above_shell(descriptor: int) -> Iterator[int]:
    """A copy of the descriptor out of the way of 0 to 9, which belong to shell scripts."""
    copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 20)
    try:
        yield copy
    finally:
        os.close(copy)


@contextmanager
def process_options(cluster: Path, lock: int) -> Iterator[dict[str, Any]]:
    """Popen's arguments for a program that works on `cluster`, as its owner, and inherits `lock`."""
    with open_folder(cluster) as opened, _above_shell(opened) as folder, _above_shell(lock) as lock:
        environment = {"PATH": os.defpath, "LC_ALL": "C", "PGDATA": str(cluster)}
        # In a session of its own, Ctrl-C in the terminal does not reach it.
        options = {"env": environment, "cwd": "/", "start_new_session": True, "pass_fds": [lock, folder]}
        if os.geteuid() == 0:
            owner = os.fstat(folder)
            options |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
            if _DESCRIPTORS.is_dir():
                environment["PGDATA"] = str(_DESCRIPTORS / str(folder))
        yield options


def prepare_cluster(cluster: Path, programs: Path, lock: int) -> None:
    """Create the cluster if there is none, and check that this PostgreSQL can open it."""
    if not cluster.exists() or not any(cluster.iterdir()):
        _create(cluster, programs, lock)
    _check_version(cluster)
    if os.geteuid() == 0 and cluster.stat().st_uid == 0:  # Restored from a copy.
        _give_to_spare_uid(cluster)
    cluster.chmod(0o700)


def _check_version(cluster: Path) -> None:
    try:
        version = (cluster / "PG_VERSION").read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError as error:
        raise CullyError(
            f"{cluster} holds files, but no PostgreSQL database. Cully left it as it was.",
            "Move it away, or choose another folder with `--data-dir`.",
        ) from error
    if version != MAJOR_VERSION:
        raise CullyError(
            f"{cluster} was made by PostgreSQL {version}, and this Cully embeds PostgreSQL {MAJOR_VERSION}.",
            "Run `cully admin backup` with the Cully that made it, then `cully admin restore` with a new `--data-dir`; "
            "or convert it with pg_upgrade.",
        )


def _create(cluster: Path, programs: Path, lock: int) -> None:
    # Only a finished cluster gets the real name, so an interrupted start leaves nothing in the way.
    draft = cluster.with_name(f"{cluster.name}.unfinished")
    if draft.exists():
        shutil.rmtree(draft)
    draft.mkdir(mode=0o700)
    if os.geteuid() == 0:
        os.chown(draft, *_account_for_initdb())
    with process_options(draft, lock) as options:
        _run([str(programs / "initdb"), *_INITDB_OPTIONS], "", options)
        single_user = [str(programs / "postgres"), "--single", "-c", "exit_on_error=on", "postgres"]
        _run(single_user, f"CREATE DATABASE {DATABASE}\n", options)
    if os.geteuid() == 0:
        _give_to_spare_uid(draft)
    draft.rename(cluster)
    with open_folder(cluster.parent) as parent:
        os.fsync(parent)


def _run(argv: list[str], script: str, options: dict[str, Any]) -> None:
    result = subprocess.run(argv, input=script.encode(), capture_output=True, **options)
    if result.returncode != 0:
        raise CullyError(
            f"Cannot create the embedded database (exit code {result.returncode}):\n"
            + result.stderr[-2000:].decode(errors="replace").strip(),
            "Check the free disk space and try again, or set CULLY_DATABASE_URL to another PostgreSQL.",
        )


def _account_for_initdb() -> tuple[int, int]:
    """Unlike the server, initdb insists on a uid that has a name."""
    try:
        account = pwd.getpwnam("nobody")
    except KeyError as error:
        raise CullyError(
            "PostgreSQL cannot be set up as root, and this system has no `nobody` account to do it.",
            "Run `cully serve` as an ordinary user.",
        ) from error
    return account.pw_uid, account.pw_gid


def _give_to_spare_uid(cluster: Path) -> None:
    """Other services run as `nobody` too, and could read a database that ran under that uid."""
    uid = min(set(_SPARE_UIDS) - {account.pw_uid for account in pwd.getpwall()}, default=_SPARE_UIDS[0])
    # The top comes last: its owner says that the work is done.
    for _, folders, files, parent in os.fwalk(cluster.resolve()):
        for name in folders + files:
            os.chown(name, uid, uid, dir_fd=parent, follow_symlinks=False)
    os.chown(cluster, uid, uid)
