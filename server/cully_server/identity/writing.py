"""The transaction in which a caller writes.

A call is admitted before its body arrives, and may wait for a lock or a model after that. So its rights are read again
here, and whatever would take them away waits for the transaction's end.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from cully_server.base.errors import NotFound, NotSignedIn
from cully_server.base.pool import Connection, Database
from cully_server.identity import member_store, token_store
from cully_server.identity.access import Caller

NO_TOKEN = 0
"""The `token_id` of the server's own work, which no member's rights bear on."""


@asynccontextmanager
async def writing(
    database: Database, caller: Caller, *, keep: bool = True, changes_rights: bool = False
) -> AsyncIterator[tuple[Connection, Caller]]:
    """With the caller as they stand. Writes that change rights take turns, or two could wait for each other."""
    async with database.transaction(keep=keep) as connection:
        if changes_rights:
            await member_store.lock(connection)
        yield connection, await held(connection, caller)


async def held(connection: Connection, caller: Caller) -> Caller:
    """For a transaction that learns only on its way whom it acts for."""
    if caller.token_id == NO_TOKEN:
        return caller
    await member_store.hold_rights(connection, caller.member_id, caller.token_id)
    holder = await token_store.by_id(connection, caller.token_id, timedelta())
    ended = any(end and end <= datetime.now(UTC) for end in (caller.limits.expires_at, caller.sign_in_by))
    # Any other role refuses the call, since what came before the transaction rested on the old one.
    if holder is None or holder.caller.role != caller.role or ended:
        raise NotSignedIn("This token's rights changed during the call.", "Try again, or run `cully login URL`.")
    return replace(caller, closed_projects=holder.caller.closed_projects)


async def must_still_reach(connection: Connection, caller: Caller, project_ids: tuple[int, ...]) -> None:
    """Call it under the projects' locks."""
    if caller.token_id != NO_TOKEN and await member_store.is_left_out(connection, caller.member_id, project_ids):
        raise NotFound("The project was not found.", "Check the name, or ask an admin for access to it.")
