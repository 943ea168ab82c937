from litestar import get

from cully_server.base.errors import InvalidInput
from cully_server.identity.audit import AuditQuery
from cully_server.web.console.visit import Looking, Page


@get("/team/audit")
async def audit(look: Looking) -> Page:
    look.caller.must_administer("read the audit log")
    try:
        log = await look.services.audit.page(look.caller, look.asked(AuditQuery))
    except InvalidInput as error:
        return await look.page("audit.html", error, log=None)
    return await look.page("audit.html", log=log)


ROUTES = [audit]
