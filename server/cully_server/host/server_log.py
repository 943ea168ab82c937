"""The log of a server in the background, kept to two files of bounded size."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from cully.shared.errors import CullyError
from cully_server.host.process import log_path, open_log

ROTATE_BYTES = 10 * 1024 * 1024
_CHECK_SECONDS = 1
_STDOUT, _STDERR = 1, 2


def keep_log(data_dir: Path) -> None:
    """Works on the descriptors, so that it also holds what a native library or a crash prints."""
    _redirect(data_dir)
    threading.Thread(target=_watch, args=[data_dir], name="log-rotation", daemon=True).start()


def _redirect(data_dir: Path) -> None:
    with open_log(data_dir) as log:
        for stream in (_STDOUT, _STDERR):
            os.dup2(log.fileno(), stream)


def _watch(data_dir: Path) -> None:
    path = log_path(data_dir)
    while True:
        time.sleep(_CHECK_SECONDS)
        # A full disk must not end the watch.
        with suppress(OSError, CullyError):
            if path.exists() and path.stat().st_size >= ROTATE_BYTES:
                path.replace(f"{path}.1")
            # Also after someone else has moved or deleted the log, which would then grow unseen.
            if data_dir.exists() and not (path.exists() and os.path.samestat(path.stat(), os.fstat(_STDERR))):
                _redirect(data_dir)
