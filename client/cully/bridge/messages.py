"""JSON-RPC messages, in the parts of MCP that the bridge speaks."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Message: TypeAlias = dict[str, Any]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
NO_SUCH_METHOD = -32601
INTERNAL_ERROR = -32603

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


def part(message: "Message", *names: str) -> "Message":
    """The object under these names, or an empty one."""
    for name in names:
        inner = message.get(name)
        message = inner if isinstance(inner, dict) else {}
    return message


def encoded(message: "Message") -> bytes:
    # A lone surrogate has no UTF-8 form, and `backslashreplace` writes it as JSON would.
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def result(request: "Message", fields: "Message") -> "Message":
    """Since 2026-07-28 a request names its own version, and its result must say what kind it is."""
    if VERSION_KEY not in part(request, "params", "_meta"):
        return {"result": fields}
    caching = {"ttlMs": 0, "cacheScope": "private"} if request["method"] == "tools/list" else {}
    return {"result": fields | caching | {"resultType": "complete"}}


def error(code: int, text: str) -> "Message":
    return {"error": {"code": code, "message": text}}


def failure(request: "Message", text: str) -> "Message":
    """A tool's error reaches the model, while the protocol's may reach a log alone."""
    if request["method"] == "tools/call":
        return result(request, {"content": [{"type": "text", "text": text}], "isError": True})
    return error(INTERNAL_ERROR, text)
