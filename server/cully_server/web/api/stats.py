"""Statistics."""

from litestar import get

from cully_server.features.stats.models import Stats, StatsQuery
from cully_server.web.binding import Call, Uses, query, takes
from cully_server.web.problems import PROBLEMS


@get("/stats", operation_class=takes(query=StatsQuery), responses=PROBLEMS)
async def get_stats(request: Call, services: Uses) -> Stats:
    """Handoffs, continuations, estimated tokens and the use of cards: yours, a project's or the team's."""
    return await services.stats.read(request.user, query(request, StatsQuery))


ROUTES = [get_stats]
