"""When a session's unsaved work is worth a question at the end of a turn."""

import os
import time

from cully.local.journal import edited_in, last, not_handed_off, since
from cully.session.events import Stopped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

QUIET_SECONDS = 15 * 60
_ROUTINE_REPLY_CHARS = 400
_INVESTIGATION_COMMANDS = 8
# Any of these makes a change real, and not the next small correction.
_REAL_FILES, _REAL_EDITS, _REAL_LINES = 3, 5, 20


def may_ask(entries: "list[Entry]", event: Stopped) -> bool:
    """Not every agent limits how often a hook continues its turn, so the journal has to."""
    last_stop = last(entries, "stop")
    if not event.may_ask or event.continued or last_stop.get("asked") or event.loops > last_stop.get("loops", 0):
        return False
    # An agent with no bridge that started while the server was away has no Cully tool to call.
    if any(entry["kind"] == "away" for entry in since(entries, "start", "reported")):
        return False
    turn = since(entries, "stop", "prompt")
    reply_chars = len(event.reply) or sum(entry["chars"] for entry in turn if entry["kind"] == "reply")
    return reply_chars >= _ROUTINE_REPLY_CHARS or any(entry["kind"] in ("edit", "command") for entry in turn)


def is_due(entries: "list[Entry]", root: str = "") -> bool:
    """For the work in `root`. Without one, whether it may be for any."""
    unsaved = not_handed_off(entries)
    paths = {path for path in edited_in(unsaved, root) if path.startswith(os.path.join(root, ""))} if root else None
    edits = [entry for entry in unsaved if entry["kind"] == "edit" and (paths is None or entry["path"] in paths)]
    commands = [entry["command"] for entry in unsaved if entry["kind"] == "command"]
    quiet_from = time.time() - QUIET_SECONDS
    lately = [
        entry["kind"] for entry in entries if entry["kind"] in ("asked", "saved", "queued") and entry["at"] > quiet_from
    ]
    if not edits:
        return not lately and sum(not _only_delivers(command) for command in commands) >= _INVESTIGATION_COMMANDS
    if "asked" not in lately:
        return True
    if lately[-1] == "asked":
        return False  # it did not save then, and may have a reason
    # An agent that commits every small step is asked once more, and not at each.
    return _is_real(edits) or (lately.count("asked") == 1 and any("git commit" in command for command in commands))


def _is_real(edits: "list[Entry]") -> bool:
    files, lines = {edit["path"] for edit in edits}, sum(edit.get("lines", 0) for edit in edits)
    return len(files) >= _REAL_FILES or len(edits) >= _REAL_EDITS or lines >= _REAL_LINES


def _only_delivers(command: str) -> bool:
    """Committing, pushing and opening a pull request take many commands, and find nothing out."""
    line = command.partition("&&")[2] if command.startswith("cd ") else command
    return line.lstrip().startswith(("git ", "gh ", "glab "))
