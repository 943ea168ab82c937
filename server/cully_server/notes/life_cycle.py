"""How long a note holds, and which notes can be resolved."""

from datetime import UTC, datetime, timedelta
from typing import Any

from cully.shared.type_names import a_note_of
from cully_server.base.errors import Conflict, InvalidInput
from cully_server.base.pool import Connection
from cully_server.identity import team_settings
from cully_server.notes.models import RESOLVABLE, StoredNote

WITHDRAWN = ("retired", "retracted")


def check_step(note: StoredNote, status: str) -> None:
    """Whoever resolves or retires a note may not know what became of it. That must not revive it, or lose why."""
    if status == "resolved" and note.status == "candidate":
        raise Conflict(f"{note.id} is only a candidate, so it cannot be resolved.", "Approve or reject it first.")
    revives = status == "resolved" and note.status not in ("active", "resolved")
    if revives or (note.status == "retracted" and status == "retired"):
        raise Conflict(
            f"{note.id} is {note.status}, so it cannot be {status}.",
            "Read it again. If it should not be, restore it first, with status `active`.",
        )


def is_resolving(note: StoredNote, changes: dict[str, Any]) -> bool:
    """Or reopening. Anyone who may write can do either."""
    between = {note.status, changes.get("status")} <= {"active", "resolved"}
    # For another type `timed` gives the reason, which is of more use than who owns it.
    return (
        (note.type in RESOLVABLE or changes.get("status") == "resolved")
        and between
        and set(changes) <= {"status", "reason", "done"}
    )


def arrived(note: StoredNote, *, is_new: bool = True) -> StoredNote:
    """A date from a fast clock would keep the note ahead of those that come after it."""
    now = datetime.now(UTC)
    return note.changed(date=min(now, note.updated_at) if is_new else now) if note.date > now else note


async def timed(connection: Connection, note: StoredNote, old: StoredNote | None = None) -> StoredNote:
    """Only a working note gets an end that nobody gave it, and it loses that end with its kind."""
    if old is None or note.date != old.date:
        note = arrived(note, is_new=old is None)
    if note.kind == "working" and note.valid_until is None:
        start = max(filter(None, [datetime.now(UTC) if old else note.date, note.valid_from]))
        note = note.changed(valid_until=start + timedelta(hours=(await team_settings.read(connection)).working_hours))
    elif old and old.kind == "working" != note.kind and note.valid_until == old.valid_until:
        note = note.changed(valid_until=None)
    if note.valid_from and note.valid_until and note.valid_until <= note.valid_from:
        raise InvalidInput("`valid_until` is not after `valid_from`.", "Correct one of them.")
    if note.status == "resolved" and note.type not in RESOLVABLE:
        raise InvalidInput(
            f"{a_note_of(note.type).capitalize()} cannot be resolved: "
            "only a handoff, an action, a blocker or the like can.",
            "Supersede or retire it instead.",
        )
    return note
