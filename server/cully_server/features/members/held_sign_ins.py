"""The operator's word on held sign-ins. No route leads here: it takes the server's shell."""

from collections.abc import Sequence

from cully_server.base.errors import Conflict, NotFound, echo
from cully_server.base.pool import Database, Writable
from cully_server.features.members import team
from cully_server.identity import audit, member_store, restored, token_store
from cully_server.identity.restored import HeldSignIns
from cully_server.identity.writing import server_writing


async def admit(
    database: Database, left_out: Sequence[str], revoked: Sequence[int], *, dry_run: bool
) -> HeldSignIns | None:
    """Those that were admitted, or would be. None when nothing is held."""
    async with server_writing(database, keep=not dry_run) as connection:
        await member_store.lock(connection)
        if not await restored.are_held(connection):
            if left_out or revoked:
                raise Conflict(
                    "No sign-in is held, so nobody was left out.",
                    "Use `cully admin member disable` or `cully token revoke`.",
                )
            return None
        await _revoke(connection, revoked)
        await _leave_out(connection, left_out)
        admitted = await restored.listed(connection)
        await restored.admit_all(connection)
    return admitted


async def _revoke(connection: Writable, token_ids: Sequence[int]) -> None:
    holders = {
        token.id: member.name for member in (await restored.listed(connection)).members for token in member.tokens
    }
    for token_id in dict.fromkeys(token_ids):
        if token_id not in holders:
            raise NotFound(f"Token {token_id} is not held, and nothing was admitted.", "Give a number from the list.")
        await token_store.delete(connection, token_id)
        await audit.record(connection, audit.SHELL, "token.revoked", holders[token_id], f"token {token_id}")


async def _leave_out(connection: Writable, names: Sequence[str]) -> None:
    invited = {invitation.name.lower() for invitation in await member_store.invitations(connection)}
    for name in names:
        if member := await member_store.named(connection, name):
            if await team.is_last_admin(connection, member):
                raise Conflict(
                    f"{member.name} is the last admin, and nothing was admitted.",
                    "Sign in with a token from `cully admin recover`, and make another member an admin first.",
                )
            await team.set_disabled(connection, audit.SHELL, member, True)
        elif name.lower() in invited:
            await member_store.withdraw_invitation(connection, name)
            await audit.record(connection, audit.SHELL, "invitation.withdrawn", name)
        else:
            raise NotFound(
                f"No member or invitation is named {echo(name)}, and nothing was admitted.",
                "Give a name from the list.",
            )
