"""Finds the session that was last active in a project."""

import contextlib
import os

from cully.advisor.session import roots_of
from cully.local.git.checkout import find_root, folder_project
from cully.local.home import home_path
from cully.local.jsonl import read_lines
from cully.local.off_marks import was_off_everywhere
from cully.shared.errors import CullyError


def latest_session(folder: str) -> str | None:
    """Its `session_ref`. Another clone or worktree of the project counts too."""
    own = find_root(folder) or os.path.realpath(folder)
    others: set[str] = set()
    for _, path in sorted(_journals(), reverse=True):
        with contextlib.suppress(OSError, LookupError, TypeError, CullyError):
            ref = os.path.basename(path).removesuffix(".jsonl")
            if was_off_everywhere(ref):
                continue
            for root in set(roots_of(read_lines(path))) - others:
                others.add(root)
                if root == own or (os.path.isdir(root) and folder_project(root) == folder_project(own)):
                    return ref
    return None


def _journals() -> list[tuple[int, str]]:
    journals = []
    with contextlib.suppress(FileNotFoundError):
        for file in os.scandir(home_path("sessions")):
            with contextlib.suppress(FileNotFoundError):
                journals.append((file.stat().st_mtime_ns, file.path))
    return journals
