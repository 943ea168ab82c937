"""Consolidation."""

from litestar import post

from cully_server.features.consolidation.models import Consolidated, ConsolidateRequest
from cully_server.web.binding import Call, Uses, body, takes
from cully_server.web.problems import PROBLEMS


@post("/consolidate", status_code=200, operation_class=takes(body=ConsolidateRequest), responses=PROBLEMS)
async def consolidate(request: Call, services: Uses) -> Consolidated:
    """Have the server's model draw facts and procedures from related episodic notes. Takes a person's token."""
    return await services.consolidation.run(request.user, await body(request, ConsolidateRequest))


ROUTES = [consolidate]
