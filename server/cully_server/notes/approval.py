"""Only a person makes guidance. Every new or changed note passes through these rules, however it arrives."""

from datetime import UTC, datetime
from typing import Any

from cully.shared.cards import CARD_TYPES
from cully.shared.type_names import a_note_of
from cully_server.base.errors import Conflict, Forbidden, InvalidInput
from cully_server.identity.access import Caller
from cully_server.notes import team_wide
from cully_server.notes.models import CONTENT_FIELDS, Proposal, StoredNote

UNAPPROVED: dict[str, Any] = {"approved_by": None, "pinned": False}
SETTLED: dict[str, Any] = {"in_review_since": None, "proposes": None, "target": None}
WIDENINGS: tuple[Proposal, ...] = ("pin", "global")
# A candidate with one of these is only a copy of its target, and never a card itself.
CHANGES: tuple[Proposal, ...] = ("edit", "retire", "retract", *WIDENINGS)
REVIEW = "`cully review`"


def admitted(caller: Caller, note: StoredNote, *, vouched: bool = True) -> StoredNote:
    """A new note as it is stored. Unless `vouched`, a person's lesson stays data, as it was in its export."""
    if vouched:
        note = _held_if_a_models(note)
    if note.type in CARD_TYPES and caller.token_kind == "person":
        if note.approved_by or (note.status == "active" and (vouched or _must_wait(note))):
            note = note.changed(approved_by=caller.name)
    else:
        if note.pinned:
            caller.must_be_person("pin a card", "`cully update ID --pin`")
        note = note.changed(approved_by=None)
        if note.type in CARD_TYPES and note.status == "active":
            note = in_review(note)
    return _checked(in_review(note) if note.status == "candidate" else note, pin_may_wait=not vouched)


def after_change(caller: Caller, old: StoredNote, new: StoredNote) -> StoredNote:
    """A changed note as it is stored. An agent's change to a card in force never comes here: see `proposals`."""
    is_person, revived = caller.token_kind == "person", new.status == "active" != old.status
    if new.pinned != old.pinned:
        caller.must_be_person("pin a card", f"`cully update {old.id} --pin`")
    if old.status == "candidate" and revived:
        caller.must_be_person("approve a candidate", REVIEW)
        if old.proposes:
            raise Conflict(f"{old.id} is about {old.target or 'another card'}.", f"Decide it with {REVIEW}.")
        new = new.changed(**SETTLED, approved_by=caller.name)
    elif not is_person and old.approved_by:
        new = new.changed(**UNAPPROVED)
    if revived and not is_person and old.status in ("retired", "retracted"):
        new = _held_if_a_models(new)
    if new.type not in CARD_TYPES:
        new = new.changed(approved_by=None, pinned=new.pinned and not old.pinned)
    elif is_person and new.type != old.type and new.status == "active":
        new = new.changed(approved_by=caller.name)
    if new.status not in ("active", "candidate"):
        return _checked(new.changed(in_review_since=None), pin_may_wait=old.pinned)
    newly_a_card = new.type in CARD_TYPES and (revived or old.type not in CARD_TYPES)
    if not new.approved_by and (_must_wait(new) or newly_a_card or new.status == "candidate"):
        new = in_review(new)
    return _checked(new, pin_may_wait=old.pinned)


def proposals(caller: Caller, old: StoredNote, new: StoredNote) -> list[Proposal] | None:
    """What an agent's change to a card in force asks a person for. None when the change needs nobody."""
    if caller.token_kind == "person" or not old.is_guidance:
        return None
    for name in ("project_id", "visibility", "supersedes", "superseded_by", "pinned"):
        if getattr(old, name) != getattr(new, name):
            raise Forbidden(
                f"An agent cannot change `{name.removesuffix('_id')}` of an approved card.",
                "A person can, with `cully update`.",
            )
    asked: list[Proposal] = ["edit"] if any(getattr(old, n) != getattr(new, n) for n in CONTENT_FIELDS) else []
    if new.status != "active":
        asked.append("retract" if new.status == "retracted" else "retire")
    return asked


def in_review(note: StoredNote) -> StoredNote:
    status = "candidate" if _must_wait(note) and not note.approved_by else note.status
    return note.changed(status=status, in_review_since=note.in_review_since or datetime.now(UTC))


def notice(note: StoredNote) -> list[str]:
    """What the note's writer should hear of its review."""
    if not note.in_review_since:
        return []
    who = "an admin" if team_wide.is_meant_for_all(note) else "a person"
    if note.proposes == "replace":
        return [f"{note.target} stays in force until {who} approves this replacement, with {REVIEW}."]
    if note.proposes == "conflict":
        return [f"It is worded like {note.target} but may mean something else, so {REVIEW} shows them side by side."]
    if note.status == "candidate":
        return [f"It is a candidate until {who} approves it, with {REVIEW}."]
    return [f"It is searchable now, and becomes guidance if {who} approves it, with {REVIEW}."]


def _held_if_a_models(note: StoredNote) -> StoredNote:
    """Whoever's token saves it, what a model wrote is a candidate or a private note."""
    reaches_others = note.visibility == "team" or note.type in CARD_TYPES
    if note.written_by and note.status == "active" and reaches_others:
        return note.changed(status="candidate", approved_by=None)
    return note


def _must_wait(note: StoredNote) -> bool:
    return (note.type in CARD_TYPES and note.type != "lesson") or note.proposes in CHANGES


def _checked(note: StoredNote, *, pin_may_wait: bool) -> StoredNote:
    for name in ("paths", "triggers"):
        if getattr(note, name) and note.type not in CARD_TYPES:
            problem = f"`{name}` is for cards, and this is {a_note_of(note.type)}."
            raise InvalidInput(problem, "Leave it out, or set `type`.")
    if note.pinned and not note.approved_by and not (pin_may_wait and note.status != "active"):
        raise InvalidInput("Only an approved card can be pinned.", f"Give it a card's type, or approve it: {REVIEW}.")
    return note
