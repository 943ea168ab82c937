"""Members, invitations, tokens and the audit log."""

from litestar import delete, get, patch, post
from litestar.params import FromPath

from cully_server.base.errors import InvalidInput, echo
from cully_server.identity.audit import AuditPage, AuditQuery
from cully_server.identity.member_models import (
    AddedMember,
    Invitations,
    IssuedInvitation,
    Joining,
    Member,
    MemberChanges,
    MemberRef,
    Members,
    NewInvitation,
    NewMember,
)
from cully_server.identity.token_models import IssuedToken, NewToken, TokenEnablement, TokenQuery, Tokens
from cully_server.web.binding import Call, Uses, body, query, server_url, takes
from cully_server.web.problems import PROBLEMS


@post("/members", operation_class=takes(body=NewMember), responses=PROBLEMS)
async def add_member(request: Call, services: Uses) -> AddedMember:
    """Add a member, and answer their first token. For admins."""
    return await services.team.add(request.user, await body(request, NewMember))


@get("/members", responses=PROBLEMS)
async def list_members(request: Call, services: Uses) -> Members:
    """List the members. For admins."""
    return await services.team.members(request.user)


@patch("/members/{name:str}", operation_class=takes(body=MemberChanges), responses=PROBLEMS)
async def change_member(request: Call, services: Uses, name: FromPath[str]) -> Member:
    """Change a member's role, disable or enable them, or unlink their company account. For admins."""
    return await services.team.change(request.user, MemberRef(name=name).name, await body(request, MemberChanges))


@post("/invitations", operation_class=takes(body=NewInvitation), responses=PROBLEMS)
async def invite(request: Call, services: Uses) -> IssuedInvitation:
    """Make a single-use invitation. It replaces an earlier one for that name. For admins."""
    return await services.team.invite(request.user, await body(request, NewInvitation), server_url(request))


@get("/invitations", responses=PROBLEMS)
async def list_invitations(request: Call, services: Uses) -> Invitations:
    """List the invitations that can still be used. For admins."""
    return await services.team.invitations(request.user)


@delete("/invitations/{name:str}", responses=PROBLEMS)
async def withdraw_invitation(request: Call, services: Uses, name: FromPath[str]) -> None:
    """Withdraw an invitation. For admins."""
    await services.team.withdraw(request.user, MemberRef(name=name).name)


@post("/sign-in/join", operation_class=takes(body=Joining), responses=PROBLEMS, security=[{}])
async def join(request: Call, services: Uses) -> AddedMember:
    """Use an invitation, and answer the new member's token. Takes no token."""
    return await services.team.join(await body(request, Joining))


@post("/tokens", operation_class=takes(body=NewToken), responses=PROBLEMS)
async def make_token(request: Call, services: Uses) -> IssuedToken:
    """Make a token for yourself, your agents or a bot, with no more rights than yours. Takes a person's token."""
    return await services.tokens.make(request.user, await body(request, NewToken))


@post("/tokens/enablement", status_code=204, operation_class=takes(body=TokenEnablement), responses=PROBLEMS)
async def set_token_enablement(request: Call, services: Uses) -> None:
    """Tell an agent token of yours where its machine has enabled Cully. Takes a person's token."""
    await services.tokens.set_enablement(request.user, await body(request, TokenEnablement))


@get("/tokens", operation_class=takes(query=TokenQuery), responses=PROBLEMS)
async def list_tokens(request: Call, services: Uses) -> Tokens:
    """List your tokens, browser sessions and MCP clients, with their last use. Takes a person's token."""
    return await services.tokens.listed(request.user, query(request, TokenQuery))


@delete("/tokens/{id:str}", responses=PROBLEMS)
async def revoke_token(request: Call, services: Uses, id: FromPath[str]) -> None:
    """Revoke a token of yours; an admin, anyone's. With the id `current`, any token ends itself."""
    if id != "current" and not (id.isascii() and id.isdigit() and len(id) < 19):
        raise InvalidInput(f"{echo(id)} is not a token's id.", "`cully token list` shows the ids.")
    await services.tokens.revoke(request.user, request.user.token_id if id == "current" else int(id))


@get("/audit", operation_class=takes(query=AuditQuery), responses=PROBLEMS)
async def read_audit(request: Call, services: Uses) -> AuditPage:
    """Read the audit log by pages, newest first. For admins."""
    return await services.audit.page(request.user, query(request, AuditQuery))


ROUTES = [
    *(add_member, list_members, change_member),
    *(invite, list_invitations, withdraw_invitation, join),
    *(make_token, set_token_enablement, list_tokens, revoke_token, read_audit),
]
