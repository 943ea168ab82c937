from litestar import get

from cully_server.web.console.visit import Page, Visiting


@get("/account")
async def account(visit: Visiting) -> Page:
    only_way_in = await visit.services.browsers.is_only_way_in(visit.caller)
    return await visit.page("account.html", provider=visit.services.provider.name, only_way_in=only_way_in)


ROUTES = [account]
