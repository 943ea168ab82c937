"""What the caller's own sessions were given."""

from litestar import get
from litestar.params import FromPath

from cully_server.features.stats.history_models import HistoryQuery, SessionQuery
from cully_server.web.console.visit import Page, Visiting


@get("/activity")
async def activity(visit: Visiting) -> Page:
    history = await visit.services.history.sessions(visit.caller, visit.asked(HistoryQuery))
    return await visit.page("activity.html", history=history)


@get("/activity/{ref:str}")
async def session(visit: Visiting, ref: FromPath[str]) -> Page:
    story = await visit.services.history.session(visit.caller, visit.asked(SessionQuery, session=ref))
    return await visit.page("session.html", story=story)


ROUTES = [activity, session]
