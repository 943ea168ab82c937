"""One note: reading it with its history, and the changes that take one press."""

import asyncio
from itertools import pairwise

from litestar import get, post
from litestar.params import FromPath
from pydantic import Field

from cully_server.base.errors import NotFound, ServiceError
from cully_server.base.inputs import Input
from cully_server.features.writing.writer import may_change
from cully_server.notes.card_models import Vote
from cully_server.notes.inputs import NoteChanges, NoteRef, RevisionRef
from cully_server.notes.models import Note, Revision
from cully_server.notes.queries import RevisionQuery
from cully_server.web.console import differences
from cully_server.web.console.visit import CORRECTABLE, Look, Looking, Page

_CHANGES_ON_A_PAGE = 5
_SAID = {
    ("status", "active"): "It is active again.",
    ("status", "resolved"): "Resolved.",
    ("status", "retired"): "Retired. Agents no longer get it, and it can be restored.",
    ("status", "retracted"): "Retracted.",
    ("pinned", "true"): "Pinned. It joins every brief.",
    ("pinned", "false"): "Unpinned.",
    ("visibility", "team"): "Shared with the team.",
    ("visibility", "private"): "Only you can see it now.",
}


class _HistoryPlace(Input):
    upto: int | None = Field(None, ge=1)


@get("/notes/{id:str}")
async def show_note(look: Looking, id: FromPath[str]) -> Page:
    return await _show(look, NoteRef(id=id).id)


@post("/notes/{id:str}/state")
async def change_state(look: Looking, id: FromPath[str]) -> Page:
    note_id = NoteRef(id=id).id
    try:
        saved = await look.services.notes.update(look.caller, note_id, look.sent(NoteChanges))
    except CORRECTABLE as error:
        return await _show(look, note_id, error)
    said = [_SAID[pair] for pair in look.form.items() if pair in _SAID]
    return look.done(" ".join([*said, *saved.notices]), f"/notes/{note_id}")


@post("/notes/{id:str}/vote")
async def vote(look: Looking, id: FromPath[str]) -> Page:
    note_id = NoteRef(id=id).id
    votes = await look.services.review.vote(look.caller, note_id, look.sent(Vote))
    return look.done(f"Noted: {votes.helpful} find it helpful, and {votes.unhelpful} do not.", f"/notes/{note_id}")


@post("/notes/{id:str}/erase")
async def erase(look: Looking, id: FromPath[str]) -> Page:
    note_id = NoteRef(id=id).id
    staying = ", ".join((await look.services.notes.erase(look.caller, note_id)).drawn_from_it)
    rest = f" These were drawn from it, and may hold the same text: {staying}." if staying else ""
    return look.done(f"Erased {note_id}, with its revisions.{rest}", "/knowledge")


@post("/notes/{id:str}/revisions/{revision:str}/erase")
async def erase_revision(look: Looking, id: FromPath[str], revision: FromPath[str]) -> Page:
    asked = RevisionRef.model_validate({"id": id, "revision": revision})
    erased = await look.services.notes.erase_revision(look.caller, asked)
    return look.done(" ".join([f"Erased revision {erased.revision}.", *erased.notices]), f"/notes/{erased.id}")


async def _show(look: Look, note_id: str, error: ServiceError | None = None) -> Page:
    notes, caller = look.services.notes, look.caller
    note, successor = await notes.get_with_successor(caller, note_id)
    upto = min(look.asked(_HistoryPlace).upto or note.revision, note.revision)
    history = await notes.revisions(caller, note_id, RevisionQuery(cursor=upto, limit=_CHANGES_ON_A_PAGE + 1))
    shown = history.revisions
    owns = may_change(caller, note)
    return await look.page(
        *("note.html", error),
        note=note,
        successor=successor,
        linked={name: await _linked(look, getattr(note, name)) for name in ("supersedes", "conversation", "target")},
        items=await notes.items_of(caller, note_id) if note.type == "conversation" else [],
        changes=await asyncio.to_thread(_changes, shown),
        first=shown[0] if shown else None,
        has_older=history.next_cursor is not None,
        owns=owns and caller.writes,
        is_author=note.author_id == caller.member_id,
        reach=await notes.reach(caller, note_id) if owns else None,
    )


async def _linked(look: Look, note_id: str | None) -> Note | None:
    try:
        return await look.services.notes.get(look.caller, note_id) if note_id else None
    except NotFound:
        return None


def _changes(revisions: list[Revision]) -> list[tuple[Revision, list[differences.Difference]]]:
    return [(new, _between(old, new)) for old, new in pairwise(revisions)][::-1]


def _between(old: Revision, new: Revision) -> list[differences.Difference]:
    """An erased revision's blanks are not what the note said then."""
    erased = [each.note for each in (old, new) if each.erased]
    known = [name for name in new.note if all(name != "summary" and note.get(name) for note in erased)]
    return differences.between(old.note, new.note, known)


ROUTES = [show_note, change_state, vote, erase, erase_revision]
