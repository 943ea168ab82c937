"""One line for an agent's status line. The launcher enters here: a deadline, exit 0, and no network."""

import _thread
import json
import os
import sys
import time

from cully.advisor.state import SessionState, read_state
from cully.advisor.usage import keep_usage
from cully.local import time_limits
from cully.local.config import hooks_disabled
from cully.local.journal import session_ref
from cully.session.agents import load_agent
from cully.shared.text import one_line

_MOST_PAYLOAD_BYTES = 1024 * 1024
_USUAL_COLUMNS = 80
_SEPARATOR = " · "
_RED, _GREEN, _YELLOW, _DIM = "31", "32", "33", "2"
_CHECKS = {
    "none": ("no checks yet", _DIM),
    "passed": ("checks passed", _GREEN),
    "failed": ("checks failed", _RED),
    "stale": ("checks stale", _YELLOW),
    "unknown": ("checks unavailable", _DIM),
}


def main() -> None:
    _thread.start_new_thread(_watch, ())
    try:
        data = sys.stdin.buffer.read(_MOST_PAYLOAD_BYTES)
        if not hooks_disabled():
            sys.stdout.buffer.write(f"{_line(sys.argv[1], data)}\n".encode(errors="replace"))
            sys.stdout.buffer.flush()
    except Exception as error:
        from cully.local import hook_log

        hook_log.fault(sys.argv[1], "status line", error)
    finally:
        os._exit(0)


def render(state: SessionState, width: int, *, colour: bool) -> str:
    """Where room is short, the name goes first, then the state from its end, and the advice is cut last."""
    left = state.context_left
    pressure = next((advice for advice in state.advice if advice.rule == "context"), None)
    shade = (_RED if pressure.urgent else _YELLOW) if pressure else ""
    facts = [("context unavailable", _DIM) if left is None else (f"context {100 - left}% used", shade)]
    facts.append(_CHECKS[state.checks])
    if state.unsaved:
        files = state.unsaved_files or 0
        facts.append((f"{files} file{'s' * (files > 1)} unsaved" if files else "unsaved work", ""))
    elif state.queued:
        facts.append(("handoff queued", _YELLOW))
    elif state.saved_at:
        facts.append(("saved", _GREEN))
    advice = [(one_line(top.brief), _RED if top.urgent else _YELLOW) for top in state.advice[:1]]
    choices = [[("Cully", _DIM), *facts, *advice], *([*facts[:kept], *advice] for kept in range(len(facts), 0, -1))]
    parts = next((parts for parts in choices if _columns(_SEPARATOR.join(text for text, _ in parts)) <= width), None)
    if parts is None:
        text, code = (advice or facts)[0]
        parts = [(_cut(text, width), code)]
    return _SEPARATOR.join(f"\x1b[{code}m{text}\x1b[0m" if colour and code else text for text, code in parts)


def _line(agent: str, data: bytes) -> str:
    its = load_agent(agent)
    session, usage = its.read_status(json.loads(data.decode("utf-8-sig")))
    ref = session_ref(agent, session)
    state = read_state(ref, keep_usage(ref, usage | {"agent": agent}))
    given = os.environ.get("COLUMNS", "")
    columns = int(given) if given.isdecimal() and int(given) else _USUAL_COLUMNS
    return render(state, max(columns - its.status_margin, 1), colour=not os.environ.get("NO_COLOR"))


def _watch() -> None:
    time.sleep(time_limits.HOOK_SECONDS)
    os._exit(0)


def _columns(text: str) -> int:
    if text.replace("·", "").isascii():
        return len(text)
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _cut(text: str, width: int) -> str:
    if _columns(text) <= width:
        return text
    while _columns(text) >= width:
        text = text[:-1]
    return f"{text}…"
