"""Conversations and open items."""

from litestar import Response, get, post
from litestar.openapi import ResponseSpec

from cully_server.features.capture.conversation_models import Capture, Captured
from cully_server.notes.models import NotePage
from cully_server.notes.queries import ActionsQuery
from cully_server.web.binding import Call, Uses, agents_body, query, takes
from cully_server.web.problems import PROBLEMS

_REPEAT = {200: ResponseSpec(Captured, description="All of it was there already.", generate_examples=False)}


@post("/conversations", operation_class=takes(body=Capture), responses=PROBLEMS | _REPEAT)
async def capture(request: Call, services: Uses) -> Response[Captured]:
    """Save the decisions and open items of a conversation: all of them, or none. A repeat changes nothing.

    An item's `type` is `action`, `blocker`, `requirement`, `scope_change`, `finding`, `status_update`, `decision` or
    `fact`. The last two are superseded, and the others can be resolved. Each item becomes a note, with its `detail`
    as `approach`, and stays if the conversation is retired or erased.

    These other names are accepted too: `action_item`, `task`, `todo` and `follow_up` for an action, `scope` for a
    scope change, `research_finding`, `research` and `insight` for a finding, `status` and `update` for a status
    update, and `context` and `info` for a fact.

    A later capture adds items to the same conversation only if it has the `date` or `reference`. It does not change a
    known item's `detail`, `tags` or `due`, so update those by the item's id.
    """
    captured = await services.conversations.capture(request.user, await agents_body(request, Capture))
    return Response(captured, status_code=201 if captured.created else 200)


@get("/actions", operation_class=takes(query=ActionsQuery), responses=PROBLEMS)
async def list_actions(request: Call, services: Uses) -> NotePage:
    """List the open actions and blockers by their due dates, so the overdue come first."""
    return await services.notes.page(request.user, query(request, ActionsQuery))


ROUTES = [capture, list_actions]
