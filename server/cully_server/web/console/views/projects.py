"""Where each project's work stands."""

from itertools import groupby

from litestar import get
from litestar.params import FromPath

from cully_server.features.projects.models import ProjectRef, StandingsQuery
from cully_server.notes.queries import ListQuery
from cully_server.web.console.visit import Page, Visiting

_HANDOFFS = 20
_BESIDE = 8


@get("/projects")
async def projects(visit: Visiting) -> Page:
    found = await visit.services.projects.standings(visit.caller, visit.asked(StandingsQuery))
    return await visit.page("projects.html", projects=found.projects, next_offset=found.next_offset)


@get("/projects/{name:path}")
async def project(visit: Visiting, name: FromPath[str]) -> Page:
    caller, notes = visit.caller, visit.services.notes
    name = await visit.services.projects.full_name(caller, ProjectRef(project=name.strip("/")).project)
    handoffs = await notes.page(caller, visit.asked(ListQuery, project=name, type="work", limit=_HANDOFFS))
    beside = {
        kind: await notes.page(caller, ListQuery(project=name, type=kind, status=status, limit=_BESIDE))
        for kind, status in (("blocker", "open"), ("action", "open"), ("decision", "active"))
    }
    runs = groupby(handoffs.notes, lambda note: (note.author, note.session_ref or note.id, note.branch))
    return await visit.page(
        "project.html",
        name=name,
        runs=[list(run) for _, run in runs],
        cursor=handoffs.next_cursor,
        beside=beside,
        blocked=await visit.services.threads.blocked(caller, name, _BESIDE + 1),
        most_blocked=_BESIDE,
    )


ROUTES = [projects, project]
