"""The context in which notes are written. It takes the locks, and keeps revisions and indexes in step."""

import secrets
import string
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any, Literal

from cully_server.base.errors import Forbidden, NotFound
from cully_server.base.pool import Connection, Database
from cully_server.identity import member_store, projects
from cully_server.identity.access import Caller
from cully_server.identity.writing import NO_TOKEN, Write, writing
from cully_server.notes import card_store, store, team_wide
from cully_server.notes.models import (
    CONTENT_FIELDS,
    SEARCHABLE,
    StoredNote,
    usual_kind,
)
from cully_server.search import indexes, postings

_ID_LETTERS, _ID_LENGTH = string.ascii_lowercase + string.digits, 12
_INDEXED = (*CONTENT_FIELDS, "branch", "commit", "files", "date", "project_id", "visibility")


def new_note_id() -> str:
    base = len(_ID_LETTERS)
    number = secrets.randbelow(base**_ID_LENGTH)  # one draw, since each is a call to the system
    return "n_" + "".join(_ID_LETTERS[number // base**place % base] for place in range(_ID_LENGTH))


async def existing_note(connection: Connection, caller: Caller, note_id: str) -> StoredNote:
    note = await store.by_id(connection, caller, note_id)
    if note is None:
        raise NotFound(f"Note {note_id} was not found.", "Take the id from a search or a list.")
    return note


def may_change(caller: Caller, note: StoredNote) -> bool:
    return note.author_id == caller.member_id or caller.moderates


def must_own(caller: Caller, note: StoredNote, action: str) -> None:
    if not may_change(caller, note):
        hint = f"Save a new note with `supersedes` set to {note.id} instead."
        if action != "change":
            hint = "Ask one of them to do it."  # a superseded note stays readable
        raise Forbidden(f"Only its author or an admin can {action} {note.id}.", hint)


Indexing = Literal["first", "backlog", "none"]
"""Where a note waits for its vectors. A dry run needs none: it is rolled back before anything could search it."""


@asynccontextmanager
async def writing_notes(
    database: Database, caller: Caller, *, keep: bool = True, backlog: bool = False, changes_rights: bool = False
) -> AsyncIterator["Writer"]:
    indexing: Indexing = ("backlog" if backlog else "first") if keep else "none"
    async with (
        writing(database, caller, keep=keep, changes_rights=changes_rights) as write,
        writer_in(write, indexing) as writer,
    ):
        yield writer
    database.notes_written.set()


@asynccontextmanager
async def writer_in(write: Write, indexing: Indexing) -> AsyncIterator["Writer"]:
    changes = postings.Changes(write.connection)
    yield Writer(write, indexing, changes)
    await changes.write()


class Writer:
    """Stores what `saving`, `editing`, `succession` and `erasing` have allowed."""

    def __init__(self, write: Write, indexing: Indexing, changes: postings.Changes) -> None:
        write.caller.must_write()
        self.write, self.connection, self.caller = write, write.connection, write.caller
        self._indexing, self._changes = indexing, changes
        self.notices: list[str] = []

    async def project(self, name: str, *, exact: bool = False) -> projects.Project:
        project, new = await projects.find_or_make(self.connection, self.caller, name, exact=exact)
        if new:
            self.notices.append(f"{project.name} is a new project.")
        return project

    async def lock(self, *written: projects.Project) -> None:
        await self._lock(*(project.id for project in written))

    async def _lock(self, *project_ids: int) -> None:
        """Restricting a project takes its lock too, and may have had it just before."""
        restricted = await projects.lock(self.connection, *project_ids)
        if not restricted or self.caller.token_id == NO_TOKEN:
            return
        if await member_store.is_left_out(self.connection, self.caller.member_id, project_ids):
            raise NotFound("The project was not found.", "Check the name, or ask an admin for access to it.")

    def draft(self, project: projects.Project, values: dict[str, Any]) -> StoredNote:
        now = datetime.now(UTC)
        defaults: dict[str, Any] = {"id": new_note_id(), "type": "work", "visibility": "team", "status": "active"}
        defaults["kind"] = usual_kind(values.get("type", "work"))
        defaults |= {"author": self.caller.name, "agent": self.caller.agent}
        times = {"date": now, "created_at": now, "updated_at": now, "revision": 1}
        owner = {"project": project.name, "project_id": project.id, "author_id": self.caller.member_id}
        return StoredNote(**(defaults | times | values | owner))

    async def locked_note(self, note_id: str, *other_projects: int) -> StoredNote:
        note = await existing_note(self.connection, self.caller, note_id)
        while True:
            await self._lock(note.project_id, *other_projects)
            seen, note = note, await existing_note(self.connection, self.caller, note_id)
            if note.project_id == seen.project_id:
                return note

    async def insert(self, draft: StoredNote) -> StoredNote | None:
        """None when the note's id is taken."""
        return (await self._insert([draft]))[0]

    async def insert_all(self, drafts: Sequence[StoredNote]) -> list[StoredNote]:
        """In a few statements, however many they are. One whose id is taken gets another."""
        notes = []
        for draft, note in zip(drafts, await self._insert(drafts) if drafts else [], strict=True):
            while note is None:
                note = await self.insert(draft.changed(id=new_note_id()))
            notes.append(note)
        return notes

    async def _insert(self, drafts: Sequence[StoredNote]) -> list[StoredNote | None]:
        for draft in drafts:
            team_wide.check(self.caller, None, draft)
        seqs = await store.insert(self.connection, drafts)
        notes = [draft.changed(seq=seqs.pop(draft.id)) if draft.id in seqs else None for draft in drafts]
        await self._index(*filter(None, notes))
        return notes

    async def revise(self, old: StoredNote, new: StoredNote) -> StoredNote:
        """Stores the next revision. The caller has checked that it is allowed."""
        team_wide.check(self.caller, old, new)
        new = new.changed(revision=old.revision + 1, updated_at=datetime.now(UTC))
        await store.replace(self.connection, self.caller, old, new)
        was_indexed, is_indexed = old.status in SEARCHABLE, new.status in SEARCHABLE
        if was_indexed != is_indexed or any(getattr(old, name) != getattr(new, name) for name in _INDEXED):
            await self._unindex(old)
            await self._index(new)
        if old.approved_by and any(getattr(old, name) != getattr(new, name) for name in CONTENT_FIELDS):
            # An admin must read the text that they would pin, not the one that it had when someone asked.
            for request in await card_store.widenings(self.connection, self.caller, new):
                await self.revise(request, request.changed(**{name: getattr(new, name) for name in CONTENT_FIELDS}))
        return new

    async def delete(self, note: StoredNote) -> None:
        await self._unindex(note)
        await store.delete(self.connection, note)

    async def _index(self, *notes: StoredNote) -> None:
        if self._indexing != "none" and (searchable := [note for note in notes if note.status in SEARCHABLE]):
            await indexes.add(self.connection, searchable, self._changes, backlog=self._indexing == "backlog")

    async def _unindex(self, note: StoredNote) -> None:
        if self._indexing != "none":
            await indexes.remove(self.connection, note, self._changes)
