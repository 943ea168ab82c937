"""When one error keeps coming back, asks once whether the project's memory knows it."""

import os
import re

from cully.local import hook_log, time_limits
from cully.local.config import client_setting
from cully.local.journal import Journal, last
from cully.session.events import Answer, CommandRan
from cully.session.unsaved_work import owned
from cully.shared.digest import sha256_hex
from cully.shared.errors import CullyError

_FAILURES = 3
_MOST_REMEMBERED = 50
_INTRODUCTION = "Cully: this error keeps coming back, and the project has a note that matches it."
_FOLDER_CHANGE = r"""(?<![\w-])(?:cd|pushd|-C|--prefix|--cwd|--directory)[ =]+("[^"]*"|'[^']*'|(?:\\.|[^\s;&|)])+)"""
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


def on_failure(agent: str, ref: str, journal: Journal, event: CommandRan, signature: str) -> Answer | None:
    key = _key(signature)
    entries = owned(journal.entries())
    failures = sum(_key(entry["error"]) == key for entry in entries if entry["kind"] == "command" and "error" in entry)
    if failures < _FAILURES or key in last(entries, "looked_up").get("errors", []):
        return None
    try:
        preview = _look_up(agent, ref, journal, event, signature) if client_setting("push") == "on" else ""
    except CullyError as error:
        hook_log.fault(agent, "known error", error)
        return None
    return Answer(context=f"{_INTRODUCTION}\n{preview}") if preview else None


def _key(signature: str) -> str:
    """Times, ports and line numbers change from run to run."""
    return sha256_hex(signature.translate(_WITHOUT_DIGITS).encode(errors="replace"))[:12]


def _look_up(agent: str, ref: str, journal: Journal, event: CommandRan, signature: str) -> str:
    from cully.local.brief_cache import bounded
    from cully.local.credentials import current_sign_in
    from cully.local.git.checkout import check_project_keys
    from cully.session.client import SessionClient
    from cully.session.repos import repo_of
    from cully.shared.wire import routes

    client = SessionClient(agent, ref, journal, event.ran_in, current_sign_in())
    enablement, visited = client.enablement(), _visited_folders(event)
    repo = repo_of(enablement, event.ran_in)
    # After `cd ../diary`, the error may be that of a repository where Cully is off.
    if repo is None or visited is None or not all(repo_of(enablement, folder) for folder in visited):
        return ""
    check_project_keys(repo.root)
    if client.backoff.is_resting() or not _claim(journal, _key(signature)):
        return ""
    search = routes.find_context(
        {"project": repo.project, "query": signature, "limit": 1, "session_ref": ref, "rerank": False}
    )
    reply = client.call(search, time_limits.KNOWN_ERROR_SECONDS)
    return bounded(reply["text"]) if reply.get("notes") and reply.get("weak") is False else ""


def _visited_folders(event: CommandRan) -> list[str] | None:
    """Those that the command itself changes to. None when only the shell knows one."""
    names = [name.strip("'\"").replace("\\ ", " ") for name in re.findall(_FOLDER_CHANGE, event.command)]
    if any(name == "-" or "$" in name or "`" in name for name in names):
        return None
    return list(filter(os.path.isdir, (os.path.join(event.ran_in, os.path.expanduser(name)) for name in names)))


def _claim(journal: Journal, key: str) -> bool:
    """Of parallel hooks, only one may ask."""
    with journal:
        earlier = last(journal.entries(), "looked_up").get("errors", [])
        if key not in earlier:
            journal.add("looked_up", errors=[*earlier, key][-_MOST_REMEMBERED:])
    return key not in earlier
