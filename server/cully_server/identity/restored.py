"""Sign-ins that came back with a backup. Any may have been revoked since, so none works until it is admitted."""

from pydantic import BaseModel

from cully.shared import error_codes
from cully_server.base.errors import Unavailable
from cully_server.base.pool import Connection, Writable
from cully_server.identity import audit


class Held(Unavailable):
    """Not a 401: on that, clients would drop their tokens, and would not queue their notes."""

    code = error_codes.SIGN_INS_HELD
    retry_after = 60

    def __init__(self) -> None:
        super().__init__(
            "The server was restored from a backup, and its sign-ins are held until its operator admits them.",
            "Keep your sign-in, and ask the operator to run `cully admin admit` on the server.",
        )


class HeldToken(BaseModel):
    id: int
    kind: str
    origin: str
    label: str


class HeldMember(BaseModel):
    name: str
    role: str
    provider: str | None
    tokens: list[HeldToken]


class HeldInvitation(BaseModel):
    name: str
    role: str
    invited_by: str


class HeldSignIns(BaseModel):
    members: list[HeldMember]
    invitations: list[HeldInvitation]


async def hold_all(connection: Writable) -> None:
    await _set(connection, held=True)
    # Each is good once, and may have been used since.
    await connection.execute("DELETE FROM tickets")
    await audit.record(connection, audit.SHELL, "sign_in.held", detail="restored from a backup")


async def admit_all(connection: Writable) -> None:
    await _set(connection, held=False)
    await audit.record(connection, audit.SHELL, "sign_in.admitted", detail="restored from a backup")


async def are_held(connection: Connection) -> bool:
    return bool(await connection.fetchval("SELECT sign_ins_held FROM deployment"))


async def check_provider(connection: Connection) -> None:
    """For newcomers too: the backup knows nothing of someone who joined after it, and was then disabled."""
    if await are_held(connection):
        raise Held


async def check_invitation(connection: Connection, digest: bytes) -> None:
    if await connection.fetchval("SELECT held FROM invitations WHERE digest = $1", digest):
        raise Held


async def listed(connection: Connection) -> HeldSignIns:
    tokens: dict[int, list[HeldToken]] = {}
    for row in await connection.fetch("SELECT member_id, id, kind, origin, label FROM tokens WHERE held ORDER BY id"):
        tokens.setdefault(row["member_id"], []).append(HeldToken(**row))
    members = await connection.fetch(
        "SELECT id, name, role, issuer AS provider FROM members WHERE disabled_at IS NULL ORDER BY lower(name)"
    )
    invitations = await connection.fetch(
        """SELECT i.name, i.role, m.name AS invited_by FROM invitations i JOIN members m ON m.id = invited_by
           WHERE held AND expires_at > now() ORDER BY i.id"""
    )
    return HeldSignIns(
        members=[HeldMember(**row, tokens=tokens.get(row["id"], [])) for row in members],
        invitations=[HeldInvitation(**row) for row in invitations],
    )


async def _set(connection: Writable, *, held: bool) -> None:
    await connection.execute("UPDATE deployment SET sign_ins_held = $1", held)
    await connection.execute("UPDATE tokens SET held = $1", held)
    await connection.execute("UPDATE invitations SET held = $1", held)
