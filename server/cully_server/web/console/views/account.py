from litestar import get

from cully_server.web.console.visit import Looking, Page


@get("/account")
async def account(look: Looking) -> Page:
    only_way_in = await look.services.browsers.is_only_way_in(look.caller)
    return await look.page("account.html", provider=look.services.provider.name, only_way_in=only_way_in)


ROUTES = [account]
