"""Saving a note: it is new, unless its key or its text shows that it is here already."""

from typing import Any

from cully.shared.cards import CARD_TYPES
from cully.shared.evidence import summary_digest
from cully.shared.file_keys import AT_FILE_TYPES
from cully_server.activity import session_store as sessions
from cully_server.features.writing import editing, folding, proposing, repeats, succession
from cully_server.features.writing.writer import Writer, may_change, new_note_id
from cully_server.identity import projects
from cully_server.notes import approval, evidence, life_cycle, store, team_wide
from cully_server.notes import card_store as cards
from cully_server.notes.cleaning import clean
from cully_server.notes.header import counted
from cully_server.notes.models import (
    CONTENT_FIELDS,
    KEPT_UNLESS_GIVEN,
    SESSION_FIELDS,
    Outcome,
    StoredNote,
)


async def credited(writer: Writer, project: projects.Project, values: dict[str, Any]) -> dict[str, Any]:
    """With what the hooks reported of the caller's own session. Another member's gives nothing."""
    seen = None
    if ref := values.get("session_ref"):
        seen = await sessions.take_evidence(writer.connection, writer.caller, ref, summary_digest(values["summary"]))
        values = values | await sessions.credit(writer.connection, writer.caller, ref, project.name)
    if checkout := values.get("checkout"):
        values = values | clean(checkout).values
    if values.get("type", "work") not in ("work", *AT_FILE_TYPES):
        values = values | {"work": None}
    checks = evidence.labelled(values.get("checks", []), seen or [])
    return values | {"checks": checks} | ({"evidence": True} if seen is not None else {})


async def hand_over(writer: Writer, note: StoredNote) -> None:
    """A handoff takes the place of the unfinished work that it covers."""
    if note.type == "work" and note.status == "active":
        await sessions.cover(writer.connection, note)


async def save(writer: Writer, draft: StoredNote, given: set[str]) -> tuple[StoredNote, Outcome]:
    """Save a new note, unless its key or its content shows that the author has it already.

    The caller holds the project's lock. `given` names the fields that are not defaults.
    """
    draft = life_cycle.arrived(draft)
    if folding.may_fold(draft):
        card, draft = await folding.fold(writer.connection, writer.caller, draft)
        if card:
            return await _sighted(writer, card, draft)
    elif draft.key is None:
        if twin := await repeats.repeated(writer.connection, writer.caller, draft, dated="date" in given):
            return await _said_again(writer, twin, draft, given)
    elif keyed := await store.by_key(writer.connection, writer.caller, draft):
        return await overwrite(writer, keyed, draft, given)
    return await add(writer, draft), "created"


async def overwrite(
    writer: Writer, keyed: StoredNote, draft: StoredNote, given: set[str]
) -> tuple[StoredNote, Outcome]:
    names = (*CONTENT_FIELDS, "done", *given.intersection(KEPT_UNLESS_GIVEN))
    return await editing.change(writer, keyed, {name: getattr(draft, name) for name in names})


async def add(writer: Writer, draft: StoredNote) -> StoredNote:
    note = None
    while note is None:
        note = await create(writer, draft.changed(id=new_note_id()))
    if folding.may_fold(draft):
        await folding.sight(writer.connection, note, draft)
    return note


def stands_alone(draft: StoredNote) -> bool:
    """Whether adding it only inserts it as it is `admitted`, and touches no other note."""
    return not (draft.supersedes or draft.type in CARD_TYPES or folding.may_fold(draft))


async def admitted(writer: Writer, draft: StoredNote, *, vouched: bool = True) -> StoredNote:
    return approval.admitted(writer.caller, await life_cycle.timed(writer.connection, draft), vouched=vouched)


async def create(writer: Writer, draft: StoredNote, *, vouched: bool = True) -> StoredNote | None:
    """None when the note's id is taken."""
    wanted = await admitted(writer, draft, vouched=vouched)
    draft, asked = team_wide.held(writer.caller, None, wanted)
    if asked and await succession.replaces_a_pinned_card(writer, draft):
        # The briefs keep the old text until they may have the new.
        draft, asked = team_wide.as_candidate(wanted), []
    if draft.supersedes:
        draft = await succession.held_back(writer, draft)
    note = await writer.insert(draft)
    if note and note.supersedes:
        await succession.supersede(writer, note, note.supersedes)
    if note:
        await proposing.propose(writer, asked, note, wanted)
    return note


async def _said_again(
    writer: Writer, twin: StoredNote, draft: StoredNote, given: set[str]
) -> tuple[StoredNote, Outcome]:
    if twin.status != "active":
        return twin, "unchanged"
    is_news = await repeats.is_news_again(writer.connection, writer.caller, twin, draft)
    later = ("date", "valid_until", *SESSION_FIELDS) if is_news else ()
    relabelled = ("checks",) if later or "evidence" in given else ()
    names = ("supersedes", *later, *relabelled, *(given & {"valid_until"}))
    return await editing.change(writer, twin, {name: getattr(draft, name) for name in names})


async def _sighted(writer: Writer, card: StoredNote, draft: StoredNote) -> tuple[StoredNote, Outcome]:
    if await folding.sight(writer.connection, card, draft):
        card = await cards.add_sightings(writer.connection, card, 1)
        writer.notices.append(f"That card says the same, and now has {counted(card.sightings, 'sighting')}.")
    known = card
    card = await _vouched_for(writer, card, draft)
    # An agent's words for a card in force differ each time, and each would be one more request in review.
    is_free = folding.vouches(writer.caller, draft) or not (card.approved_by or draft.written_by)
    added: dict[str, Any] = {}
    if is_free and may_change(writer.caller, card) and card.status != "retired" and folding.additions(card, draft):
        card = await writer.locked_note(card.id)  # it may be in `global`, whose lock a save does not hold
        added = folding.additions(card, draft)
    left_out = [name for name in folding.lacking(card, draft) if name not in added]
    if added:
        card, outcome = await editing.change(writer, card, added)
        if outcome == "updated":
            writer.notices.append(f"Added to its {', '.join(added)}.")
    if "task" in left_out:
        writer.notices.append(f"Its `task` stays as it is; update {card.id} to change when it applies.")
    # A model's claim names where it was seen each time.
    if others := [f"`{name}`" for name in left_out if name != "task" and not draft.written_by]:
        writer.notices.append(f"What you gave as {', '.join(others)} was not saved; update {card.id} to change that.")
    return card, "unchanged" if card == known else "updated"


async def _vouched_for(writer: Writer, card: StoredNote, draft: StoredNote) -> StoredNote:
    """A person who states what a candidate says has approved it."""
    meant = approval.admitted(writer.caller, draft)
    wanted = {"status": "active", "approved_by": meant.approved_by, "pinned": meant.pinned or card.pinned}
    if meant.approved_by and (not card.approved_by or meant.pinned > card.pinned) and card.proposes != "replace":
        await writer.lock(projects.Project(card.project_id, card.project))
        settled = {} if card.proposes == "conflict" else approval.SETTLED
        return await proposing.revise(writer, card, card.changed(**wanted, **settled))
    return card
