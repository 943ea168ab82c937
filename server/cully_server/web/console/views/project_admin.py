"""Adding, restricting, naming and merging projects."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from litestar import get, post
from litestar.params import FromPath

from cully_server.base.errors import NotFound, ServiceError
from cully_server.base.inputs import Input
from cully_server.features.projects.admin import ProjectAdmin
from cully_server.features.projects.models import (
    Merge,
    Merged,
    Naming,
    NewProject,
    ProjectRef,
    ProjectView,
    Restriction,
    StandingsQuery,
)
from cully_server.identity.access import Caller
from cully_server.web.console.templating import address
from cully_server.web.console.visit import CORRECTABLE, Page, Visit, Visiting

_PAGE = "/team/projects"
_Change = Callable[[ProjectAdmin, Caller, Any], Awaitable[ProjectView]]
_CHANGES: dict[str, tuple[_Change, type[Input], str]] = {
    "add": (ProjectAdmin.add, NewProject, "Added {}."),
    "restrict": (ProjectAdmin.restrict, Restriction, "Only the named members can see {} now."),
    "open": (ProjectAdmin.open, ProjectRef, "Every member can see {} now."),
    "rename": (ProjectAdmin.rename, Naming, "Renamed to {}. The old name still works."),
    "alias": (ProjectAdmin.alias, Naming, "{} has a new alias."),
    "unalias": (ProjectAdmin.unalias, Naming, "The alias of {} is removed."),
}


@get(_PAGE)
async def projects(visit: Visiting) -> Page:
    return await _show(visit)


@post(f"{_PAGE}/merge")
async def merge(visit: Visiting) -> Page:
    visit.caller.must_administer("merge projects")
    try:
        merged = await visit.services.projects.merge(
            visit.caller, visit.sent(Merge, dry_run="confirm" not in visit.form)
        )
    except (*CORRECTABLE, NotFound) as error:
        return await _show(visit, error)
    if not merged.merged:
        return await _show(visit, planned=merged)
    return visit.done(f"Merged {merged.project} into {merged.into}.", address(_PAGE, project=merged.into))


@post(_PAGE + "/{action:str}")
async def change(visit: Visiting, action: FromPath[str]) -> Page:
    if action not in _CHANGES:
        raise NotFound("Cully has no page at this address.", "Go back, reload the page and try again.")
    make, model, said = _CHANGES[action]
    try:
        project = await make(visit.services.projects, visit.caller, visit.sent(model))
    except (*CORRECTABLE, NotFound) as error:
        return await _show(visit, error)
    return visit.done(said.format(project.name), address(_PAGE, project=project.name))


async def _show(visit: Visit, error: ServiceError | None = None, planned: Merged | None = None) -> Page:
    standings = partial(visit.services.projects.standings, visit.caller, listed=True)
    found = await standings(visit.asked(StandingsQuery, project=None))
    named = (
        (await standings(StandingsQuery(project=visit.query["project"]))).projects if "project" in visit.query else []
    )
    return await visit.page(
        *("project_admin.html", error),
        projects=found.projects,
        next_offset=found.next_offset,
        chosen=next(iter(named), None),
        planned=planned,
    )


ROUTES = [projects, merge, change]
