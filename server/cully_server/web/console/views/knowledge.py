"""Searching and listing notes."""

from typing import Any, get_args

from litestar import get

from cully_server.base.errors import InvalidInput
from cully_server.notes.models import NoteType, Status
from cully_server.notes.queries import ListQuery
from cully_server.search.models import ContextRequest
from cully_server.web.console.visit import Page, Visit, Visiting

_RESULTS = 20
_FILTERS = ("project", "type", "tag", "author", "person", "branch", "path", "session", "since", "until")


@get("/knowledge")
async def knowledge(visit: Visiting) -> Page:
    error = None
    found: dict[str, Any] = {"notes": [], "notices": [], "cursor": None}
    try:
        found = await (_search(visit) if visit.query.get("q", "").strip() else _list(visit))
    except InvalidInput as fault:
        error = fault
    return await visit.page(
        "knowledge.html",
        # A half-typed date is no failed request.
        None if "hx-request" in visit.request.headers else error,
        fault=error,
        projects=await visit.services.projects.names(visit.caller),
        types=get_args(NoteType),
        statuses=get_args(Status),
        **found,
    )


async def _search(visit: Visit) -> dict[str, Any]:
    filters = {name: visit.query[name] for name in _FILTERS if name in visit.query}
    asked = {"query": visit.query["q"], "all_projects": "project" not in filters, "limit": _RESULTS}
    found = await visit.services.recall.context(
        visit.caller, ContextRequest.model_validate(filters | asked), most=_RESULTS
    )
    notices = found.notices
    if visit.query.get("status", "active") != "active":
        notices = ["A search finds the notes that hold now. Clear it to list notes by their status.", *notices]
    return {"notes": found.notes, "notices": notices, "cursor": None}


async def _list(visit: Visit) -> dict[str, Any]:
    page = await visit.services.notes.page(visit.caller, visit.asked(ListQuery, limit=_RESULTS))
    return {"notes": page.notes, "notices": page.notices, "cursor": page.next_cursor}


ROUTES = [knowledge]
