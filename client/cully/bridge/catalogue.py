"""The tools and the instructions, read from this machine so that an agent's start never waits for the server."""

import contextlib
import json
import os

from cully.bridge import upstream
from cully.bridge.messages import part
from cully.local.credentials import SignIn, current_sign_in
from cully.local.home import write_private
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.bridge.messages import Message

# Written by `make docs` from the server's code.
SHIPPED = os.path.join(os.path.dirname(__file__), "tools.json")
_SECONDS = 5


def known() -> "Message":
    """What the server listed last, which may be of another version than this client; else what was shipped."""
    with contextlib.suppress(CullyError, OSError, ValueError):
        if _is_whole(kept := _read(_path(current_sign_in()))):
            return kept
    return _read(SHIPPED)


def argument_names(tool: str) -> list[str]:
    listed = (each for each in known()["tools"] if each.get("name") == tool)
    return list(part(next(listed, {}), "inputSchema", "properties"))


def refresh(sign_in: SignIn, agent: str) -> bool:
    """Whether the server's tools are other than the known ones."""
    opening = upstream.ask(sign_in, "server/discover", {}, agent=agent, seconds=_SECONDS)
    listing = upstream.ask(sign_in, "tools/list", {}, agent=agent, seconds=_SECONDS)
    fresh, before = {"instructions": opening.get("instructions"), "tools": listing.get("tools")}, known()
    if not _is_whole(fresh):
        return False
    write_private(_path(sign_in), json.dumps(fresh), durable=False)
    return bool(fresh["tools"] != before["tools"])


def _path(sign_in: SignIn) -> str:
    return sign_in.server_path("tools.json")


def _read(path: str) -> "Message":
    with open(path, encoding="utf-8-sig") as file:
        content = json.load(file)
    return content if isinstance(content, dict) else {}


def _is_whole(catalogue: "Message") -> bool:
    tools = catalogue.get("tools")
    has_tools = isinstance(tools, list) and bool(tools) and all(isinstance(tool, dict) for tool in tools)
    return has_tools and isinstance(catalogue.get("instructions"), str)
