from litestar import get, post
from pydantic import Field

from cully_server.base.errors import NotFound, ServiceError
from cully_server.base.inputs import Input
from cully_server.identity.token_models import IssuedToken, NewToken, TokenQuery
from cully_server.web.console.visit import CORRECTABLE, Page, Visit, Visiting

_PAGE = "/team/tokens"


class _TokenRef(Input):
    id: int = Field(ge=1, lt=2**63)


@get(_PAGE)
async def tokens(visit: Visiting) -> Page:
    return await _show(visit)


@post(_PAGE)
async def make_token(visit: Visiting) -> Page:
    try:
        issued = await visit.services.tokens.make(visit.caller, visit.sent(NewToken))
    except (*CORRECTABLE, NotFound) as error:
        return await _show(visit, error)
    return await _show(visit, issued=issued)


@post(f"{_PAGE}/revoke")
async def revoke(visit: Visiting) -> Page:
    await visit.services.tokens.revoke(visit.caller, visit.sent(_TokenRef).id)
    return visit.done("The token is revoked.", _PAGE)


async def _show(visit: Visit, error: ServiceError | None = None, issued: IssuedToken | None = None) -> Page:
    listed = await visit.services.tokens.listed(visit.caller, visit.asked(TokenQuery))
    return await visit.page(
        "tokens.html", error, tokens=listed.tokens, issued=issued, typed=visit.form if error else {}
    )


ROUTES = [tokens, make_token, revoke]
