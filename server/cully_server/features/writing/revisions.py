"""Earlier revisions: what an edit leaves readable or clears, putting it back, and erasing it."""

from typing import Any

from pydantic import BaseModel

from cully_server.base.errors import Conflict, InvalidInput, NotFound
from cully_server.base.pool import Connection
from cully_server.features.writing import revision_store
from cully_server.identity.access import Caller
from cully_server.notes.models import CONTENT_FIELDS, Note, StoredNote

_MOST_WORDS, _MOST_NAMED = 20, 10


class ErasedRevision(BaseModel):
    id: str
    revision: int
    notices: list[str]


async def edit_notices(connection: Connection, caller: Caller, old: StoredNote, new: StoredNote) -> list[str]:
    notices = []
    if cleared := [name for name in CONTENT_FIELDS if _is_empty(new, name) and not _is_empty(old, name)]:
        how = f"run `cully update {new.id} --restore {old.revision}`"
        if caller.token_kind == "agent":
            how = f"update {new.id} with `restore` set to {old.revision}"
        notices.append(f"Cleared {', '.join(cleared)}. If that was not meant, {how}.")
    if old.supersedes and not new.supersedes:
        notices.append(f"Cleared supersedes. If that was not meant, set it to {old.supersedes} again.")
    # A reason belongs to its status, and nobody is taking it back when that changes.
    before = old.model_dump(mode="json", exclude={"reason"} if new.status != old.status else None)
    return notices + await still_readable(connection, caller, new, before)


async def still_readable(connection: Connection, caller: Caller, note: StoredNote, past: dict[str, Any]) -> list[str]:
    """Names the revisions that hold words which the note had in the past and has no longer."""
    gone = sorted(_words(past) - _words(note.model_dump(mode="json")), key=lambda word: (-len(word), word))
    numbers = await revision_store.holding(connection, caller, note, gone[:_MOST_WORDS]) if gone else []
    if not numbers:
        return []
    named = numbers[-_MOST_NAMED:]
    where = f"revision{'s' * (len(named) > 1)} {', '.join(map(str, named))}{' and before' * (named != numbers)}"
    command = " ".join([f"cully delete {note.id}", *(f"--revision {number}" for number in named)])
    who = "a person can erase it with" if caller.token_kind == "agent" else "erase it in the console's history, or with"
    return [f"Earlier text stays readable in {where}. If it held a secret, {who} `{command}`."]


async def earlier(connection: Connection, caller: Caller, note: StoredNote, number: int) -> revision_store.Past:
    if number == note.revision:
        raise Conflict(f"Revision {number} is what {note.id} says now.", "Name an earlier one, or edit the note first.")
    past = await revision_store.one(connection, caller, note, number)
    if past is None:
        raise NotFound(f"{note.id} has no revision {number}.", f"`cully get {note.id} --history` lists them.")
    return past


async def restoring(
    connection: Connection, caller: Caller, note: StoredNote, number: int, given: dict[str, Any]
) -> dict[str, Any]:
    """The changes that refill the note's empty fields. A model that sends every field blank clears none by that."""
    past = await earlier(connection, caller, note, number)
    if past.erased:
        raise Conflict(f"Revision {number} of {note.id} was erased.", "Send the fields themselves.")
    if past.note["visibility"] == "private" != note.visibility:
        caller.must_be_person("share what a note said in private", f"`cully update {note.id} --restore {number}`")
    was = Note.model_validate(note.model_dump() | past.note)
    changes = {
        name: getattr(was, name) for name in CONTENT_FIELDS if _is_empty(note, name) and not _is_empty(was, name)
    }
    if not changes:
        raise InvalidInput(f"`restore`: revision {number} fills no empty field.", "Send the fields, or `status`.")
    if "checks" in changes:
        changes["checks"] = [*was.checks, *(check for check in note.checks if check not in was.checks)]
    return changes | {name: value for name, value in given.items() if value not in (None, [])}


def _is_empty(note: Note, name: str) -> bool:
    if name == "checks":
        return all(check.added for check in note.checks)
    return getattr(note, name) in (None, [])


def _words(note: dict[str, Any]) -> set[str]:
    texts = []
    for name in revision_store.WORDED:
        value = note.get(name) or []
        parts: list[Any] = [value] if isinstance(value, str) else value
        texts += [part["command"] if name == "checks" else part for part in parts]
    return {word.strip(".,;:") for text in texts for word in text.split()} - {""}
