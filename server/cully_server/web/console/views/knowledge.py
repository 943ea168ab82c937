"""Searching and listing notes."""

from typing import Any, get_args

from litestar import get

from cully_server.base.errors import InvalidInput
from cully_server.notes.models import NoteType, Status
from cully_server.notes.queries import ListQuery
from cully_server.search.models import ContextRequest
from cully_server.web.console.visit import Look, Looking, Page

_RESULTS = 20
_FILTERS = ("project", "type", "tag", "author", "person", "session", "since", "until")


@get("/knowledge")
async def knowledge(look: Looking) -> Page:
    error = None
    found: dict[str, Any] = {"notes": [], "notices": [], "cursor": None}
    try:
        found = await (_search(look) if look.query.get("q", "").strip() else _list(look))
    except InvalidInput as fault:
        error = fault
    return await look.page(
        "knowledge.html",
        # A half-typed date is no failed request.
        None if "hx-request" in look.request.headers else error,
        fault=error,
        projects=await look.services.projects.names(look.caller),
        types=get_args(NoteType),
        statuses=get_args(Status),
        **found,
    )


async def _search(look: Look) -> dict[str, Any]:
    filters = {name: look.query[name] for name in _FILTERS if name in look.query}
    asked = {"query": look.query["q"], "all_projects": "project" not in filters, "limit": _RESULTS}
    found = await look.services.recall.context(
        look.caller, ContextRequest.model_validate(filters | asked), most=_RESULTS
    )
    notices = found.notices
    if look.query.get("status", "active") != "active":
        notices = ["A search finds the notes that hold now. Clear it to list notes by their status.", *notices]
    return {"notes": found.notes, "notices": notices, "cursor": None}


async def _list(look: Look) -> dict[str, Any]:
    page = await look.services.notes.page(look.caller, look.asked(ListQuery, limit=_RESULTS))
    return {"notes": page.notes, "notices": page.notices, "cursor": page.next_cursor}


ROUTES = [knowledge]
