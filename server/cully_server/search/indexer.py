"""Feeds waiting notes to Mem0, each by itself, so that a bad note holds up no other."""

import asyncio

from cully_server.base.background import keep_working
from cully_server.base.logs import log
from cully_server.base.pool import Database
from cully_server.identity.writing import server_writing
from cully_server.search import jobs, rebuild_store, vectors
from cully_server.search.embedding.embedder import EmbedderFailed
from cully_server.search.semantic import Semantic

# Jobs that another server left, or that wait for another try, are found by polling.
_POLL_SECONDS = 1
_HEARTBEAT_SECONDS = 3
_IDLE_SECONDS = 3_600
# Enough to find parts of like length for batches, and done well within a job's lease.
_BACKLOG_AT_ONCE = 16


class Indexer:
    def __init__(self, database: Database, semantic: Semantic) -> None:
        self._database = database
        self._semantic = semantic
        self._announced: str | None = None
        self._in_hand: set[int] = set()
        # One more than the threads, so that none waits while a note is claimed or written. An embedder that takes
        # one call at a time has no workers for the backlog alone.
        workers = semantic.backlog_threads + 1 if semantic.backlog_threads > 1 else 0
        self._backlog_wakers = [asyncio.Event() for _ in range(workers)]

    async def run(self) -> None:
        await self._semantic.load()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(keep_working(self._stand_for_model, asyncio.Event(), _HEARTBEAT_SECONDS))
            tasks.create_task(keep_working(self._index_notes, self._database.notes_written, _POLL_SECONDS))
            for wake in self._backlog_wakers:
                tasks.create_task(keep_working(self._index_the_backlog, wake, _IDLE_SECONDS))

    async def _stand_for_model(self) -> bool:
        """The server that loaded its model last decides. The others take over only once it has gone."""
        model = self._semantic.model
        async with server_writing(self._database) as connection:
            ours = await rebuild_store.stand_for(connection, model, insist=model != self._announced)
        self._announced = model
        self._semantic.displaced = not ours
        self._database.notes_written.set()
        return False

    async def _index_notes(self) -> bool:
        await self._semantic.recover()
        if await self._index_next(1, backlog=False if self._backlog_wakers else None):
            return True
        if self._backlog_wakers:
            async with self._database.connection() as connection:
                if await jobs.has_backlog(connection):
                    for wake in self._backlog_wakers:
                        wake.set()
        return False

    async def _index_the_backlog(self) -> bool:
        return await self._index_next(_BACKLOG_AT_ONCE, backlog=True)

    async def _index_next(self, most: int, *, backlog: bool | None) -> bool:
        model = self._semantic.model
        async with server_writing(self._database, atomic=False) as connection:
            claimed = await jobs.claim(connection, model, self._in_hand, most, backlog=backlog)
        if not claimed:
            return False
        ids = {job.id for job in claimed}
        self._in_hand |= ids
        try:
            ready = await self._semantic.embed_ahead(claimed)
            for job in claimed:
                await self._index(job, model, ready)
        finally:
            self._in_hand -= ids
        return True

    async def _index(self, job: jobs.Job, model: str, ready: dict[str, list[float]]) -> None:
        try:
            parts = await self._semantic.index(job, ready)
            async with server_writing(self._database, atomic=False) as connection:
                await vectors.put(connection, job.id, model, parts)
        except EmbedderFailed as error:
            log.warning("note_not_indexed", note=job.note_id, cause=error.message)
            # An endpoint that fails only now and then, as under a rate limit, must not be raced through the queue.
            await asyncio.sleep(_POLL_SECONDS)
            if await self._semantic.recover():
                async with server_writing(self._database, atomic=False) as connection:
                    await jobs.release(connection, job)
        except Exception as error:
            log.warning("note_not_indexed", note=job.note_id, error=error)
