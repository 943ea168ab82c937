"""`/mcp`: the official SDK, stateless, with JSON replies."""

import time
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent
from starlette.requests import Request

from cully.shared.parts import PARTS_KEY
from cully_server.base.errors import NotFound, echo
from cully_server.base.logs import as_service_error, log, request_id
from cully_server.features.services import Services
from cully_server.features.writing import call_ids
from cully_server.identity.access import Caller
from cully_server.identity.agents import CALL_ID_KEY, agent_label
from cully_server.web.mcp.replies import with_zone_said
from cully_server.web.mcp.tools import INSTRUCTIONS, TOOLS


class Endpoint:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._sdk = StreamableHTTPSessionManager(self._server(), json_response=True, stateless=True)
        # `Admission` has checked the host, the origin, the size and the token already.
        self.handle: Callable[[Any, Any, Any], Awaitable[None]] = self._sdk.handle_request
        self.run = self._sdk.run

    def _server(self) -> Server[Any]:
        """The SDK's low-level one, since its high-level one drops unknown arguments silently."""
        declared = {name: tool.declaration() for name, tool in TOOLS.items()}

        async def list_tools(_context: ServerRequestContext[Any], _params: object) -> ListToolsResult:
            return ListToolsResult(tools=list(declared.values()))

        async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
            assert context.request is not None
            client = context.session.client_params
            return await self._call_tool(context.request, params, client.client_info.name if client else None)

        return Server(
            "cully",
            version=version("cully"),
            instructions=INSTRUCTIONS,
            get_tool_input_schema=lambda name: declared[name].input_schema if name in declared else None,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )

    async def _call_tool(self, request: Request, params: CallToolRequestParams, client: str | None) -> CallToolResult:
        tool, started, outcome = TOOLS.get(params.name), time.perf_counter(), "ok"
        meta = None
        try:
            if tool is None:
                raise NotFound(f"There is no tool {echo(params.name)}.", f"The tools are: {', '.join(TOOLS)}.")
            caller, call_id = _caller(request, client), _call_id(request, params)
            reply = await tool.answer(self._services, caller, params.arguments or {}, call_id)
            text = with_zone_said(reply.text)
            if (params.meta or {}).get(PARTS_KEY) and (data := reply.for_labels()):
                meta = {PARTS_KEY: data}
        except Exception as raised:
            error = as_service_error(raised)
            text, outcome = f"{error} (request {request_id()})", "refused" if error.status < 500 else "failed"
        name = params.name if tool else "other"
        self._services.metrics.tool_call(name, outcome, time.perf_counter() - started)
        if outcome != "ok":
            log.info("tool_error", tool=name, outcome=outcome)
        return CallToolResult(content=[TextContent(text=text)], is_error=outcome != "ok", _meta=meta)


def _call_id(request: Request, params: CallToolRequestParams) -> str | None:
    named = request.headers.get(call_ids.HEADER) or (params.meta or {}).get(CALL_ID_KEY)
    return str(named) if named else None


def _caller(request: Request, client: str | None) -> Caller:
    """Whatever its token, a call through MCP is made by a model, and has an agent's rights."""
    caller: Caller = request.scope["user"]
    return caller.as_agent(caller.agent or agent_label(client))
