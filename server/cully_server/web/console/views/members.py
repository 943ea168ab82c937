"""Members and invitations."""

from litestar import get, post

from cully_server.base.errors import ServiceError
from cully_server.identity.member_models import IssuedInvitation, MemberChanges, MemberRef, NewInvitation
from cully_server.web.binding import server_url
from cully_server.web.console.pages import redirect
from cully_server.web.console.visit import CORRECTABLE, Page, Visit, Visiting

_PAGE = "/team/members"


@get("/team")
async def team(visit: Visiting) -> Page:
    return redirect(_PAGE if visit.caller.administers else "/team/tokens")


@get(_PAGE)
async def members(visit: Visiting) -> Page:
    return await _show(visit)


@post(_PAGE)
async def invite(visit: Visiting) -> Page:
    try:
        issued = await visit.services.team.invite(visit.caller, visit.sent(NewInvitation), server_url(visit.request))
    except CORRECTABLE as error:
        return await _show(visit, error, typed=visit.form)
    return await _show(visit, issued=issued)


@post(f"{_PAGE}/withdraw")
async def withdraw(visit: Visiting) -> Page:
    name = visit.sent(MemberRef).name
    await visit.services.team.withdraw(visit.caller, name)
    return visit.done(f"The invitation for {name} is withdrawn.", _PAGE)


@post(f"{_PAGE}/change")
async def change(visit: Visiting) -> Page:
    try:
        member = await visit.services.team.change(visit.caller, visit.sent(MemberRef).name, visit.sent(MemberChanges))
    except CORRECTABLE as error:
        return await _show(visit, error)
    state = "disabled, and signed out everywhere" if member.disabled else f"an active {member.role}"
    if "unlink" in visit.form:
        state = "no longer linked to a company account"
    # An admin who steps down can no longer read this page.
    return visit.done(f"{member.name} is {state}.", "/team")


async def _show(
    visit: Visit, error: ServiceError | None = None, issued: IssuedInvitation | None = None, typed: object = None
) -> Page:
    team = visit.services.team
    return await visit.page(
        *("members.html", error),
        members=(await team.members(visit.caller)).members,
        invitations=(await team.invitations(visit.caller)).invitations,
        issued=issued,
        typed=typed or {},
    )


ROUTES = [team, members, invite, withdraw, change]
