"""The bridge's requests to the server's `/mcp`."""

import binascii
import contextlib
import json
import re

from cully.bridge.messages import CAPABILITIES_KEY, CLIENT_KEY, VERSION_KEY, encoded, part
from cully.local.credentials import SignIn, agent_token, current_sign_in
from cully.remote import transport
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.bridge.messages import Message

_VERSION = "2026-07-28"
_TOO_MANY_REQUESTS = 429
_LISTING_SECONDS = 5


def sign_in_to(url: str | None) -> SignIn:
    """That of this moment. `url` stands in an agent's settings; without one, any server will do."""
    if url and agent_token(url) is None:
        raise CullyError(
            f"This machine's agents are not signed in to {url}.",
            "Ask the user to run `cully status`, which names the fix.",
        )
    return current_sign_in()


def ask(
    sign_in: SignIn, method: str, params: "Message", *, agent: str, seconds: float, call_id: str | None = None
) -> "Message":
    """The result. The request is the bridge's own: the agent's `_meta` holds paths, remotes and its session's id."""
    meta = {VERSION_KEY: _VERSION, CLIENT_KEY: {"name": agent, "version": ""}, CAPABILITIES_KEY: {}}
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta | part(params, "_meta")}}
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": _VERSION, "Mcp-Method": method}
    if "name" in params:
        headers["Mcp-Name"] = _header_value(params["name"])
    if call_id:
        headers[transport.CALL_ID_HEADER] = call_id
    token = sign_in.agent_token or sign_in.token
    status, body = transport.request(
        sign_in, token, "POST", "/mcp", encoded(request), agent=agent, seconds=seconds, headers=headers
    )
    return _result(sign_in.url, status, body)


def _result(url: str, status: int, body: bytes) -> "Message":
    reply: Message = {}
    with contextlib.suppress(ValueError):
        reply = parsed if isinstance(parsed := json.loads(body), dict) else {}
    if status >= 500 or status == _TOO_MANY_REQUESTS:
        raise transport.away(url, status, body)
    if status == 401:
        raise CullyError(
            f"The Cully server at {url} does not accept the agents' token.",
            "Ask the user to run `cully login`, which renews it.",
        )
    if "jsonrpc" in reply and "result" in reply:
        return part(reply, "result")
    if "jsonrpc" in reply and "error" in reply:
        raise CullyError(f"The server refused the call: {part(reply, 'error').get('message')}")
    if "detail" in reply:
        raise CullyError(str(reply["detail"]), str(reply.get("hint") or ""))
    # A proxy's or a hotel's page: Cully's own server has not been reached.
    raise transport.Unreachable(f"{url} answered {status}, and not as a Cully server.")


def _header_value(text: str) -> str:
    if re.fullmatch(r"[\w./-]+", text, re.ASCII):
        return text
    return f"=?base64?{binascii.b2a_base64(text.encode(errors='replace'), newline=False).decode()}?="


def list_tools(sign_in: SignIn, agent: str) -> "Message":
    opening = ask(sign_in, "server/discover", {}, agent=agent, seconds=_LISTING_SECONDS)
    listing = ask(sign_in, "tools/list", {}, agent=agent, seconds=_LISTING_SECONDS)
    return {"instructions": opening.get("instructions"), "tools": listing.get("tools")}
