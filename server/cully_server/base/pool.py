"""Connections to PostgreSQL, and the one place where the driver's failures are translated."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Self, TypeAlias, cast

import asyncpg
from pgvector.asyncpg import register_vector

from cully.shared.errors import CullyError
from cully_server.base import role_limits
from cully_server.base.connecting.connector import CannotConnect, Connector, Opened
from cully_server.base.connecting.pooler import what_is_kept
from cully_server.base.connecting.slots import Slots
from cully_server.base.disk import Disk, DiskFull, trial_write
from cully_server.base.errors import Unavailable
from cully_server.base.logs import log
from cully_server.base.settings import Settings

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]

    class Writable(asyncpg.Connection[asyncpg.Record]):
        """What a function that changes data asks for. Only `identity.writing` hands one out."""

else:
    Connection = Writable = asyncpg.Connection

WIDEN_SEARCH_PATH = "SELECT set_config('search_path', current_setting('search_path') || ', ' || quote_ident($1), $2)"
_LEFT_FOR_OTHERS = 2  # the monitors' connection, and one for a backup or an admin's command
_KEPT_STATEMENTS = 250  # hooks, searches and saves alone use more than the driver's 100
_OUT_OF_REACH = (
    OSError,
    CannotConnect,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    # A role's timeouts.
    asyncpg.LockNotAvailableError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.TransactionTimeoutError,
    # An idle connection that has PostgreSQL's last words, and has not seen its end yet.
    asyncpg.InternalClientError,
)


class _RollBack(Exception):
    pass


class Database:
    def __init__(self, slots: Slots, wait_seconds: float, disk: Disk, *, own_sessions: bool) -> None:
        self._disk = disk
        self._slots = slots
        self._wait_seconds = wait_seconds
        self.own_sessions = own_sessions
        """False behind a pooler in transaction mode, where a session's settings would pass to other clients."""
        self.reserve = self
        """One more connection, for monitors: they must get through when calls hold all the others."""
        self.notes_written = asyncio.Event()
        """Set after a write of notes has committed in this process. It wakes the indexer."""
        # By task, since a connection runs one statement at a time: a task's children read from the pool.
        self._joined: dict[object, Connection] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, settings: Settings, *, vector_schema: str) -> AsyncIterator[Self]:
        connector = Connector(url)
        first = await connector.connect(statement_cache_size=0)
        try:
            keeps = await what_is_kept(connector, first)
            # Behind a pooler in transaction mode, the role's limit is the pooler's to keep.
            limit = await role_limits.connection_limit(first) if keeps.settings else None
            off_the_path = await first.fetchval("SELECT to_regtype('halfvec') IS NULL")
            if off_the_path and not keeps.settings:
                raise await _off_the_path(first, vector_schema)
        finally:
            first.terminate()

        async def connect(*_dsn: object, **_pools_options: object) -> Opened:
            # A statement that is prepared again is planned anew five times. PostgreSQL itself renews outdated plans.
            return await connector.connect(
                command_timeout=settings.statement_timeout,
                statement_cache_size=_KEPT_STATEMENTS if keeps.statements else 0,
                max_cached_statement_lifetime=0,
            )

        async def slots(count: int) -> Slots:
            init = partial(_set_up, vector_schema=vector_schema, off_the_path=off_the_path, is_own=keeps.settings)
            one = partial(asyncpg.create_pool, min_size=0, max_size=1, connect=connect, init=init, reset=_keep_as_is)
            return Slots([await one() for _ in range(count)])

        size = min(settings.pool_size, max(limit - _LEFT_FOR_OTHERS, 2)) if limit else settings.pool_size
        if size < settings.pool_size:
            log.info("pool_reduced", size=size, connection_limit=limit)
        pool, reserve = await slots(size), await slots(1)
        try:
            disk = Disk(None if settings.database_url else settings.data_dir)
            database = cls(pool, settings.pool_timeout, disk, own_sessions=keeps.settings)
            database.reserve = cls(reserve, settings.pool_timeout, disk, own_sessions=keeps.settings)
            yield database
        finally:
            pool.terminate()
            reserve.terminate()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        """For reading."""
        if joined := self._joined.get(asyncio.current_task()):
            yield joined
            return
        try:
            async with self._slots.lend(self._wait_seconds) as connection:
                yield connection
            self._disk.was_the_last_answer = False
        except asyncpg.DiskFullError as error:
            self._disk.refused_a_write = self._disk.was_the_last_answer = True
            log.error("disk_full")
            raise DiskFull from error
        except asyncpg.ReadOnlySQLTransactionError as error:
            # After a failover, open connections still lead to the old primary.
            await self._slots.renew()
            log.warning("database_read_only")
            raise Unavailable(
                "Cully's database takes no writes now.", "Try again shortly. If it lasts, check the database's storage."
            ) from error
        except (*_OUT_OF_REACH, asyncpg.InterfaceError) as error:
            # A lost connection shows as an InterfaceError on its next use; a bad argument is our own fault.
            if isinstance(error, ValueError):
                raise
            detail = {"detail": error.message} if isinstance(error, CannotConnect) else {}
            log.warning("database_unavailable", cause=type(error).__name__, **detail)
            if self._disk.was_the_last_answer or self._disk.looks_full():
                raise DiskFull from error
            raise Unavailable(
                "Cully's database is not answering.", "Try again shortly: sending a note twice saves it once."
            ) from error

    @asynccontextmanager
    async def writable(self, *, keep: bool = True, atomic: bool = True) -> AsyncIterator[Writable]:
        """For `identity.writing` alone."""
        async with self.connection() as connection:
            with suppress(_RollBack):
                async with connection.transaction() if atomic or self._is_joined() else nullcontext():
                    yield cast(Writable, connection)
                    if not keep:
                        raise _RollBack

    @asynccontextmanager
    async def joining(self) -> AsyncIterator[Writable]:
        """For `identity.writing` alone. This task's reads use its transaction, and its writes are savepoints in it."""
        async with self.writable() as connection:
            self._joined[asyncio.current_task()] = connection
            try:
                yield connection
            finally:
                del self._joined[asyncio.current_task()]
        self.notes_written.set()

    def _is_joined(self) -> bool:
        return asyncio.current_task() in self._joined

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Connection]:
        """Reads that all see the same moment. In a joined transaction, they see what it has written instead."""
        async with (
            self.connection() as connection,
            nullcontext() if self._is_joined() else connection.transaction(isolation="repeatable_read", readonly=True),
        ):
            yield connection

    @asynccontextmanager
    async def planning_afresh(self) -> AsyncIterator[Connection]:
        """A snapshot for queries whose best plan depends on their values: a week of one project, or a year of all."""
        async with self.snapshot() as connection:
            await connection.execute(
                "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; SET LOCAL work_mem = '32MB'"
            )
            yield connection

    def usage(self) -> dict[str, int]:
        return self._slots.usage()

    async def ping(self) -> None:
        async with self.connection() as connection:
            await connection.execute("SELECT 1", timeout=self._wait_seconds)

    async def must_have_room(self) -> None:
        if self._disk.looks_full():
            raise DiskFull
        if self._disk.refused_a_write:
            async with self.writable(keep=False) as connection:
                await connection.execute(trial_write())
            self._disk.refused_a_write = False


async def _off_the_path(connection: Connection, vector_schema: str) -> CullyError:
    fix = await connection.fetchval(
        """SELECT format('ALTER ROLE %I IN DATABASE %I SET search_path = %I, %I',
               current_user, current_database(), current_schema(), $1::text)""",
        vector_schema,
    )
    return CullyError(
        f"pgvector's schema, {vector_schema}, is not on the search path, and this pooler keeps no session's settings.",
        f"Run `{fix}` and have the pooler reconnect, or use its session mode.",
    )


async def _set_up(connection: Connection, *, vector_schema: str, off_the_path: bool, is_own: bool) -> None:
    if is_own:
        # A kept plan's guessed cost can be so high that PostgreSQL would compile it for every call.
        await connection.execute("SET jit = off")
    if off_the_path:
        await connection.execute(WIDEN_SEARCH_PATH, vector_schema, False)
    await connection.set_type_codec("jsonb", schema="pg_catalog", encoder=json.dumps, decoder=json.loads)
    await register_vector(connection, schema=vector_schema)  # type: ignore[arg-type]


async def _keep_as_is(_connection: Connection) -> None:
    """No call leaves anything behind, so the pool's usual reset would only cost a round trip."""
