"""Tells who holds a token."""

import asyncio
from datetime import UTC, datetime, timedelta

from cully.shared import error_codes
from cully_server.base.background import keep_working
from cully_server.base.errors import NotSignedIn
from cully_server.base.pool import Connection, Database
from cully_server.base.settings import Settings
from cully_server.identity import audit, guesses, member_store, restored, tickets, token_store
from cully_server.identity.access import Caller
from cully_server.identity.secrets import digest
from cully_server.identity.writing import server_writing

BROWSER = "browser"
"""The audience of a browser's session, which is good in a cookie and nowhere else."""

_AGAIN = "Run `cully login URL` to sign in again."
_PRUNE_SECONDS = 3_600


class Identity:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._period = timedelta(days=settings.sign_in_days)

    async def authenticate(self, token: str, resource: str | None = None) -> Caller:
        """A token that was issued for one resource is good only where that is the `resource`."""
        if not token:
            raise NotSignedIn(
                "This call has no token.", "Send `Authorization: Bearer <token>`; `cully token` prints yours."
            )
        return await self._holder_of(token, (None, resource))

    async def authenticate_browser(self, cookie: str) -> Caller:
        return await self._holder_of(cookie, (BROWSER,))

    async def count_wrong_credential(self, address: str) -> None:
        await guesses.count_from_address(self._database, address, self._settings.failed_sign_ins_per_minute)

    async def holder_of_id(self, connection: Connection, token_id: int, *, lapsed: bool = False) -> Caller:
        """For a sign-in that this token approved earlier. With `lapsed`, only its own short lifetime may be over."""
        return _accepted(await token_store.by_id(connection, token_id, self._period), lapsed=lapsed)

    async def deployment(self) -> tuple[str, int]:
        async with self._database.connection() as connection:
            return await member_store.deployment(connection)

    async def sign_ins_are_held(self) -> bool:
        async with self._database.connection() as connection:
            return await restored.are_held(connection)

    async def deployment_secret(self) -> str:
        """The same on every replica."""
        async with self._database.connection() as connection:
            return await member_store.deployment_secret(connection)

    async def keep_pruning(self) -> None:
        async def prune_sign_ins() -> bool:
            async with server_writing(self._database, atomic=False) as connection:
                await tickets.prune(connection)
                await guesses.prune(connection)
                await token_store.prune(connection)
                await audit.prune(connection, self._settings.audit_days)
            return False

        await keep_working(prune_sign_ins, asyncio.Event(), _PRUNE_SECONDS)

    async def _holder_of(self, token: str, audiences: tuple[str | None, ...]) -> Caller:
        async with self._database.connection() as connection:
            holder = await token_store.by_digest(connection, digest(token), self._period)
        caller = _accepted(holder if holder and holder.audience in audiences else None)
        if holder and holder.use_is_news:
            async with server_writing(self._database, atomic=False) as connection:
                await token_store.mark_used(connection, caller.token_id)
        return caller


def _accepted(holder: token_store.Holder | None, *, lapsed: bool = False) -> Caller:
    if holder is None:
        raise NotSignedIn("This server does not accept that token.", _AGAIN, error_codes.TOKEN_UNKNOWN)
    caller, now = holder.caller, datetime.now(UTC)
    if (holder.expired and not lapsed) or (caller.limits.expires_at or now) < now:
        raise NotSignedIn("That token has expired.", _AGAIN)
    if caller.sign_in_by and caller.sign_in_by <= now:
        raise NotSignedIn(f"{caller.name} is due to sign in again with the company account.", _AGAIN)
    if holder.held:
        raise restored.Held
    return caller
