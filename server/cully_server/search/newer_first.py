"""A search never gives an outdated statement alone or first: a decision brings its rivals, and a handoff the later
word of its thread."""

import asyncio
from dataclasses import replace
from datetime import datetime

from cully.shared.limits import DEFAULT_PREVIEWS
from cully_server.notes import store
from cully_server.notes.models import Note, StoredNote
from cully_server.search.claims import subject
from cully_server.search.models import Found
from cully_server.search.query import Query
from cully_server.search.rivals import Rivals, are_close, is_decision_in_force
from cully_server.search.search import Search

_MOST_DECISIONS = 5
_ASKED_SHARE = 0.5


async def arrange(search: Search, limit: int) -> None:
    """Changes the search's answer. A note that was asked for by its id keeps its place."""
    answer = search.answer
    named = [each for each in answer.found if each.note.id in search.query.note_ids]
    before = [each for each in answer.found if each not in named]
    found = await _with_later_handoffs(search, before)
    pairs = [] if answer.weak else await _rivals_among(search, found)
    for note, rival in pairs:
        if rival.id not in _ids(named) and _may_move(found, note, rival) and await _fits(search, rival):
            found = _side_by_side(found, note, rival)
    shown = [*named, *found][:limit]
    notices = []
    for pair in pairs:
        older, newer = sorted(pair, key=_age)
        if {older.id, newer.id} & _ids(shown):
            notices.append(f"The decisions {newer.id} (newer) and {older.id} are both active, and may disagree.")
        for one, other in ((older, newer), (newer, older)):
            if _needs_quoting(shown, one, other):
                shown = [replace(each, rival=each.rival or other) if each.note.id == one.id else each for each in shown]
    answer.more = max(0, answer.more + len(answer.found) - len(shown))
    answer.found = shown
    answer.notices += dict.fromkeys(notices)


async def _rivals_among(search: Search, found: list[Found]) -> list[tuple[Note, StoredNote]]:
    rivals, by_meaning = Rivals(search.database, search.semantic), search.answer.mode != "text"
    decisions = [each.note for each in found if is_decision_in_force(each.note)][:_MOST_DECISIONS]
    each_ones = await asyncio.gather(
        *(rivals.disagreeing(search.scope.caller, note, by_meaning=by_meaning) for note in decisions)
    )
    return [(note, rival) for note, its in zip(decisions, each_ones, strict=True) for rival in its if rival.is_valid]


def _may_move(found: list[Found], note: Note, rival: Note) -> bool:
    """A rival may be none, so it takes a leading place only if it is the best match's, and in the same words."""
    leading = _ids(found[:DEFAULT_PREVIEWS])
    costs_no_place = len(found) < DEFAULT_PREVIEWS or (note.id in leading) == (rival.id in leading)
    return costs_no_place or (note.id == found[0].note.id and are_close(note.summary, rival.summary))


def _needs_quoting(shown: list[Found], note: Note, rival: Note) -> bool:
    """The reader meets an older rival somewhere, and a newer one first."""
    places = {each.note.id: place for place, each in enumerate(shown)}
    if rival.id not in places:
        return True
    return _age(rival) > _age(note) and places[rival.id] > places.get(note.id, len(shown))


def _side_by_side(found: list[Found], note: Note, rival: Note) -> list[Found]:
    """The newer goes just above the older. An older one comes up below the newer."""
    ids = [each.note.id for each in found]
    older, newer = sorted((note, rival), key=_age)
    by_id = {rival.id: Found(rival)} | dict(zip(ids, found, strict=True))
    if older.id in ids and newer.id not in ids[: ids.index(older.id)]:
        ids = [each for each in ids if each != newer.id]
        ids.insert(ids.index(older.id), newer.id)
    elif older.id not in ids:
        ids.insert(ids.index(newer.id) + 1, older.id)
    return [by_id[each] for each in ids]


async def _with_later_handoffs(search: Search, found: list[Found]) -> list[Found]:
    """A thread's handoffs stand newest first. Its newest is brought in where it is on an earlier one's matter."""
    earlier = [each.note for each in found if each.note.thread and each.note.thread.newest != each.note.id]
    absent = {note.thread.newest for note in earlier if note.thread} - _ids(search.answer.found)
    newest = [note for note in search.answer.read.values() if note.id in absent]
    # A successor was not read with its thread's newest handoff.
    if unread := list(absent - search.answer.read.keys()):
        async with search.database.connection() as connection:
            newest += await store.by_ids(connection, search.scope.caller, unread)
    newest = [note for note in newest if note.status in ("active", "resolved") and note.is_valid]
    candidates = [*(each.note for each in found), *[note for note in newest if await _fits(search, note)]]
    matching = _ids(found)
    for note in earlier:
        for later in candidates:
            if _follows(later, note) and (later.id in matching or _is_on_its_matter(later, note, search.query)):
                found = _side_by_side(found, note, later)
    return found


def _follows(later: Note, note: Note) -> bool:
    in_its_thread = later.thread is not None and note.thread is not None and later.thread.id == note.thread.id
    return in_its_thread and _age(later) > _age(note) and later.summary != note.summary


def _is_on_its_matter(later: Note, note: Note, query: Query) -> bool:
    asked = subject(note.summary) & query.weights.keys()
    is_asked_too = bool(asked) and len(asked & subject(later.summary)) >= _ASKED_SHARE * len(asked)
    return is_asked_too or are_close(note.summary, later.summary)


async def _fits(search: Search, note: StoredNote) -> bool:
    if not search.scope.wanted:
        return True
    async with search.database.connection() as connection:
        return await store.fits(connection, search.scope.caller, note, search.scope.wanted)


def _age(note: Note) -> tuple[datetime, int]:
    return note.date, note.seq if isinstance(note, StoredNote) else 0


def _ids(found: list[Found]) -> set[str]:
    return {each.note.id for each in found}
