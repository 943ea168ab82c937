"""Limits on guesses at a credential. They are counted in PostgreSQL, so that more replicas allow no more guesses."""

import math
from datetime import timedelta

from cully_server.base.errors import TooManyCalls
from cully_server.base.pool import Database, Writable
from cully_server.identity.writing import server_writing

_MINUTE = timedelta(minutes=1)


async def count(connection: Writable, guesser: str, period: timedelta, more: int) -> tuple[int, int]:
    """The wrong guesses in this period, and its seconds left. The guesser's next count waits for this transaction."""
    wrong, seconds = await connection.fetchval(
        """INSERT INTO guesses AS g (guesser, wrong, ends_at) VALUES ($1, $2, now() + $3)
           ON CONFLICT (guesser) DO UPDATE SET
               wrong = excluded.wrong + CASE WHEN g.ends_at > now() THEN g.wrong ELSE 0 END,
               ends_at = CASE WHEN g.ends_at > now() AND g.wrong > 0 THEN g.ends_at ELSE excluded.ends_at END
           RETURNING ARRAY[wrong::float, extract(epoch FROM ends_at - now())::float]""",
        *(guesser, more, period),
    )
    return int(wrong), min(max(1, math.ceil(seconds)), int(period.total_seconds()))


def too_many(message: str, seconds: int) -> TooManyCalls:
    wait = f"{seconds} s" if seconds <= 60 else f"{math.ceil(seconds / 60)} min"
    error = TooManyCalls(message, f"Try again in {wait}.")
    error.retry_after = seconds
    return error


async def count_from_address(database: Database, address: str, most: int) -> None:
    """Only a wrong credential gets here: one stale token behind an office's address must not lock the office out."""
    async with server_writing(database) as connection:
        wrong, seconds = await count(connection, f"address {address}", _MINUTE, 1)
    if wrong > most:
        raise too_many(f"More than {most:,} failed sign-ins from this address in a minute.", seconds)


async def prune(connection: Writable) -> None:
    await connection.execute("DELETE FROM guesses WHERE ends_at < now()")
