"""SQL for the tie between a member and a provider's account."""

from datetime import timedelta

from cully_server.base.pool import Connection, Writable


async def name_of_account(connection: Connection, issuer: str, subject: str) -> str | None:
    query = "SELECT name FROM members WHERE issuer = $1 AND subject = $2"
    name: str | None = await connection.fetchval(query, issuer, subject)
    return name


async def name_of_member(connection: Connection, member_id: int) -> str:
    return str(await connection.fetchval("SELECT name FROM members WHERE id = $1", member_id))


async def signed_in(connection: Writable, member_id: int, issuer: str, subject: str, email: str | None) -> None:
    await connection.execute(
        "UPDATE members SET issuer = $2, subject = $3, email = $4, signed_in_at = now() WHERE id = $1",
        *(member_id, issuer, subject, email),
    )


async def end_period(connection: Writable, member_id: int, period: timedelta) -> None:
    await connection.execute(
        "UPDATE members SET signed_in_at = least(signed_in_at, now() - $2::interval) WHERE id = $1", member_id, period
    )
