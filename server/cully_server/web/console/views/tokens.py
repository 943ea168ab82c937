from litestar import get, post
from pydantic import Field

from cully_server.base.errors import NotFound, ServiceError
from cully_server.base.inputs import Input
from cully_server.identity.token_models import IssuedToken, NewToken, TokenQuery
from cully_server.web.console.visit import CORRECTABLE, Look, Looking, Page

_PAGE = "/team/tokens"


class _TokenRef(Input):
    id: int = Field(ge=1, lt=2**63)


@get(_PAGE)
async def tokens(look: Looking) -> Page:
    return await _show(look)


@post(_PAGE)
async def make_token(look: Looking) -> Page:
    try:
        issued = await look.services.tokens.make(look.caller, look.sent(NewToken))
    except (*CORRECTABLE, NotFound) as error:
        return await _show(look, error)
    return await _show(look, issued=issued)


@post(f"{_PAGE}/revoke")
async def revoke(look: Looking) -> Page:
    await look.services.tokens.revoke(look.caller, look.sent(_TokenRef).id)
    return look.done("The token is revoked.", _PAGE)


async def _show(look: Look, error: ServiceError | None = None, issued: IssuedToken | None = None) -> Page:
    listed = await look.services.tokens.listed(look.caller, look.asked(TokenQuery))
    return await look.page("tokens.html", error, tokens=listed.tokens, issued=issued, typed=look.form if error else {})


ROUTES = [tokens, make_token, revoke]
