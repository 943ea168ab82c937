"""Signing a browser in and out: by a token, an invitation or a one-time link."""

import re
from collections.abc import Awaitable
from contextlib import suppress

from litestar import Response, get
from litestar.params import FromPath

from cully_server.base.errors import Forbidden, NotSignedIn, ServiceError
from cully_server.features.client_wheel import client_wheel
from cully_server.features.services import Services
from cully_server.identity.browser import LINK_PATH, SESSION_LIFETIME, Session, spent_link
from cully_server.identity.member_models import Joining
from cully_server.identity.restored import Held
from cully_server.web.binding import Uses, server_url
from cully_server.web.console import cookies
from cully_server.web.console.cookies import PageRequest
from cully_server.web.console.forms import browsers_key, sign_in_form
from cully_server.web.console.pages import own_path, page, redirect, visitor
from cully_server.web.console.visit import visiting


async def enter(
    request: PageRequest, services: Services, session: Session, next_path: str | None = None
) -> Response[str]:
    """The new session takes the place of the one that this browser had."""
    with suppress(Held):
        if session.cookie != cookies.read(request, cookies.SESSION) and (earlier := await visitor(request, services)):
            await services.browsers.end(earlier)
    response = redirect(own_path(next_path))
    cookies.write(request, response, cookies.SESSION, session.cookie, SESSION_LIFETIME)
    return response


def sign_in_page(
    request: PageRequest, services: Services, next_path: str | None, error: ServiceError | None = None
) -> Response[str]:
    return page(
        *(request, "sign_in.html"),
        status=error.status if error else 200,
        provider=services.provider.name,
        next=own_path(next_path),
        error=error,
    )


@get("/sign-in")
async def show_sign_in(request: PageRequest, services: Uses) -> Response[str]:
    return sign_in_page(request, services, request.query_params.get("next"))


@sign_in_form("/sign-in")
async def sign_in(request: PageRequest, services: Services, fields: dict[str, str]) -> Response[str]:
    try:
        session = await _session_for(request, services, fields.get("secret", ""))
    except (NotSignedIn, Forbidden) as error:
        return sign_in_page(request, services, fields.get("next"), error)
    return await enter(request, services, session, fields.get("next"))


@sign_in_form("/sign-out", confirms=True)
async def sign_out(request: PageRequest, services: Services, _fields: dict[str, str]) -> Response[str]:
    if caller := await visitor(request, services):
        if await services.browsers.is_only_way_in(caller):
            consequences = [
                "You have no token to sign in with again.",
                f"Run `cully login {server_url(request)}` first. Without it, getting back in takes"
                f" `cully admin recover {caller.name}` on the server's machine.",
            ]
            (await visiting(request, services)).confirm(
                "Sign out of your only way in?", consequences, "Sign out anyway"
            )
        await services.browsers.end(caller)
    response = redirect("/sign-in")
    cookies.clear(request, response, cookies.SESSION)
    return response


# Chat programs fetch every link that they are shown, so only a POST uses one up.
@get("/join/{code:str}")
async def show_invitation(request: PageRequest, services: Uses, code: FromPath[str]) -> Response[str]:
    invitation = await services.team.invitation(code)
    if invitation is None:
        return await _spent_page(request, services, code, _spent_invitation())
    install, caller = client_wheel().install_line(server_url(request)), await visitor(request, services)
    return page(request, "join.html", invitation=invitation, code=code, install=install, caller=caller)


@sign_in_form("/join/{code:str}")
async def use_invitation(request: PageRequest, services: Services, _fields: dict[str, str]) -> Response[str]:
    code = request.path_params["code"]
    return await enter(request, services, await _spend(request, services, code, _join(services, code)))


@get(LINK_PATH + "/{code:str}")
async def show_link(request: PageRequest, services: Uses, code: FromPath[str]) -> Response[str]:
    name = await services.browsers.link_holder(code)
    if name is None:
        return await _spent_page(request, services, code, spent_link())
    return page(request, "link.html", name=name, caller=await visitor(request, services), used_here=False)


@sign_in_form(LINK_PATH + "/{code:str}")
async def use_link(request: PageRequest, services: Services, _fields: dict[str, str]) -> Response[str]:
    code = request.path_params["code"]
    session = await _spend(request, services, code, services.browsers.from_link(code))
    return await enter(request, services, session, request.query_params.get("next"))


async def _session_for(request: PageRequest, services: Services, pasted: str) -> Session:
    """People paste a secret bare, or with the link, command or quotes around it."""
    found = re.findall(r"cully_[\w-]{20,100}", pasted[:2_000], re.ASCII)
    if not found:
        raise NotSignedIn("That is not an invitation, a token or a link.", "Paste all of it: each holds `cully_`.")
    secret = found[-1]
    if "/join/" in pasted or await services.team.invitation(secret):
        return await _spend(request, services, secret, _join(services, secret))
    if LINK_PATH in pasted or await services.browsers.link_holder(secret):
        return await _spend(request, services, secret, services.browsers.from_link(secret))
    return await _begun_here(request, services, secret) or await services.browsers.from_token(secret)


async def _spend(request: PageRequest, services: Services, code: str, beginning: Awaitable[Session]) -> Session:
    """A code works once, but the browser that used it may come back to it: from another tab, or with no cookie."""
    try:
        session = await beginning
    except NotSignedIn:
        if earlier := await _begun_here(request, services, code):
            return earlier
        raise
    await services.submissions.keep(browsers_key(request, "spent", code), None, session.cookie)
    return session


async def _begun_here(request: PageRequest, services: Services, code: str) -> Session | None:
    """The session that this browser began with `code`, unless it has ended."""
    if cookie := await services.submissions.result(browsers_key(request, "spent", code), None):
        with suppress(NotSignedIn):
            await services.identity.authenticate_browser(cookie)
            return Session(cookie)
    return None


async def _spent_page(request: PageRequest, services: Services, code: str, error: NotSignedIn) -> Response[str]:
    session = await _begun_here(request, services, code)
    if session is None:
        return sign_in_page(request, services, None, error)
    name = (await services.identity.authenticate_browser(session.cookie)).name
    return page(request, "link.html", name=name, caller=await visitor(request, services), used_here=True)


async def _join(services: Services, code: str) -> Session:
    return await services.browsers.from_invitation((await services.team.join(Joining(code=code))).token)


def _spent_invitation() -> NotSignedIn:
    return NotSignedIn("This invitation was used, withdrawn, or has expired.", "Ask an admin for a new one.")


ROUTES = [show_sign_in, sign_in, sign_out, show_invitation, use_invitation, show_link, use_link]
