"""Starts work that outlasts a hook, in a process of its own. There is one of each kind at a time."""

import os
import sys

from cully.local.home import cully_home, make_private_folder


def start_alone(module: str, lock_path: str) -> None:
    """Runs `module` unless it is running. Its one argument is the descriptor of the lock."""
    if sys.platform == "win32" or (lock := take_lock(lock_path)) is None:
        return
    import subprocess

    try:
        # It inherits the lock, so there is no moment at which another hook could start a second one.
        subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", module, str(lock)],
            cwd=cully_home(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock],
            start_new_session=True,
        )
    finally:
        os.close(lock)


def take_lock(path: str) -> int | None:
    """A descriptor that holds the place until it is closed, or None if the place is taken."""
    import fcntl

    make_private_folder(os.path.dirname(path))
    lock = os.open(path, os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    return lock
