"""What the caller's own sessions were given."""

from litestar import get
from litestar.params import FromPath

from cully_server.features.stats.history_models import HistoryQuery, SessionQuery
from cully_server.web.console.visit import Looking, Page


@get("/activity")
async def activity(look: Looking) -> Page:
    history = await look.services.history.sessions(look.caller, look.asked(HistoryQuery))
    return await look.page("activity.html", history=history)


@get("/activity/{ref:str}")
async def session(look: Looking, ref: FromPath[str]) -> Page:
    story = await look.services.history.session(look.caller, look.asked(SessionQuery, session=ref))
    return await look.page("session.html", story=story)


ROUTES = [activity, session]
