"""Marks that lead from what `cully run` can see of a terminal to the session in it."""

import os
import time

from cully.local.home import home_path
from cully.local.journal import session_ref
from cully.local.jsonl import Lines, prune, read_lines

VARIABLE = "CULLY_TERMINAL"
_KEPT_SECONDS = 14 * 86_400
_MOST_MARKS = 300


def marked_session(agent: str, sign: str) -> str | None:
    marks = read_lines(_path(agent, sign))
    return marks[-1].get("ref") if marks else None


def leave_mark(agent: str, ref: str, sign: str, process: str) -> None:
    """The first process to mark a sign keeps it."""
    path = _path(agent, sign)
    with Lines(path) as lines:
        marks = lines.read()
        if not marks or (marks[-1].get("process") == process and marks[-1].get("ref") != ref):
            lines.append([{"at": round(time.time()), "ref": ref, "process": process}], 4_096, lambda _: [])
    os.utime(path)
    if not marks:
        prune(os.path.dirname(path), time.time() - _KEPT_SECONDS, _MOST_MARKS)


def _path(agent: str, sign: str) -> str:
    return home_path("terminals", session_ref(agent, sign))
