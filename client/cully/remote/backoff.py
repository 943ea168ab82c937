"""Spares every prompt the wait for a server that keeps failing. All of a member's sessions share the count."""

import contextlib
import os
import time

from cully.local.credentials import SignIn
from cully.local.home import make_private_folder

FAILURES_BEFORE_A_REST = 3
REST_SECONDS = 60


class Backoff:
    """The file grows by a byte with each failure in a row, and its time is that of the last one."""

    def __init__(self, sign_in: SignIn) -> None:
        self._path = sign_in.member_path("failures")

    def is_resting(self) -> bool:
        try:
            status = os.stat(self._path)
        except OSError:
            return False
        return status.st_size >= FAILURES_BEFORE_A_REST and abs(time.time() - status.st_mtime) < REST_SECONDS

    def failed(self) -> None:
        with contextlib.suppress(OSError):
            make_private_folder(os.path.dirname(self._path))
            with open(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
                file.write(b".")

    def answered(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._path)
