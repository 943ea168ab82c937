"""Whether the database's disk is full."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from cully.shared import error_codes
from cully_server.base.errors import Unavailable

# PostgreSQL stops, and cannot start again, when it has no room for the next file of its write-ahead log.
LEAST_FREE_BYTES = 16 * 1024 * 1024


class DiskFull(Unavailable):
    code = error_codes.DISK_FULL
    retry_after = 30

    def __init__(self) -> None:
        super().__init__(
            "The disk of Cully's database is full, so nothing can be saved.",
            "Free some space on the server. Cully then goes on by itself.",
        )


class Disk:
    """`folder` is the embedded database's. Of an outside one, only its own errors tell."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.refused_a_write = False
        """Until a trial write succeeds. A small write proves nothing: it may fit into a page that is there."""
        self.was_the_last_answer = False

    def looks_full(self) -> bool:
        with suppress(OSError):
            return self._folder is not None and shutil.disk_usage(self._folder).free < LEAST_FREE_BYTES
        return False


def trial_write() -> str:
    """A megabyte of new pages, for a transaction that is rolled back."""
    name = f"cully_trial_{secrets.token_hex(8)}"
    return f"CREATE UNLOGGED TABLE {name} AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)"
