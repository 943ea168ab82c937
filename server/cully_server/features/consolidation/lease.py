"""One run at a time, across replicas. It is a row, not a session's lock, so it works through a pooler."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from cully_server.base.errors import Unavailable
from cully_server.base.pool import Database
from cully_server.identity.writing import server_writing

# How long a replica that died keeps the others waiting.
_TERM = timedelta(seconds=90)


@asynccontextmanager
async def leased(database: Database, *, every: timedelta | None = None) -> AsyncIterator[bool]:
    """Whether this run may go on. With `every`, only if no replica's timer has run within that time."""
    holder = secrets.token_hex(8)
    async with server_writing(database) as connection:
        taken = await connection.fetchval(
            """UPDATE consolidation SET holder = $1, held_until = now() + $2,
                   timer_ran_at = CASE WHEN $3::interval IS NULL THEN timer_ran_at ELSE now() END
               WHERE (held_until > now() OR timer_ran_at + $3 > now()) IS NOT TRUE RETURNING true""",
            *(holder, _TERM, every),
        )
    if not taken:
        yield False
        return
    renewing = asyncio.create_task(_keep_renewing(database, holder))
    try:
        yield True
    finally:
        renewing.cancel()
        with suppress(Unavailable):
            async with server_writing(database) as connection:
                query = "UPDATE consolidation SET holder = NULL, held_until = NULL WHERE holder = $1"
                await connection.execute(query, holder)


async def _keep_renewing(database: Database, holder: str) -> None:
    while True:
        await asyncio.sleep(_TERM.total_seconds() / 6)
        with suppress(Unavailable):
            async with server_writing(database) as connection:
                query = "UPDATE consolidation SET held_until = now() + $2 WHERE holder = $1"
                await connection.execute(query, holder, _TERM)
