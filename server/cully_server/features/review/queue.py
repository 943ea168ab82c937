"""The review queue, and what a person can decide there."""

import asyncio
from typing import Any

from cully.shared.cards import CARD_TYPES
from cully.shared.projects import GLOBAL
from cully.shared.type_names import a_note_of
from cully_server.base.background import keep_working
from cully_server.base.errors import Conflict, Forbidden, InvalidInput, NotFound
from cully_server.base.pool import Connection, Database
from cully_server.features.push.selection import Push
from cully_server.features.review.models import (
    EDITED,
    Decided,
    Decision,
    InReview,
    ReviewQuery,
    ReviewQueue,
    Vote,
    Votes,
)
from cully_server.features.writing import editing, proposing, succession
from cully_server.features.writing.writer import Writer, existing_note, may_change, writing_notes
from cully_server.identity import projects, team_settings
from cully_server.identity.access import Caller
from cully_server.identity.writing import server_writing
from cully_server.notes import card_store, team_wide
from cully_server.notes import store as notes
from cully_server.notes.approval import CHANGES, REVIEW, SETTLED, WIDENINGS
from cully_server.notes.cleaning import clean
from cully_server.notes.models import CONTENT_FIELDS, Note, StoredNote

_APPLIED = {
    "edit": "Changed {}.",
    "retire": "Retired {}.",
    "retract": "Retracted {}.",
    "pin": "Pinned {}.",
    "global": "Made {} global.",
}
_UNDONE = {*CONTENT_FIELDS, *SETTLED, "status", "reason", "approved_by", "pinned", "superseded_by", "project"}


class Review:
    def __init__(self, database: Database, push: Push) -> None:
        self._database, self._push = database, push

    async def queue(self, caller: Caller, query: ReviewQuery) -> ReviewQueue:
        waiting, total = await self.waiting(caller, query)
        return ReviewQueue(entries=[await self._entry(caller, note) for note in waiting], total=total)

    async def waiting(self, caller: Caller, query: ReviewQuery) -> tuple[list[StoredNote], int]:
        """A page of the queue, and its whole length."""
        async with self._database.connection() as connection:
            among = None
            if query.project:
                among = projects.with_global(await projects.find(connection, caller, query.project))
            page = await card_store.waiting(connection, caller, among, query.limit, query.offset) if query.limit else []
            return page, await card_store.count_waiting(connection, caller, among)

    async def entry(self, caller: Caller, note_id: str) -> InReview:
        async with self._database.connection() as connection:
            note = await existing_note(connection, caller, note_id)
        return await self._entry(caller, note)

    async def as_proposed(self, caller: Caller, note_id: str) -> InReview:
        """Beside it stands only a card that it is about, so this needs no search."""
        async with self._database.connection() as connection:
            note, target = await _as_proposed(connection, caller, await existing_note(connection, caller, note_id))
        return InReview(note=note, beside=target)

    async def is_for_admin(self, caller: Caller, note_id: str) -> bool:
        async with self._database.connection() as connection:
            return await card_store.is_for_admin(connection, await existing_note(connection, caller, note_id))

    async def _entry(self, caller: Caller, note: StoredNote) -> InReview:
        async with self._database.connection() as connection:
            note, target = await _as_proposed(connection, caller, note)
        return InReview(note=note, beside=target or await self._push.nearest_card(caller, note))

    async def decide(self, caller: Caller, note_id: str, decision: Decision) -> Decided:
        caller.must_be_person("review a card", REVIEW)
        async with writing_notes(self._database, caller) as writer:
            note = await writer.locked_note(note_id)
            text = await _Sitting(writer, note).decide(decision)
            return Decided(note=await existing_note(writer.connection, writer.caller, note_id), text=text)

    async def vote(self, caller: Caller, note_id: str, vote: Vote) -> Votes:
        caller.must_be_person("mark a card helpful or not", "`cully cards vote`")
        async with writing_notes(self._database, caller) as writer:
            card = await writer.locked_note(note_id)
            if card.type not in CARD_TYPES:
                raise InvalidInput(f"{card.id} is {a_note_of(card.type)}, not a card.", "Name a card.")
            return Votes(**await card_store.vote(writer.connection, writer.caller, card, vote.helpful))

    async def keep_retiring(self) -> None:
        async def retire_unreviewed() -> bool:
            async with server_writing(self._database) as connection:
                await card_store.end_reviews(connection, (await team_settings.read(connection)).review_days)
            return False

        await keep_working(retire_unreviewed, asyncio.Event(), 3_600)


async def _as_proposed(
    connection: Connection, caller: Caller, note: StoredNote
) -> tuple[StoredNote, StoredNote | None]:
    """What a verdict would decide on now, and the card that it is about."""
    target = await notes.by_id(connection, caller, note.target) if note.target else None
    if not note.in_review_since:
        return note, target
    if note.proposes in ("replace", "conflict"):
        standing = target and (await notes.latest_successor(connection, caller, target) or target)
        if standing and standing.status == "active" and standing.project_id in (note.project_id, projects.GLOBAL_ID):
            return note, standing
        return note.changed(proposes=None, target=None), None
    if target and note.proposes == "edit":
        note = note.changed(**await _proposed_content(connection, caller, note, target))
    return note, target


async def _proposed_content(
    connection: Connection, caller: Caller, edit: StoredNote, card: StoredNote
) -> dict[str, Any]:
    """The card as it is now, with what the edit changed. The rest of the edit's copy may be out of date."""
    history = await notes.revisions(connection, caller, card)
    copied = next((past.note for past in reversed(history) if past.changed_at <= edit.created_at), {})
    wanted = edit.model_dump(mode="json", include=set(CONTENT_FIELDS))
    untouched = {name for name in CONTENT_FIELDS if name in copied and copied[name] == wanted[name]}
    return {name: getattr(card if name in untouched else edit, name) for name in CONTENT_FIELDS}


class _Sitting:
    """One verdict on one note. It remembers each field that it changes, for an undo."""

    def __init__(self, writer: Writer, note: StoredNote) -> None:
        self._connection, self._caller, self._writer, self._note = writer.connection, writer.caller, writer, note
        self._undo: list[dict[str, Any]] = []

    async def decide(self, decision: Decision) -> str:
        note, cleaned = self._note, clean(decision)
        edits = {name: value for name, value in cleaned.values.items() if name in EDITED}
        if edits and decision.verdict not in ("approve", "replace"):
            raise InvalidInput(f"`{decision.verdict}` takes no edit.", "Edit with `approve` or `replace`.")
        if decision.revision not in (None, note.revision):
            raise Conflict(f"{note.id} has changed since you read it.", "Read it again, then decide.")
        if decision.verdict == "undo":
            return await self._take_back()
        if not note.in_review_since:
            raise Conflict(f"{note.id} is {note.status}, and not in review.", "Someone may have decided it just now.")
        withdraws = decision.verdict == "reject" and note.author_id == self._caller.member_id
        if not (self._caller.moderates or withdraws) and await card_store.is_for_admin(self._connection, note):
            raise team_wide.refusal(note)
        if decision.verdict in ("reject", "keep"):
            text = await (self._reject() if decision.verdict == "reject" else self._keep())
        elif note.proposes in CHANGES:
            if decision.verdict == "fold" or decision.target not in (None, note.target):
                raise InvalidInput(f"{note.id} is a change to {note.target}.", "Approve or reject it.")
            text = await self._apply(await self._target(None), edits)
        elif decision.verdict == "fold":
            text = await self._fold(await self._target(decision.target))
        elif decision.verdict == "replace":
            text = await self._approve(edits, await self._target(decision.target))
        else:
            text = await self._approve(edits, await self._replaced(decision.target))
        await card_store.keep_undo(self._connection, note, self._undo)
        return " ".join([text, *cleaned.notices, *self._writer.notices])

    async def _replaced(self, given: str | None) -> StoredNote | None:
        """An approval replaces no card but the one that its writer named. Once that is gone, it is a new card."""
        if self._note.proposes != "replace":
            return None
        if not await self._has_its_target():
            self._writer.notices.append("The card that it was to replace is no longer in force, so it is a new card.")
            return None
        if given not in (None, self._note.target):
            raise InvalidInput(
                f"{self._note.id} is a replacement of {self._note.target}.",
                f"Use `replace` to put it in {given}'s place.",
            )
        return await self._target(None)

    async def _has_its_target(self) -> bool:
        return (await _as_proposed(self._connection, self._caller, self._note))[1] is not None

    async def _approve(self, edits: dict[str, Any], older: StoredNote | None) -> str:
        if older:
            await succession.check_supersession(self._writer, self._note, older)
            status = "active" if older.status == "active" and self._note.changed(**edits).starts_later else "superseded"
            await self._set(older, status=status, superseded_by=self._note.id)
        fields = self._approved(self._note, edits) | SETTLED | {"status": "active", "reason": None}
        card = self._note.changed(**fields)
        wanted = card.changed(pinned=True) if older and older.pinned and card.is_guidance else card
        # The briefs that had the older card get this one, once an admin agrees.
        allowed, asked = team_wide.held(self._caller, self._note, wanted)
        await self._set(self._note, **fields | {"pinned": allowed.pinned})
        await proposing.propose(self._writer, asked, allowed, wanted)
        return f"Approved {self._note.id}" + (f" in place of {older.id}." if older else ".")

    async def _apply(self, card: StoredNote, edits: dict[str, Any]) -> str:
        note = self._note
        if note.proposes == "edit":
            content = await _proposed_content(self._connection, self._caller, note, card)
            await self._set(card, **self._approved(card, content | edits))
        elif note.proposes in WIDENINGS:
            await self._widen(card, edits)
        elif edits:
            raise InvalidInput(f"{note.id} asks to {note.proposes} {card.id}.", "Approve it without an edit.")
        else:
            await self._set(card, status="retired" if note.proposes == "retire" else "retracted", reason=note.reason)
            if note.proposes == "retract":
                for was, now in await succession.bring_back(self._writer, card):
                    self._remember(was, now, {"status", "superseded_by", "approved_by", "pinned", "in_review_since"})
        await self._set(self._note, in_review_since=None, status="retired", reason=f"Applied to {card.id}.")
        return _APPLIED[str(note.proposes)].format(card.id)

    async def _widen(self, card: StoredNote, edits: dict[str, Any]) -> None:
        if not card.is_guidance:
            raise Conflict(f"{card.id} is no longer an approved card.", "Reject this request.")
        changes: dict[str, Any] = {"pinned": True}
        if self._note.proposes == "global":
            changes = {"project_id": projects.GLOBAL_ID, "project": GLOBAL}
            await self._writer.lock(projects.Project(projects.GLOBAL_ID, GLOBAL))
            await editing.prepare_move(self._writer, card, card.changed(**changes))
        await self._set(card, **changes | self._approved(card, edits))
        self._note = await existing_note(self._connection, self._caller, self._note.id)

    async def _fold(self, card: StoredNote) -> str:
        self._must_be_free_to_retire()
        if card.type not in (*CARD_TYPES, self._note.type):
            raise InvalidInput(f"`target`: {card.id} is {a_note_of(card.type)}, not a card.", "Name a card in force.")
        if card.project_id not in (self._note.project_id, projects.GLOBAL_ID) or (
            card.visibility == "private" != self._note.visibility
        ):
            raise InvalidInput(
                f"`target`: {card.id} does not reach everyone whom {self._note.id} is for.",
                "Name a card of its project or of `global` that they can see, or approve this one.",
            )
        await self._set(self._note, in_review_since=None, status="retired", reason=f"Folded into {card.id}.")
        await card_store.add_sightings(self._connection, card, self._note.sightings)
        self._undo.append({"id": card.id, "sightings": self._note.sightings})
        return f"Folded {self._note.id} into {card.id}."

    async def _reject(self) -> str:
        note = self._note
        if note.status == "active" and note.proposes == "replace" and await self._has_its_target():
            return f"{note.target} stays in force. {await self._keep()}"
        self._must_be_free_to_retire()
        await self._set(note, in_review_since=None, status="retired", reason=f"Rejected by {self._caller.name}.")
        return f"Rejected {note.id}."

    async def _keep(self) -> str:
        if self._note.status == "candidate":
            raise InvalidInput(f"{self._note.id} is a candidate.", "Approve or reject it.")
        await self._set(self._note, **SETTLED)
        return f"Kept {self._note.id} as it is."

    async def _take_back(self) -> str:
        steps = await card_store.take_undo(self._connection, self._note)
        if not steps:
            raise Conflict(f"There is no verdict on {self._note.id} to undo.", "Change it with `cully update`.")
        for step in reversed(steps):
            note = await existing_note(self._connection, self._caller, step["id"])
            if "sightings" in step:
                await card_store.add_sightings(self._connection, note, -step["sightings"])
                continue
            if note.revision != step["revision"]:
                raise Conflict(f"{note.id} has changed since that verdict.", "Change it with `cully update`.")
            before = Note.model_validate(note.model_dump() | step["fields"])
            fields = {name: getattr(before, name) for name in step["fields"]}
            if "project" in fields:
                fields["project_id"] = self._note.project_id
            await self._writer.revise(note, note.changed(**fields))
        return f"{self._note.id} is in review again."

    def _approved(self, note: StoredNote, edits: dict[str, Any]) -> dict[str, Any]:
        if edits.get("type", note.type) in CARD_TYPES:
            return edits | {"approved_by": self._caller.name}
        return edits | {"approved_by": None, "pinned": False, "paths": [], "triggers": []}

    def _must_be_free_to_retire(self) -> None:
        if self._note.status != "candidate" and not may_change(self._caller, self._note):
            raise Forbidden(
                f"{self._note.id} is active, so only its author or an admin can retire it.", "Keep it as it is instead."
            )

    async def _target(self, given: str | None) -> StoredNote:
        if not (target_id := given or self._note.target):
            raise InvalidInput("`target` is required.", "Name the card in force.")
        target = await notes.by_id(self._connection, self._caller, target_id)
        if target is None or target.id == self._note.id:
            raise NotFound(f"`target`: no other note {target_id} was found.", "Name another, or reject this one.")
        if target.status != "active":
            raise Conflict(f"{target.id} is {target.status} by now.", "Name another `target`, or reject this one.")
        return target

    async def _set(self, note: StoredNote, **fields: Any) -> None:
        self._remember(note, await self._writer.revise(note, note.changed(**fields)), set(fields))

    def _remember(self, was: StoredNote, now: StoredNote, names: set[str]) -> None:
        before = was.model_dump(mode="json", include=_UNDONE & names)
        self._undo.append({"id": was.id, "revision": now.revision, "fields": before})
