"""What a caller can do with threads. They change through their handoffs."""

from collections.abc import Sequence

from cully.shared.limits import MAX_PAGE
from cully_server.base.errors import NotFound
from cully_server.base.pool import Database
from cully_server.identity import projects
from cully_server.identity.access import Caller
from cully_server.identity.writing import writing
from cully_server.notes import thread_merges, thread_store
from cully_server.notes.thread_models import Seen, Thread, ThreadPage, ThreadQuery, WholeThread


class Threads:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, caller: Caller, query: ThreadQuery) -> ThreadPage:
        async with self._database.connection() as connection:
            project = await projects.find(connection, caller, query.project) if query.project else None
            if query.project and project is None:
                notice = await projects.not_found_notice(connection, caller, query.project)
                return ThreadPage(project=query.project, threads=[], next_cursor=None, notices=[notice])
            threads, cursor = await thread_store.page(connection, caller, project.id if project else None, query)
        return ThreadPage(project=project.name if project else None, threads=threads, next_cursor=cursor, notices=[])

    async def blocked(self, caller: Caller, project_name: str, most: int) -> list[Thread]:
        async with self._database.connection() as connection:
            project = await projects.find(connection, caller, project_name)
            return await thread_store.held_up(connection, caller, project.id, most) if project else []

    async def get(self, caller: Caller, thread_id: str) -> WholeThread:
        async with self._database.snapshot() as connection:
            thread = await thread_store.by_id(connection, caller, thread_id)
            if thread is None:
                raise NotFound(f"Thread {thread_id} was not found.", "Take the id from a handoff, or `cully threads`.")
            handoffs = await thread_store.handoffs(connection, caller, thread_id, MAX_PAGE)
        return WholeThread(**dict(thread), handoffs=list(handoffs))


async def remember_merges(database: Database, caller: Caller, project_name: str, seen: Sequence[Seen]) -> None:
    """In its own transaction: a save locks the project before the sessions, so a brief must not do the reverse."""
    if not (seen and caller.writes):
        return
    async with writing(database, caller) as write:
        if project := await projects.find(write.connection, write.caller, project_name):
            await projects.lock(write.connection, project.id)
            await thread_merges.remember(write.connection, write.caller, project.id, seen)
