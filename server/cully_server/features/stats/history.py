"""What a member's own sessions were given. Others' sessions are only ever counted, also for an admin."""

from cully.shared.limits import MAX_PAGE
from cully_server.base.errors import NotFound
from cully_server.base.pool import Database
from cully_server.features.stats import history_store as store
from cully_server.features.stats.history_models import HistoryQuery, SessionList, SessionQuery, SessionStory
from cully_server.identity.access import Caller
from cully_server.notes import store as notes
from cully_server.notes.queries import ListQuery

_SESSIONS = 30
_DELIVERIES = 100
_DAYS_OF_OTHERS = 7


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def sessions(self, caller: Caller, query: HistoryQuery) -> SessionList:
        async with self._database.connection() as connection:
            own = await store.sessions(connection, caller, _SESSIONS + 1, query.offset)
            others = await store.of_others(connection, caller, _DAYS_OF_OTHERS)
        following = query.offset + _SESSIONS if len(own) > _SESSIONS else None
        return SessionList(own[:_SESSIONS], following, others, _DAYS_OF_OTHERS)

    async def session(self, caller: Caller, query: SessionQuery) -> SessionStory:
        async with self._database.connection() as connection:
            found = await store.sessions(connection, caller, 1, 0, query.session)
            if not found:
                raise NotFound(f"Session {query.session} was not found.", "You can open only your own sessions.")
            given = await store.deliveries(connection, caller, query.session, _DELIVERIES + 1, query.offset)
            own = ListQuery(session=query.session, author="me", status="all", limit=MAX_PAGE)
            saved, _ = await notes.page(connection, caller, None, own)
        following = query.offset + _DELIVERIES if len(given) > _DELIVERIES else None
        return SessionStory(found[0], given[:_DELIVERIES], following, list(saved))
