"""Where the session that makes a call is. It may have moved since the bridge was started."""

import os
from collections.abc import Sequence

from cully.bridge.messages import NO_SUCH_METHOD, part
from cully.bridge.pipe import Pipe
from cully.session.agents import Agent
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.bridge.messages import Message


def session_folders(meta: "Message", pipe: Pipe, *, agent: str, senders: Sequence[Agent], has_roots: bool) -> list[str]:
    """One folder, or the several of an editor's window."""
    folders = [folder for each in senders if each.workspaces_keys for folder in part(meta, *each.workspaces_keys)]
    if not folders and has_roots:
        folders = _roots(pipe)
    if any(each.name == agent and each.works_in_first_root for each in senders):
        del folders[1:]
    folders = folders or [os.getcwd()]
    present = [folder for folder in folders if os.path.isabs(folder) and os.path.isdir(folder)]
    if not present:
        raise CullyError(f"The agent's folder {folders[0][:200]} does not exist.")
    return present


def _roots(pipe: Pipe) -> list[str]:
    """Asked at each call: an agent may enter a worktree without a notification."""
    from urllib.parse import unquote, urlsplit

    response = pipe.ask("roots/list")
    if part(response, "error").get("code") == NO_SUCH_METHOD:
        return []
    roots = part(response, "result").get("roots")
    if not isinstance(roots, list) or not all(isinstance(root, dict) and "uri" in root for root in roots):
        raise CullyError("The agent did not say which folder it works in.")
    addresses = [str(root["uri"]) for root in roots]
    return [unquote(urlsplit(uri).path) if uri.startswith("file:") else uri for uri in addresses]
