"""A tool's refusal has no status of its own; `interfaces` reads one from its words."""

from tests.access.callers import AUTHORS, MEMBERS, NOTES, TEAM_NOTES, WRITERS
from tests.access.row import api, tool

FINDS = {"on": NOTES, "hidden": 200, "shows": "{word}"}

ROWS = [
    api("POST /mcp", MEMBERS, send={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, shows="cully_context"),
    tool("cully_context", MEMBERS, send={"project": "{project}", "query": "retry refunds", "limit": 5}, **FINDS),
    tool("cully_list", MEMBERS, send={"project": "{project}"}, **FINDS),
    tool("cully_get", MEMBERS, on=NOTES, send={"id": "{id}", "session_ref": "{session}"}, shows="{word}"),
    tool("cully_log", WRITERS, on=TEAM_NOTES, send={"project": "{project}", "summary": "{unique}"}),
    # Through MCP every token has an agent's rights: no admin moderates, and no author shares.
    tool("cully_update", WRITERS, on=NOTES, owners=AUTHORS, send={"id": "{spare_id}", "task": "{unique}"}),
    tool("cully_update", WRITERS, on=("private",), owners=set(), send={"id": "{id}", "visibility": "team"}),
]
