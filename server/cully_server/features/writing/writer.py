"""A note's life: the rules for saving, changing, superseding and erasing it, inside one transaction."""

import secrets
import string
from datetime import UTC, datetime
from typing import Any

from cully.shared.evidence import summary_digest
from cully.shared.limits import REASON_CHARS
from cully.shared.text import shorten
from cully_server.activity import delivery_store
from cully_server.activity import session_store as sessions
from cully_server.base.errors import Conflict, Forbidden, InvalidInput, NotFound
from cully_server.base.pool import Connection
from cully_server.features.writing import folding, repeats, revision_store, revisions
from cully_server.features.writing.call_ids import Call
from cully_server.features.writing.revision_store import drop_drafts_citing
from cully_server.identity import audit, projects
from cully_server.identity.access import Caller
from cully_server.identity.writing import must_still_reach
from cully_server.notes import approval, evidence, life_cycle, store
from cully_server.notes import card_store as cards
from cully_server.notes.header import counted, validity
from cully_server.notes.models import (
    CONTENT_FIELDS,
    KEPT_UNLESS_GIVEN,
    SEARCHABLE,
    SESSION_FIELDS,
    Outcome,
    Proposal,
    StoredNote,
    usual_kind,
)
from cully_server.search.indexes import Indexes

_INDEXED = (*CONTENT_FIELDS, "branch", "commit", "files", "date", "project_id", "visibility")


def new_note_id() -> str:
    return "n_" + "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(12))


async def existing_note(connection: Connection, caller: Caller, note_id: str) -> StoredNote:
    note = await store.by_id(connection, caller, note_id)
    if note is None:
        raise NotFound(f"Note {note_id} was not found.", "Take the id from a search or a list.")
    return note


def as_reason(note: StoredNote) -> str:
    """For an item that this note resolves."""
    return shorten(f"{note.id}: {note.summary}", REASON_CHARS)


def may_change(caller: Caller, note: StoredNote) -> bool:
    return note.author_id == caller.member_id or caller.moderates


def must_own(caller: Caller, note: StoredNote, action: str) -> None:
    if not may_change(caller, note):
        hint = f"Save a new note with `supersedes` set to {note.id} instead."
        if action != "change":
            hint = "Ask one of them to do it."  # a superseded note stays readable
        raise Forbidden(f"Only its author or an admin can {action} {note.id}.", hint)


class Writer:
    def __init__(self, connection: Connection, caller: Caller, indexes: Indexes) -> None:
        caller.must_write()
        self._connection = connection
        self._caller = caller
        self._indexes = indexes
        self.notices: list[str] = []

    @property
    def caller(self) -> Caller:
        return self._caller

    def call(self, call_id: str | None, subject: object) -> Call:
        return Call(self._connection, self._caller, call_id, subject)

    async def project(self, name: str, *, exact: bool = False) -> projects.Project:
        project, new = await projects.find_or_make(self._connection, self._caller, name, exact=exact)
        if new:
            self.notices.append(f"{project.name} is a new project.")
        return project

    async def lock(self, *written: projects.Project) -> None:
        await self._lock(*(project.id for project in written))

    async def _lock(self, *project_ids: int) -> None:
        """Restricting a project takes its lock too, and may have had it just before."""
        await projects.lock(self._connection, *project_ids)
        await must_still_reach(self._connection, self._caller, project_ids)

    async def credited(self, project: projects.Project, values: dict[str, Any]) -> dict[str, Any]:
        """With what the hooks reported of the caller's own session. Another member's gives nothing."""
        seen = None
        if ref := values.get("session_ref"):
            seen = await sessions.take_evidence(self._connection, self._caller, ref, summary_digest(values["summary"]))
            values = values | await sessions.credit(self._connection, self._caller, ref, project.name)
        checks = evidence.labelled(values.get("checks", []), seen or [])
        return values | {"checks": checks} | ({"evidence": True} if seen is not None else {})

    async def hand_over(self, note: StoredNote) -> None:
        """A handoff takes the place of the unfinished work that it covers."""
        if note.type == "work" and note.status == "active":
            await sessions.cover(self._connection, note)

    def draft(self, project: projects.Project, values: dict[str, Any]) -> StoredNote:
        now = datetime.now(UTC)
        defaults: dict[str, Any] = {"id": new_note_id(), "type": "work", "visibility": "team", "status": "active"}
        defaults["kind"] = usual_kind(values.get("type", "work"))
        defaults |= {"author": self._caller.name, "agent": self._caller.agent}
        times = {"date": now, "created_at": now, "updated_at": now, "revision": 1}
        owner = {"project": project.name, "project_id": project.id, "author_id": self._caller.member_id}
        return StoredNote(**(defaults | times | values | owner))

    async def save(self, draft: StoredNote, given: set[str]) -> tuple[StoredNote, Outcome]:
        """Save a new note, unless its key or its content shows that the author has it already.

        The caller holds the project's lock. `given` names the fields that are not defaults.
        """
        draft = life_cycle.arrived(draft)
        if folding.may_fold(draft):
            card, draft = await folding.fold(self._connection, self._caller, draft)
            if card:
                return await self._sighted(card, draft)
        elif draft.key is None:
            if twin := await repeats.repeated(self._connection, self._caller, draft, dated="date" in given):
                return await self._said_again(twin, draft, given)
        elif keyed := await store.by_key(self._connection, self._caller, draft):
            return await self.overwrite(keyed, draft, given)
        return await self.add(draft), "created"

    async def overwrite(self, keyed: StoredNote, draft: StoredNote, given: set[str]) -> tuple[StoredNote, Outcome]:
        names = (*CONTENT_FIELDS, *given.intersection(KEPT_UNLESS_GIVEN))
        return await self.change(keyed, {name: getattr(draft, name) for name in names})

    async def _said_again(self, twin: StoredNote, draft: StoredNote, given: set[str]) -> tuple[StoredNote, Outcome]:
        if twin.status != "active":
            return twin, "unchanged"
        is_news = await repeats.is_news_again(self._connection, self._caller, twin, draft)
        later = ("date", "valid_until", *SESSION_FIELDS) if is_news else ()
        relabelled = ("checks",) if later or "evidence" in given else ()
        names = ("supersedes", *later, *relabelled, *(given & {"valid_until"}))
        return await self.change(twin, {name: getattr(draft, name) for name in names})

    async def add(self, draft: StoredNote) -> StoredNote:
        note = None
        while note is None:
            note = await self.create(draft.changed(id=new_note_id()))
        if folding.may_fold(draft):
            await folding.sight(self._connection, note, draft)
        return note

    async def create(self, draft: StoredNote, *, vouched: bool = True) -> StoredNote | None:
        """None when the note's id is taken."""
        draft = await life_cycle.timed(self._connection, draft)
        draft = await self._holding_back(approval.admitted(self._caller, draft, vouched=vouched))
        seq = await store.insert(self._connection, draft)
        if seq is None:
            return None
        note = draft.changed(seq=seq)
        if note.supersedes:
            await self._supersede(note, note.supersedes)
        if note.status in SEARCHABLE:
            await self._indexes.add(self._connection, note)
        return note

    async def locked_note(self, note_id: str, *other_projects: int) -> StoredNote:
        note = await existing_note(self._connection, self._caller, note_id)
        while True:
            await self._lock(note.project_id, *other_projects)
            seen, note = note, await existing_note(self._connection, self._caller, note_id)
            if note.project_id == seen.project_id:
                return note

    async def change(self, old: StoredNote, changes: dict[str, Any]) -> tuple[StoredNote, Outcome]:
        if set(changes) != {"pinned"} and not life_cycle.is_resolving(old, changes):
            must_own(self._caller, old, "change")
        if changes.get("status", old.status) != old.status:
            changes = {"reason": None} | changes
        new = await life_cycle.timed(self._connection, old.changed(**changes), old)
        if new.status == "active" != old.status:
            new = new.changed(superseded_by=None)
        if new == old:
            return old, "unchanged"
        await self._check_change(old, new)
        if (asked := approval.proposals(self._caller, old, new)) is not None:
            for kind in asked:
                await self._propose(kind, old, new)
            return old, "unchanged"
        new = approval.after_change(self._caller, old, new)
        if new.supersedes != old.supersedes:
            new = await self._holding_back(new)
        if (new.project_id, new.visibility) != (old.project_id, old.visibility):
            await cards.drop_copies(self._connection, old)
        withdrawn = (
            new.status == "retracted"
            or new.project_id != old.project_id
            or new.private_to not in (None, old.private_to)
        )
        if withdrawn and (dropped := await drop_drafts_citing(self._connection, old)):
            self.notices.append(f"Deleted {counted(dropped, 'candidate')} that a model had drawn from it.")
        if new.project_id != old.project_id:
            if new.visibility == "team" and await projects.is_restricted(self._connection, old.project_id):
                self._caller.must_be_person("move a note out of a restricted project", "`cully update --project`")
                self.notices.append(f"{old.project} is restricted; whoever can read {new.project} can now read this.")
            await store.release_hidden_predecessors(self._connection, old)
        new = await self.revise(old, new)
        if new.supersedes != old.supersedes:
            if old.supersedes:
                await self._relink(old.supersedes, None)
            if new.supersedes:
                await self._supersede(new, new.supersedes)
        elif new.supersedes and new.starts_later != old.starts_later and new.status in SEARCHABLE:
            await self._relink(new.supersedes, new.id)
        if new.status == "retracted" != old.status:
            reached = (await delivery_store.reach(self._connection, new)).sessions
            told = "; each that is still running is told at its next prompt" if reached else ""
            self.notices.append(f"It had reached {counted(reached, 'session')}{told}.")
        self.notices += await revisions.edit_notices(self._connection, self._caller, old, new)
        return new, "updated"

    async def restoring(self, note: StoredNote, revision: int, given: dict[str, Any]) -> dict[str, Any]:
        must_own(self._caller, note, "change")
        return await revisions.restoring(self._connection, self._caller, note, revision, given)

    async def erase(self, note: StoredNote) -> list[StoredNote]:
        """Gives the notes drawn from it that stay."""
        self._caller.must_be_person("erase a note, only retire it", "`cully delete`")
        must_own(self._caller, note, "erase")
        if note.supersedes:
            await self._relink(note.supersedes, note.superseded_by)
        await store.release_hidden_predecessors(self._connection, note)
        await cards.drop_copies(self._connection, note)
        await drop_drafts_citing(self._connection, note)
        await self._indexes.remove(self._connection, note)
        await revision_store.forget_verdicts(self._connection, note)
        await revision_store.unquote(self._connection, note)
        staying = await store.drawn_from(self._connection, self._caller, note)
        await delivery_store.keep_erased(self._connection, note)
        await store.delete(self._connection, note)
        await self._record("note.erased", note)
        return staying

    async def erase_revision(self, note: StoredNote, number: int) -> None:
        self._caller.must_be_person("erase a revision", f"`cully delete {note.id} --revision {number}`")
        must_own(self._caller, note, "erase a revision of")
        past = await revisions.earlier(self._connection, self._caller, note, number)
        if past.erased:
            return
        await revision_store.erase(self._connection, note, number)
        await revision_store.forget_verdicts(self._connection, note)
        await revision_store.unquote(self._connection, note, but=as_reason(note))
        if dropped := await drop_drafts_citing(self._connection, note):
            self.notices.append(f"Deleted {counted(dropped, 'candidate')} that a model had drawn from it.")
        self.notices += await revisions.still_readable(self._connection, self._caller, note, past.note)
        await self._record("note.revision_erased", note, f"revision {number}, ")

    async def _record(self, action: str, note: StoredNote, part: str = "") -> None:
        # Admins read the log, and must not learn even where a private note was.
        target = (
            (note.id, f"{part}by {note.author}, in {note.project}")
            if note.visibility == "team"
            else ("a private note",)
        )
        await audit.record(self._connection, self._caller.name, action, *target)

    async def _sighted(self, card: StoredNote, draft: StoredNote) -> tuple[StoredNote, Outcome]:
        if await folding.sight(self._connection, card, draft):
            card = await cards.add_sightings(self._connection, card, 1)
            self.notices.append(f"That card says the same, and now has {counted(card.sightings, 'sighting')}.")
        if draft.task and draft.task != card.task:
            self.notices.append(f"Its `task` stays as it is; update {card.id} to change when it applies.")
        # A person who states what a candidate says has approved it.
        meant = approval.admitted(self._caller, draft)
        wanted = {"status": "active", "approved_by": meant.approved_by, "pinned": meant.pinned or card.pinned}
        if meant.approved_by and (not card.approved_by or meant.pinned > card.pinned) and card.proposes != "replace":
            await self._lock(card.project_id)
            settled = {} if card.proposes == "conflict" else approval.SETTLED
            return await self.revise(card, card.changed(**wanted, **settled)), "updated"
        return card, "unchanged"

    async def _holding_back(self, note: StoredNote) -> StoredNote:
        """A candidate replaces nothing yet, and an agent replaces no card in force."""
        if not note.supersedes or (self._caller.token_kind == "person" and note.status != "candidate"):
            return note
        older = await self._older(note.supersedes)
        if note.status != "candidate" and not older.is_guidance:
            return note
        await self.check_supersession(note, older)
        return approval.in_review(note.changed(supersedes=None, proposes="replace", target=older.id))

    async def _propose(self, kind: Proposal, card: StoredNote, wanted: StoredNote) -> None:
        edits = {name: getattr(wanted, name) for name in CONTENT_FIELDS if getattr(wanted, name) != getattr(card, name)}
        values = edits if kind == "edit" else {"reason": wanted.reason}
        waiting = await cards.own_proposal(self._connection, self._caller, card, kind)
        if waiting and waiting.changed(**values) != waiting:
            await self.revise(waiting, waiting.changed(**values))
        while waiting is None:
            values = {name: getattr(card, name) for name in (*CONTENT_FIELDS, "visibility")} | values
            values |= {"status": "candidate", "proposes": kind, "target": card.id}
            waiting = await self.create(self.draft(projects.Project(card.project_id, card.project), values))
        self.notices.append(
            f"It is an approved card, and stays in force: the request to {kind} it waits for a person "
            f"as {waiting.id}, in {approval.REVIEW}."
        )

    async def _check_change(self, old: StoredNote, new: StoredNote) -> None:
        if new.status == "retracted" and not new.reason:
            raise InvalidInput("`reason` is required to retract a note.", "Say what was wrong in `reason`.")
        if new.visibility != old.visibility:
            if old.author_id != self._caller.member_id:
                raise Forbidden(f"Only its author can make {old.id} private.", "Retire or erase it instead.")
            if new.visibility == "team":
                self._caller.must_be_person("share a private note", f"`cully update {old.id} --visibility team`")
                if new.superseded_by:
                    self._check_link(await existing_note(self._connection, self._caller, new.superseded_by), new)
            elif new.supersedes:
                self._check_link(new, await existing_note(self._connection, self._caller, new.supersedes))
        if new.project_id != old.project_id:
            if new.supersedes or new.superseded_by:
                raise Conflict(f"{old.id} is linked to a note of {old.project}.", "Save a new note instead.")
            if new.key and await store.key_is_taken(self._connection, new):
                raise Conflict(f"{new.project} has a note with the same `key`.", "Update that note instead.")
        if new.supersedes and new.supersedes != old.supersedes and new.status != "active":
            raise Conflict(f"{old.id} is {new.status}, so it cannot replace a note.", "Restore it first.")

    def _check_link(self, successor: StoredNote, older: StoredNote) -> None:
        if older.id == successor.id:
            raise InvalidInput("`supersedes` names the note itself.", "Name the older note.")
        if older.project_id != successor.project_id:
            raise InvalidInput(f"`supersedes` names a note of {older.project}.", "Save the new note in that project.")
        if successor.visibility == "private" and older.visibility == "team":
            raise InvalidInput(
                "A private note cannot supersede a team note.",
                "Set `visibility` to team, or leave out `supersedes`.",
            )

    async def _older(self, note_id: str) -> StoredNote:
        older = await store.by_id(self._connection, self._caller, note_id)
        if older is None:
            raise InvalidInput(f"`supersedes`: note {note_id} was not found.", "Take the id from a search.")
        return older

    async def check_supersession(self, successor: StoredNote, older: StoredNote) -> None:
        self._check_link(successor, older)
        if older.status == "candidate":
            raise Conflict(f"`supersedes`: {older.id} is only a candidate.", "Edit it, or leave `supersedes` out.")
        latest = await store.latest_successor(self._connection, self._caller, older, coming=True)
        if latest and latest.status == "active" and older.superseded_by != successor.id:
            raise Conflict(
                f"`supersedes`: {older.id} was already replaced by {latest.id}.",
                f"Read {latest.id}, and supersede that one if it is out of date too.",
            )

    async def _supersede(self, successor: StoredNote, older_id: str) -> None:
        older = await self._older(older_id)
        await self.check_supersession(successor, older)
        if older.superseded_by != successor.id:
            await self._relink(older.id, successor.id)
            when = (
                f" from {successor.valid_from:%Y-%m-%d}; until then that note holds" if successor.starts_later else ""
            )
            self.notices.append(f"It supersedes {older.id}{when}.")
            if successor.expired:
                self.notices.append(
                    f"It is marked as {validity(successor)}, so neither note is recalled now. "
                    f"To keep {older.id} in force, clear `supersedes` and give that note a `valid_until`."
                )

    async def _relink(self, note_id: str, successor_id: str | None) -> None:
        old = await existing_note(self._connection, self._caller, note_id)
        successor = await store.by_id(self._connection, self._caller, successor_id) if successor_id else None
        holds = not successor_id or (successor is not None and successor.starts_later)
        if old.approved_by and holds and old.status != "active":
            self._caller.must_be_person("bring an approved card back into force", "`cully update`")
        status = ("active" if holds else "superseded") if old.status in ("active", "superseded") else old.status
        await self.revise(old, old.changed(superseded_by=successor_id, status=status, in_review_since=None))

    async def revise(self, old: StoredNote, new: StoredNote) -> StoredNote:
        """Stores the next revision. The caller has checked that it is allowed."""
        new = new.changed(revision=old.revision + 1, updated_at=datetime.now(UTC))
        await store.replace(self._connection, self._caller, old, new)
        was_indexed, is_indexed = old.status in SEARCHABLE, new.status in SEARCHABLE
        if was_indexed != is_indexed or any(getattr(old, name) != getattr(new, name) for name in _INDEXED):
            await self._indexes.remove(self._connection, old)
            if is_indexed:
                await self._indexes.add(self._connection, new)
        return new
