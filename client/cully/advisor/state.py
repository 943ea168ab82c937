"""How a session stands: what the status line, the panel and `cully suggestions` show."""

import os

from cully.advisor.rules import advise
from cully.advisor.session import Advice, Session, roots_of
from cully.advisor.usage import kept_usage
from cully.local.config import client_setting, config_path
from cully.local.journal import Journal, check_key, last, not_handed_off, tally
from cully.local.journal_gaps import last_gap
from cully.local.transcript_path import transcript_of
from cully.local.usual_check import usual_check
from cully.session.agents import load_agent
from cully.shared.errors import CullyError
from cully.shared.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cully.local.jsonl import Entry
    from cully.session.agents import Advising

__all__ = ["Advice", "SessionState", "read_state"]


class SessionState:
    """None stands for a signal that is unavailable. Every text is one line, without control codes."""

    def __init__(self, ref: str) -> None:
        self.ref = ref
        self.agent: str | None = None
        """None for a session of which nothing is known yet."""
        self.model: str | None = None
        self.active_at: float | None = None
        self.context_left: int | None = None
        """Per cent, as the agent itself reckons it."""
        self.tools: int | None = None
        self.searches: int | None = None
        self.checks = "unknown"
        """One of none, passed, failed, stale (edits since) and unknown."""
        self.unsaved_files: int | None = None
        self.unsaved: bool | None = None
        """Edits, or a failing check, since the last handoff."""
        self.saved_at: float | None = None
        self.queued = False
        """The last handoff did not reach the server, and went to this machine's queue."""
        self.advice: list[Advice] = []
        """The most pressing first. Show that one."""
        self.missing: dict[str, str] = {}
        """Each unavailable signal, and why."""


def read_state(session_ref: str, usage: "dict[str, Any] | None" = None) -> SessionState:
    """Reads the journal and at most the tail of a transcript. `usage` is for the status line, which has it first."""
    state, usage = SessionState(session_ref), usage or kept_usage(session_ref)
    try:
        _fill(state, Journal(session_ref).entries(), usage)
    except (OSError, ImportError, LookupError, TypeError, AttributeError):
        state = SessionState(session_ref)
        state.missing = {"journal": "The session's journal cannot be read."}
    return state


def _fill(state: SessionState, entries: "list[Entry]", usage: "dict[str, Any]") -> None:
    opened = [entry for entry in reversed(entries) if entry["kind"] in ("start", "prompt")]
    agent, model = (next((entry[name] for entry in opened if entry.get(name)), None) for name in ("agent", "model"))
    state.agent = agent or usage.get("agent")
    if not entries or state.agent is None:
        state.missing["journal"] = "No hook has reported this session's start or a prompt yet."
    if state.agent is None:
        return
    advising = load_agent(state.agent).advice()
    usage = usage | advising.read_usage(transcript_of(state.ref))
    usage["model"] = usage.get("model") or model
    state.model = usage["model"] and shorten(usage["model"], 60)
    state.context_left = usage.get("context_left")
    state.missing |= _missing(advising, usage)

    roots = roots_of(entries)
    session = Session(entries, advising.CONTROLS, usage, usual_check(roots[0]) if roots else None)
    state.advice = [advice for advice in advise(session) if not _is_muted(advice.rule)]
    if not entries:
        return
    state.active_at = entries[-1]["at"]
    state.tools, state.searches = tally(entries)
    state.checks = _checks(session)
    if state.checks == "passed" and last_gap(state.ref) > last(entries, "check")["at"]:
        state.checks = "unknown"
    unsaved = not_handed_off(entries)
    state.unsaved_files = len({entry["path"] for entry in unsaved if session.is_edit(entry)})
    state.unsaved = bool(state.unsaved_files) or (state.checks == "failed" and bool(last(unsaved, "check")))
    state.saved_at = last(entries, "saved").get("at")
    state.queued = last(entries, "saved", "queued").get("kind") == "queued"


def _missing(advising: "Advising", usage: "dict[str, Any]") -> dict[str, str]:
    reasons = {
        "context": ("context_left", advising.NO_CONTEXT),
        "model": ("model", "The agent has not named it yet."),
        "cost": ("cost", "The status line has not been told of any."),
        "rate limits": ("rate_limit", "The status line is told of them on a subscription only."),
    }
    unknown = {signal: reason for signal, (name, reason) in reasons.items() if usage.get(name) is None}
    return unknown | dict(advising.CONTROLS.missing)


def _checks(session: Session) -> str:
    runs = [entry for entry in session.entries if entry["kind"] == "check"]
    if not runs:
        return "none"
    latest = {check_key(run): run for run in runs}.values()
    if failures := [run for run in latest if run["result"] == "failed"]:
        from cully.session.evidence.coverage import may_repeat

        passes = [run for run in latest if run["result"] == "passed"]
        if not all(any(run["at"] > bad["at"] and may_repeat(run, bad) for run in passes) for bad in failures):
            return "failed"
    if session.unchecked_edits():
        return "stale"
    # A linter that passes says nothing of tests whose result was hidden, as by `| tail`.
    return "passed" if all({run["type"]: run["result"] for run in runs}.values()) else "unknown"


def _is_muted(rule: str) -> bool:
    name = f"advice_{rule}"
    try:
        if f"CULLY_{name.upper()}" not in os.environ:
            # The TOML parser would add half to the status line's time, so it gets only what was edited by hand.
            with open(config_path(), "rb") as file:
                text = file.read().lower()
            if name.encode() not in text:
                return False
            if f'{name} = "off"'.encode() in text.partition(b"[")[0].splitlines():
                return True
        return client_setting(name) == "off"
    except (CullyError, OSError):
        return False  # no settings, or broken ones, which `cully status` names
