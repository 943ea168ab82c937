from litestar import get

from cully_server.base.errors import InvalidInput
from cully_server.identity.audit import AuditQuery
from cully_server.web.console.visit import Page, Visiting


@get("/team/audit")
async def audit(visit: Visiting) -> Page:
    visit.caller.must_administer("read the audit log")
    try:
        log = await visit.services.audit.page(visit.caller, visit.asked(AuditQuery))
    except InvalidInput as error:
        return await visit.page("audit.html", error, log=None)
    return await visit.page("audit.html", log=log)


ROUTES = [audit]
