"""The steps of `cully cards import`. Each is one transaction under its project's lock, so imports take turns."""

from typing import Any

from cully.shared.cards import CARD_TYPES, left_reason
from cully.shared.type_names import a_note_of
from cully_server.base.errors import Conflict, Forbidden, InvalidInput
from cully_server.base.pool import Database
from cully_server.features.transfer.card_models import CardChange, NewCard
from cully_server.features.writing import editing, proposing, saving
from cully_server.features.writing.writer import Writer, may_change, writing_notes
from cully_server.identity import projects
from cully_server.identity.access import Caller
from cully_server.notes import card_store, evidence, life_cycle
from cully_server.notes import store as notes
from cully_server.notes.approval import CHANGES, SETTLED, notice
from cully_server.notes.cleaning import clean
from cully_server.notes.models import CONTENT_FIELDS, Origin, Outcome, SavedNote, StoredNote

_STATED = (*CONTENT_FIELDS, "pinned")
_AGAIN = "Import again."


class CardImport:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, caller: Caller, given: NewCard) -> SavedNote:
        caller.must_be_person("import a card", "`cully cards import`")
        cleaned = clean(given.card)
        async with writing_notes(self._database, caller) as writer:
            project = await writer.project(given.card.project)
            values = _stated(cleaned.values, "project", "key")
            await writer.lock(project)
            draft = writer.draft(project, {"type": "rule"} | values | {"origin": given.origin})
            card, outcome = await _Step(writer).add(draft, set(values), given.seen)
        return SavedNote(**card.model_dump(), saved=outcome, notices=_notices(card, cleaned.notices + writer.notices))

    async def change(self, caller: Caller, note_id: str, given: CardChange) -> SavedNote:
        caller.must_be_person("import a card", "`cully cards import`")
        cleaned = clean(given.changes)
        async with writing_notes(self._database, caller) as writer:
            old = await writer.locked_note(note_id)
            card = await _Step(writer).change(old, _stated(cleaned.values), given)
        outcome: Outcome = "unchanged" if card == old else "updated"
        return SavedNote(**card.model_dump(), saved=outcome, notices=_notices(card, cleaned.notices + writer.notices))


def _notices(card: StoredNote, others: list[str]) -> list[str]:
    return list(dict.fromkeys([*others, *notice(card)]))


def _stated(values: dict[str, Any], *others: str) -> dict[str, Any]:
    if extra := sorted(set(values) - {*_STATED, *others}):
        raise InvalidInput(f"A file has no say in `{extra[0]}`.", "Leave it out.")
    if values.get("type", "rule") not in CARD_TYPES:
        raise InvalidInput(
            f"`type`: {a_note_of(values['type'])} is not a card.", f"Give one of {', '.join(CARD_TYPES)}."
        )
    return values | ({"checks": evidence.labelled(values["checks"], [])} if "checks" in values else {})


class _Step:
    def __init__(self, writer: Writer) -> None:
        self._connection, self._caller, self._writer = writer.connection, writer.caller, writer

    async def add(self, draft: StoredNote, given: set[str], seen: list[str]) -> tuple[StoredNote, Outcome]:
        if rivals := await card_store.rivals(self._connection, self._caller, draft, seen):
            for rival in rivals:
                if (rival.summary, rival.approach, rival.paths) == (draft.summary, draft.approach, draft.paths):
                    return (await self._tied(rival, draft.origin) if _is_moved(draft) else rival), "unchanged"
            raise Conflict(f"{rivals[0].author} imported another text of it just now, as {rivals[0].id}.", _AGAIN)
        if draft.key:
            return await saving.save(self._writer, draft, given)
        return await saving.add(self._writer, draft), "created"

    async def change(self, card: StoredNote, changes: dict[str, Any], given: CardChange) -> StoredNote:
        if card.type not in CARD_TYPES or card.proposes in (*CHANGES, "replace"):
            raise InvalidInput(f"{card.id} is not a card that a file can state.", "Name a card.")
        leaves = given.origin is not None and given.origin.state == "left"
        if card.revision != given.revision:
            now = await notes.latest_successor(self._connection, self._caller, card) or card
            if leaves and now.status == "retired":
                return now
            if leaves or not now.is_guidance or now.changed(**changes) != now:
                raise Conflict(f"{card.id} has changed since the plan was made.", _AGAIN)
            return await self._tied(now, given.origin) if given.origin and given.origin.state == "moved" else now
        if given.origin and leaves:
            return await self._retired(card, given.origin)
        return await self._tied(await self._edited(card, changes), given.origin, card.origin)

    async def _edited(self, card: StoredNote, changes: dict[str, Any]) -> StoredNote:
        if card.in_review_since and not card.is_guidance:
            approved = card.changed(**changes, **SETTLED, status="active", reason=None, approved_by=self._caller.name)
            return await proposing.revise(self._writer, card, await life_cycle.timed(self._connection, approved, card))
        if card.status == "retired" and card.origin and card.reason == left_reason(card.origin.file):
            card = await proposing.revise(self._writer, card, card.changed(status="active", reason=None))
            if card.in_review_since:
                return await self._edited(card, changes)
        if card.status != "active":
            raise Conflict(f"{card.id} is {card.status}.", "Restore it with `cully update`.")
        if not changes:
            return card
        if card.is_guidance and (may_change(self._caller, card) or set(changes) == {"pinned"}):
            return (await editing.change(self._writer, card, changes))[0]
        # Only its author or an admin edits a card, but any member may replace it.
        values = {name: getattr(card, name) for name in (*_STATED, "visibility")} | changes | {"supersedes": card.id}
        return await saving.add(
            self._writer, self._writer.draft(projects.Project(card.project_id, card.project), values)
        )

    async def _retired(self, card: StoredNote, origin: Origin) -> StoredNote:
        """Any member may: whoever can replace a card can withdraw it."""
        if _is_moved(card) or not (card.origin or card.source or card.supersedes):
            raise Forbidden(f"{card.id} follows no file, so no import retires it.", "Use `cully update`.")
        if not card.is_guidance:
            raise Conflict(f"{card.id} is not in force.", _AGAIN)
        retired = card.changed(status="retired", reason=left_reason(origin.file), in_review_since=None)
        return await self._tied(await self._writer.revise(card, retired), origin)

    async def _tied(self, card: StoredNote, origin: Origin | None, earlier: Origin | None = None) -> StoredNote:
        """A move is for good, whatever a plan that was made before it says."""
        earlier = earlier or card.origin
        origin = earlier if origin is None or (earlier and earlier.state == "moved") else origin
        return card if origin == card.origin else await card_store.set_origin(self._connection, card, origin)


def _is_moved(card: StoredNote) -> bool:
    return card.origin is not None and card.origin.state == "moved"
