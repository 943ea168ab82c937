"""Marks that lead from what `cully run` can see of a terminal to the session in it."""

import os
import time

from cully.local.home import home_path
from cully.local.journal import session_ref
from cully.local.jsonl import Lines, prune, read_lines

VARIABLE = "CULLY_TERMINAL"
# Codex shows this much of a session's id in the terminal's title.
TITLE_ID_CHARS = 29
_KEPT_SECONDS = 14 * 86_400
_MOST_MARKS = 300


def leave_mark(agent: str, session: str, ref: str) -> None:
    if agent == "codex":
        # Never by a variable: Codex's daemon gives every terminal's hooks those of the first.
        _mark(_path(agent, session[:TITLE_ID_CHARS]), ref, "")
    elif (terminal := os.environ.get(VARIABLE)) and agent == "claude-code":
        # A Claude Code that this one starts inherits the variable, so the first process keeps the mark.
        _mark(_path(agent, terminal), ref, os.environ.get("CLAUDE_PID") or ref)


def marked_session(agent: str, sign: str) -> str | None:
    """`sign` is the variable's value for Claude Code, and the id in the title for Codex."""
    marks = read_lines(_path(agent, sign))
    return marks[-1].get("ref") if marks else None


def _mark(path: str, ref: str, process: str) -> None:
    with Lines(path) as lines:
        marks = lines.read()
        if not marks or (marks[-1].get("process") == process and marks[-1].get("ref") != ref):
            lines.append([{"at": round(time.time()), "ref": ref, "process": process}], 4_096, lambda _: [])
    os.utime(path)
    if not marks:
        prune(os.path.dirname(path), time.time() - _KEPT_SECONDS, _MOST_MARKS)


def _path(agent: str, sign: str) -> str:
    return home_path("terminals", session_ref(agent, sign))
