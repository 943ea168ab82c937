"""The reply that a stop does not carry. The format is internal to Copilot CLI."""

import time

from cully.local.transcript_path import latest_lines

_MOST_LOOKS, _PAUSE_SECONDS = 20, 0.02


def last_reply(path: object) -> str:
    """Empty if this turn has none, so that an earlier turn's never stands in for it."""
    if not isinstance(path, str):
        return ""
    # Copilot writes its transcript a moment late, and a hook can be quicker.
    for _ in range(_MOST_LOOKS):
        if not _lags(path):
            break
        time.sleep(_PAUSE_SECONDS)
    for line in latest_lines(path, b'"assistant.message"', b'"user.message"'):
        if not isinstance(line, dict) or line.get("agentId") or not isinstance(data := line.get("data"), dict):
            continue
        if line.get("type") == "user.message":
            break
        if line.get("type") == "assistant.message" and isinstance(words := data.get("content"), str) and words:
            return words
    return ""


def _lags(path: str) -> bool:
    """Whether it tells of hooks, but not yet of the start of this one."""
    for line in latest_lines(path, b'"hook.start"', b'"hook.end"'):
        if isinstance(line, dict) and line.get("type") in ("hook.start", "hook.end"):
            data = line.get("data")
            return not (line["type"] == "hook.start" and isinstance(data, dict) and data.get("hookType") == "agentStop")
    return False
