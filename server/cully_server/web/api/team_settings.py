"""The team's settings."""

from litestar import get, patch

from cully_server.identity.team_settings import TeamSettings
from cully_server.web.binding import Call, Uses, json_body, takes
from cully_server.web.problems import PROBLEMS


@get("/settings", responses=PROBLEMS)
async def get_settings(services: Uses) -> TeamSettings:
    """The team's budgets, push threshold and retention."""
    return await services.team_settings.read()


@patch("/settings", operation_class=takes(body=TeamSettings), responses=PROBLEMS)
async def change_settings(request: Call, services: Uses) -> TeamSettings:
    """Change some of them, on every replica at once; null gives the default back. For admins."""
    return await services.team_settings.change(request.user, await json_body(request))


ROUTES = [get_settings, change_settings]
