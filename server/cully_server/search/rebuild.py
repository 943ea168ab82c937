"""Rebuilds the indexes in short transactions, from a place that the database keeps, so any server can go on.

It walks the notes and queues each for new vectors. A reindex also rewrites their terms on the way, and then
repairs each project. A note's old entries stay until its new ones replace them, so search keeps working.
"""

import asyncio
from dataclasses import replace

from pydantic import BaseModel, Field

from cully_server.base import role_limits
from cully_server.base.background import keep_working
from cully_server.base.logs import log
from cully_server.base.pool import Connection, Database, Writable
from cully_server.identity import projects
from cully_server.identity.access import Caller
from cully_server.identity.writing import server_writing, writing
from cully_server.notes.models import SEARCHABLE
from cully_server.search import file_index, indexes, jobs, postings, rebuild_store, text_index
from cully_server.search.rebuild_store import Place, Reason

_POLL_SECONDS = 1
_NOTES_AT_ONCE = {"embedder": 500, "reindex": 25}
_POSTINGS_AT_ONCE = 5_000


class Rebuild(BaseModel):
    reason: Reason
    done: int
    total: int = Field(description="The searchable notes that you may see.")


async def progress(connection: Connection, caller: Caller) -> Rebuild | None:
    found = await rebuild_store.progress(connection, caller)
    return Rebuild(reason=found[0], done=found[1], total=found[2]) if found else None


class Rebuilder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._work = asyncio.Event()

    async def reindex(self, caller: Caller) -> Rebuild:
        caller.must_administer("rebuild the indexes")
        async with writing(self._database, caller) as write:
            await rebuild_store.start(write.connection, "reindex")
            started = await progress(write.connection, write.caller)
        assert started is not None
        self._work.set()
        return started

    async def run(self) -> None:
        await keep_working(self._rebuild_indexes, self._work, _POLL_SECONDS)

    async def _rebuild_indexes(self) -> bool:
        async with server_writing(self._database) as connection:
            place = await rebuild_store.take_place(connection)
            if place is None:
                return False
            if place.stage == "vectors":
                if await rebuild_store.end_when_embedded(connection):
                    log.info("index_rebuilt", reason=place.reason)
                return False
            await role_limits.lift(connection)
            step = _next_notes if place.stage == "notes" else _next_repair
            await rebuild_store.move_to(connection, await step(connection, place))
        return True


async def _next_notes(connection: Writable, place: Place) -> Place:
    whole = place.reason == "reindex"
    batch = await rebuild_store.next_notes(connection, place.after_id, _NOTES_AT_ONCE[place.reason])
    if not batch:
        return Place(place.reason, "projects" if whole else "vectors")
    await projects.lock(connection, *batch.values())
    # A note that moved before the lock was taken has been indexed anew by that move.
    seqs = await rebuild_store.still_in(connection, list(batch), list(batch.values()), stale=not whole)
    await jobs.renew(connection, await _rewrite_terms(connection, seqs) if whole else seqs)
    return replace(place, after_id=max(batch))


async def _rewrite_terms(connection: Writable, seqs: list[int]) -> list[int]:
    """Answers the notes that are searchable."""
    searchable, changes = [], postings.Changes(connection)
    for note in await rebuild_store.read_notes(connection, seqs):
        if note.status not in SEARCHABLE:
            await indexes.remove(connection, note, changes)
            continue
        counts = await asyncio.to_thread(text_index.term_counts, note)
        await text_index.remove(connection, note.seq, changes)
        # Entries that `note_terms` has lost track of would stand twice.
        await changes.remove(note.seq, note.project_id, note.private_to, list(counts))
        await text_index.add(connection, [(note, counts)], changes)
        await file_index.remove(connection, note.seq)
        await file_index.add(connection, [note])
        searchable.append(note.seq)
    await changes.write()
    return searchable


async def _next_repair(connection: Writable, place: Place) -> Place:
    project_id = await rebuild_store.next_project(connection, place.after_id)
    if project_id is None:
        return Place(place.reason, "vectors")
    await projects.lock(connection, project_id)
    if last := await postings.drop_strays(connection, project_id, place.after_term, _POSTINGS_AT_ONCE):
        return replace(place, after_term=last)
    await rebuild_store.recount(connection, project_id)
    await file_index.recount(connection, project_id)
    return Place(place.reason, "projects", after_id=project_id)
