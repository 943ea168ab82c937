"""Saves a conversation and its items: all of them, or none."""

import asyncio
import hashlib
import json
from typing import Any

from cully.shared.text import one_line
from cully_server.activity import session_store as sessions
from cully_server.base.errors import InvalidInput, ServiceError
from cully_server.base.pool import Database
from cully_server.features.capture.conversation_models import Capture, Captured, Item, at_item
from cully_server.features.writing import assigning, editing, rival_notices, saving, succession
from cully_server.features.writing.erasing import as_reason
from cully_server.features.writing.writer import Writer, writing_notes
from cully_server.identity.access import Caller
from cully_server.identity.projects import Project
from cully_server.notes import approval, store
from cully_server.notes.cleaning import clean
from cully_server.notes.models import StoredNote
from cully_server.search.rivals import Rivals

_COMPARED = ("approach", "tags", "due")
_MOST_COMPARED_DECISIONS = 8


class Conversations:
    def __init__(self, database: Database, rivals: Rivals) -> None:
        self._database = database
        self._rivals = rivals

    async def capture(self, caller: Caller, given: Capture) -> Captured:
        cleaned = clean(given)
        async with writing_notes(self._database, caller) as writer:
            project = await writer.project(given.project)
            await writer.lock(project)
            values = cleaned.values
            if ref := values.get("session_ref"):
                values = values | await sessions.credit(writer.connection, writer.caller, ref, project.name)
            keeper = _Keeper(writer, project, values)
            conversation, items = await keeper.conversation(given), []
            for place, item in enumerate(given.items):
                try:
                    items.append(await keeper.item(conversation, item))
                except ServiceError as error:
                    raise type(error)(at_item(place, error), error.hint) from None
        notices = list(dict.fromkeys(cleaned.notices + writer.notices))
        own = [item for item in items if item.type == "decision" and item.author_id == caller.member_id]
        for told in await asyncio.gather(
            *(rival_notices.about(self._rivals, caller, item) for item in own[:_MOST_COMPARED_DECISIONS])
        ):
            notices += told
        return Captured(conversation=conversation, items=list(items), created=keeper.created, notices=notices)


class _Keeper:
    """A note's key comes from what it says, so a repeat finds it again, even a teammate's, and even after an edit."""

    def __init__(self, writer: Writer, project: Project, given: dict[str, Any]) -> None:
        self._connection, self._caller, self._writer, self._project = writer.connection, writer.caller, writer, project
        self._given = given
        source = ": ".join(filter(None, [given.get("source"), given.get("reference")]))
        # Of the session, only its agent: a meeting is not about the branch and files that were open.
        self._shared: dict[str, Any] = {
            name: given[name] for name in ("date", "visibility", "session_ref", "agent") if name in given
        }
        self._shared["source"] = source
        self.created = 0

    async def conversation(self, given: Capture) -> StoredNote:
        summary = self._given["summary"]
        # With no date and no reference, only its items tell one "Daily standup" from the next.
        items = [] if given.date or given.reference else sorted(clean(item).values["summary"] for item in given.items)
        key = _key(self._shared["source"], given.date, given.visibility, summary, items)
        values = {"type": "conversation", "summary": summary, "people": self._given.get("participants", [])}
        return await self._known(key) or await self._new(values | {"key": key})

    async def item(self, conversation: StoredNote, item: Item) -> StoredNote:
        cleaned = clean(item)
        self._writer.notices += cleaned.notices
        values = {"approach" if name == "detail" else name: value for name, value in cleaned.values.items()}
        values.pop("resolves", None)
        key = _key(conversation.key, item.type, values["summary"], sorted(values.get("people", [])))
        if known := await self._known(key):
            differs = any(name in values and values[name] != getattr(known, name) for name in _COMPARED)
            if differs and known.revision == 1:
                self._writer.notices.append(f"{known.id} was captured before with other details; update it by its id.")
            # A link that is new to an unchanged item is still wanted. One that was undone since is not.
            if item.resolves and not await self._was_ever_resolved(item.resolves):
                await self._resolve(item.resolves, known)
            if known.revision > 1 or known.status != "active" or not item.supersedes:
                return known
            if known.supersedes or known.target:
                return known
            return (await editing.change(self._writer, known, {"supersedes": item.supersedes}))[0]
        note = await self._new(values | {"key": key, "conversation": conversation.id})
        if item.resolves:
            await self._resolve(item.resolves, note)
        self._writer.notices += approval.notice(note)
        await assigning.warn_of_strangers(self._writer, note)
        return note

    async def _was_ever_resolved(self, note_id: str) -> bool:
        earlier = await store.by_id(self._connection, self._caller, note_id)
        history = await store.revisions(self._connection, self._caller, earlier) if earlier else []
        return any(revision.note["status"] == "resolved" for revision in history)

    async def _resolve(self, note_id: str, by: StoredNote) -> None:
        earlier = await store.by_id(self._connection, self._caller, note_id)
        if earlier is None or earlier.project_id != self._project.id:
            raise InvalidInput(f"`resolves`: {note_id} was not found in {by.project}.", "Take the id from a list.")
        if earlier.status not in ("active", "resolved"):
            raise InvalidInput(f"`resolves`: {note_id} is {earlier.status}.", "Name an open action or blocker.")
        if earlier.status == "active":
            # The reason is read by all who can read the earlier item.
            reason = as_reason(by) if by.private_to in (None, earlier.private_to) else None
            try:
                await editing.change(self._writer, earlier, {"status": "resolved", "reason": reason})
            except InvalidInput as error:
                raise InvalidInput(f"`resolves`: {error.message}", error.hint) from None
            self._writer.notices.append(f"Resolved {earlier.id}.")

    async def _known(self, key: str) -> StoredNote | None:
        return await store.by_anyones_key(self._connection, self._caller, self._project.id, key)

    async def _new(self, values: dict[str, Any]) -> StoredNote:
        self.created += 1
        draft = self._writer.draft(self._project, self._shared | values)
        # An item is for its conversation's readers.
        draft = await succession.inheriting(self._writer, draft, {*values, "visibility"})
        return (await saving.save(self._writer, draft, set(values)))[0]


def _key(*parts: object) -> str:
    said = one_line(json.dumps(parts, default=str, ensure_ascii=False)).casefold()
    return "capture-" + hashlib.sha256(said.encode()).hexdigest()[:24]
