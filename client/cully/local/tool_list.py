"""The tools and the instructions, read from this machine so that an agent's start never waits for the server."""

import contextlib
import json
import os

from cully.local.credentials import SignIn, current_sign_in
from cully.local.home import write_private
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Written by `make docs` from the server's code.
SHIPPED = os.path.join(os.path.dirname(__file__), "tools.json")


def known() -> "dict[str, Any]":
    """What the server listed last, which may be of another version than this client; else what was shipped."""
    with contextlib.suppress(CullyError, OSError, ValueError):
        if _is_whole(saved := _read(_path(current_sign_in()))):
            return saved
    return _read(SHIPPED)


def argument_names(tool: str) -> list[str]:
    schema = next((each.get("inputSchema") for each in known()["tools"] if each.get("name") == tool), None)
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return list(properties) if isinstance(properties, dict) else []


def save(sign_in: SignIn, listing: "dict[str, Any]") -> bool:
    """Whether its tools are other than the known ones."""
    if not _is_whole(listing):
        return False
    before = known()
    write_private(_path(sign_in), json.dumps(listing), durable=False)
    return bool(listing["tools"] != before["tools"])


def _path(sign_in: SignIn) -> str:
    return sign_in.server_path("tools.json")


def _read(path: str) -> "dict[str, Any]":
    with open(path, encoding="utf-8-sig") as file:
        content = json.load(file)
    return content if isinstance(content, dict) else {}


def _is_whole(listing: "dict[str, Any]") -> bool:
    tools = listing.get("tools")
    has_tools = isinstance(tools, list) and bool(tools) and all(isinstance(tool, dict) for tool in tools)
    return has_tools and isinstance(listing.get("instructions"), str)
