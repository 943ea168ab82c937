"""A grant's life: from a code, through its refreshes, to its end."""

import secrets
from datetime import timedelta

from cully_server.base.errors import NotSignedIn
from cully_server.base.pool import Connection, Database, Writable
from cully_server.base.settings import Settings
from cully_server.identity import audit, tickets, token_store, tokens
from cully_server.identity.access import Caller
from cully_server.identity.authentication import Identity
from cully_server.identity.oauth import store
from cully_server.identity.oauth.issuer import resource_of
from cully_server.identity.oauth.models import Asked, Client, Pair, Refusal
from cully_server.identity.oauth.rotation import family, first_pair, next_pair
from cully_server.identity.secrets import digest
from cully_server.identity.writing import server_writing

# No member can have this name.
_ACTOR = "(MCP client)"
_CODE, _CODE_LIFETIME = "oauth code", timedelta(minutes=5)
_SPENT_CODE, _SPENT_CODE_LIFETIME = "spent oauth code", timedelta(days=1)
# An agent's processes share one refresh token, and refresh together. For this long they all get the same answer.
_GRACE = timedelta(seconds=60)


async def issue_code(connection: Writable, caller: Caller, asked: Asked) -> str:
    data = asked.model_dump() | {"token_id": caller.token_id}
    return await tickets.issue(connection, _CODE, data, _CODE_LIFETIME, token_id=caller.token_id)


class Grants:
    def __init__(self, database: Database, settings: Settings, identity: Identity) -> None:
        self._database = database
        self._identity = identity
        self.lifetime = timedelta(seconds=settings.access_token_seconds)

    async def behind_code(self, code: str) -> Asked | None:
        """Of a spent code too: a replay ends the grant, but only once it has passed every other check."""
        async with self._database.connection() as connection:
            data = await tickets.peek(connection, _CODE, code) or await tickets.peek(connection, _SPENT_CODE, code)
        return Asked(**data) if data else None

    async def redeem(self, client: Client, code: str) -> Pair:
        async with server_writing(self._database) as connection:
            if data := await tickets.take(connection, _CODE, code):
                return await self._begin(connection, client, code, data)
            spent = await tickets.peek(connection, _SPENT_CODE, code)
            if spent and (grant := await store.locked(connection, spent["token_id"])):
                await _end(connection, client, grant, "token.reused", "its code was used twice")
        raise Refusal("invalid_grant", "That code has been used, or has expired. Sign in again.")

    async def refresh(self, client: Client, server_url: str, token: str) -> Pair:
        async with server_writing(self._database) as connection:
            grant = await store.locked(connection, await store.by_family(connection, client.id, digest(family(token))))
            if grant is None or grant.audience != resource_of(server_url):
                raise Refusal("invalid_grant", "This server does not accept that refresh token. Sign in again.")
            if pair := await _successor(connection, grant, token):
                await self._holder(connection, grant.token_id, lapsed=True)
                await store.renew_access(connection, grant.token_id, digest(pair.access), self.lifetime)
                return pair
            await _end(connection, client, grant, "token.reused", "a spent refresh token was used again")
        raise Refusal("invalid_grant", "That refresh token was used before, so its grant has ended. Sign in again.")

    async def revoke(self, client: Client, token: str) -> None:
        """Either of a grant's tokens ends it. Any other is ignored (RFC 7009, 2.2)."""
        async with server_writing(self._database) as connection:
            token_id = await store.by_access_token(connection, client.id, digest(token))
            token_id = token_id or await store.by_family(connection, client.id, digest(family(token)))
            if grant := await store.locked(connection, token_id):
                await _end(connection, client, grant, "token.revoked", "the client signed out")

    async def _begin(self, connection: Writable, client: Client, code: str, data: tickets.Ticket) -> Pair:
        approver = await self._holder(connection, data["token_id"])
        token_id, access = await tokens.issue(
            *(connection, approver.member_id, "agent", client.name),
            origin="oauth",
            limits=approver.limits,
            audience=resource_of(data["issuer"]),
            lifetime=self.lifetime,
        )
        pair = first_pair(access)
        await store.add_grant(connection, token_id, client.id, digest(family(pair.refresh)), digest(pair.refresh))
        await store.drop_surplus_grants(connection, approver.member_id)
        spent = data | {"token_id": token_id}
        await tickets.issue(connection, _SPENT_CODE, spent, _SPENT_CODE_LIFETIME, token_id=token_id, secret=code)
        return pair

    async def _holder(self, connection: Connection, token_id: int, *, lapsed: bool = False) -> Caller:
        try:
            return await self._identity.holder_of_id(connection, token_id, lapsed=lapsed)
        except NotSignedIn:
            raise Refusal("invalid_grant", "The member's sign-in has ended. Sign in again.") from None


async def _successor(connection: Writable, grant: store.Grant, token: str) -> Pair | None:
    if digest(token) == grant.refresh_digest:
        salt = secrets.token_bytes(32)
        pair = next_pair(token, salt)
        await store.rotate(connection, grant.token_id, digest(pair.refresh), salt)
        return pair
    repeated = next_pair(token, grant.salt)
    return repeated if digest(repeated.refresh) == grant.refresh_digest and grant.since_rotation < _GRACE else None


async def _end(connection: Writable, client: Client, grant: store.Grant, action: str, why: str) -> None:
    await token_store.delete(connection, grant.token_id)
    detail = f"agent token {grant.token_id} ({client.name}) ended: {why}"
    await audit.record(connection, _ACTOR, action, grant.member, detail)
