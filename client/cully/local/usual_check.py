"""The check that each repository last used, for the sessions that have run none yet."""

import os
import time

from cully.local.home import home_path, write_private
from cully.local.jsonl import prune
from cully.shared.digest import sha256_hex

_KEPT_SECONDS = 90 * 86_400
_MOST_REPOSITORIES = 200


def remember_check(root: str, command: str) -> None:
    if usual_check(root) != command:
        write_private(_path(root), command, durable=False)
        prune(os.path.dirname(_path(root)), time.time() - _KEPT_SECONDS, _MOST_REPOSITORIES)


def usual_check(root: str) -> str | None:
    try:
        with open(_path(root), encoding="utf-8", errors="replace") as file:
            return file.read() or None
    except OSError:
        return None


def _path(root: str) -> str:
    return home_path("checks", sha256_hex(os.fsencode(root))[:16])
