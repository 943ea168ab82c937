"""Connections to PostgreSQL, and the one place where the driver's failures are translated."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Self, TypeAlias, cast

import asyncpg
from pgvector.asyncpg import register_vector

from cully.shared.errors import CullyError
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

CONNECT_SECONDS = 5
_OUT_OF_REACH = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    # An idle connection that has PostgreSQL's last words, and has not seen its end yet.
    asyncpg.InternalClientError,
)


class _RollBack(Exception):
    pass


class Database:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]", wait_seconds: float, disk: Disk) -> None:
        self._disk = disk
        self._pool = pool
        self._wait_seconds = wait_seconds
        self.reserve = self
        """One more connection, for monitors: they must get through when calls hold all the others."""
        self.notes_written = asyncio.Event()
        """Set after a write of notes has committed in this process. It wakes the indexer."""

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, settings: Settings, *, vector_schema: str) -> AsyncIterator[Self]:
        create = partial(
            asyncpg.create_pool,
            url,
            timeout=CONNECT_SECONDS,
            command_timeout=settings.statement_timeout,
            init=partial(_add_codecs, vector_schema=vector_schema),
            reset=_keep_as_is,
        )
        pool = await create(min_size=1, max_size=settings.pool_size)
        reserve = await create(min_size=0, max_size=1)
        try:
            await _check_pooler(pool)
            disk = Disk(None if settings.database_url else settings.data_dir)
            database = cls(pool, settings.pool_timeout, disk)
            database.reserve = cls(reserve, settings.pool_timeout, disk)
            yield database
        finally:
            pool.terminate()
            reserve.terminate()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        """For reading."""
        try:
            async with self._pool.acquire(timeout=self._wait_seconds) as connection:
                yield connection
            self._disk.was_the_last_answer = False
        except asyncpg.DiskFullError as error:
            self._disk.refused_a_write = self._disk.was_the_last_answer = True
            log.error("disk_full")
            raise DiskFull from error
        except (*_OUT_OF_REACH, asyncpg.InterfaceError) as error:
            # A lost connection shows as an InterfaceError on its next use; a bad argument is our own fault.
            if isinstance(error, ValueError):
                raise
            log.warning("database_unavailable", cause=type(error).__name__)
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
                async with connection.transaction() if atomic else nullcontext():
                    yield cast(Writable, connection)
                    if not keep:
                        raise _RollBack

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Connection]:
        """Reads that all see the same moment."""
        async with (
            self.connection() as connection,
            connection.transaction(isolation="repeatable_read", readonly=True),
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
        idle = self._pool.get_idle_size()
        return {"busy": self._pool.get_size() - idle, "idle": idle, "limit": self._pool.get_max_size()}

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


async def _check_pooler(pool: "asyncpg.Pool[asyncpg.Record]") -> None:
    """A pooler that shows one client's prepared statements to another would fail calls at random, under load."""
    name = f"cully_probe_{secrets.token_hex(8)}"
    async with pool.acquire() as first, pool.acquire() as second:
        probe = await first.prepare("SELECT 1", name=name)
        await probe.fetch()
        # Without arguments, `execute` prepares nothing itself.
        if await second.execute(f"SELECT FROM pg_prepared_statements WHERE name = '{name}'") == "SELECT 0":
            return
        # The next start would trip over this one's statements before it came here.
        await second.execute("DEALLOCATE ALL")
    raise CullyError(
        "The connection pooler in front of PostgreSQL does not keep track of prepared statements.",
        "Set `max_prepared_statements = 200` in PgBouncer 1.21 or newer, or use session mode, or connect directly.",
    )


async def _add_codecs(connection: Connection, *, vector_schema: str) -> None:
    await connection.set_type_codec("jsonb", schema="pg_catalog", encoder=json.dumps, decoder=json.loads)
    await register_vector(connection, schema=vector_schema)  # type: ignore[arg-type]


async def _keep_as_is(_connection: Connection) -> None:
    """Nothing here outlives a transaction, so the pool's usual reset would only cost a round trip."""
