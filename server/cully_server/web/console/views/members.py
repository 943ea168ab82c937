"""Members and invitations."""

from litestar import get, post

from cully_server.base.errors import ServiceError
from cully_server.identity.models import IssuedInvitation, MemberChanges, MemberRef, NewInvitation
from cully_server.web.binding import server_url
from cully_server.web.console.pages import redirect
from cully_server.web.console.visit import CORRECTABLE, Look, Looking, Page

_PAGE = "/team/members"


@get("/team")
async def team(look: Looking) -> Page:
    return redirect(_PAGE if look.caller.administers else "/team/tokens")


@get(_PAGE)
async def members(look: Looking) -> Page:
    return await _show(look)


@post(_PAGE)
async def invite(look: Looking) -> Page:
    try:
        issued = await look.services.team.invite(look.caller, look.sent(NewInvitation), server_url(look.request))
    except CORRECTABLE as error:
        return await _show(look, error, typed=look.form)
    return await _show(look, issued=issued)


@post(f"{_PAGE}/withdraw")
async def withdraw(look: Looking) -> Page:
    name = look.sent(MemberRef).name
    await look.services.team.withdraw(look.caller, name)
    return look.done(f"The invitation for {name} is withdrawn.", _PAGE)


@post(f"{_PAGE}/change")
async def change(look: Looking) -> Page:
    try:
        member = await look.services.team.change(look.caller, look.sent(MemberRef).name, look.sent(MemberChanges))
    except CORRECTABLE as error:
        return await _show(look, error)
    state = "disabled, and signed out everywhere" if member.disabled else f"an active {member.role}"
    if "unlink" in look.form:
        state = "no longer linked to a company account"
    # An admin who steps down can no longer read this page.
    return look.done(f"{member.name} is {state}.", "/team")


async def _show(
    look: Look, error: ServiceError | None = None, issued: IssuedInvitation | None = None, typed: object = None
) -> Page:
    team = look.services.team
    return await look.page(
        *("members.html", error),
        members=(await team.members(look.caller)).members,
        invitations=(await team.invitations(look.caller)).invitations,
        issued=issued,
        typed=typed or {},
    )


ROUTES = [team, members, invite, withdraw, change]
