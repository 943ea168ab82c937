"""Asks the server what the session must be told: at each prompt, and when it touches a file that a card waits for."""

import contextlib
import os

from cully.hooks.watch import Watch, named_paths
from cully.local import hook_log
from cully.local.config import client_setting
from cully.local.credentials import current_sign_in
from cully.local.git.checkout import check_project_keys
from cully.local.journal import Journal
from cully.remote.transport import TooSlow
from cully.session.events import Answer
from cully.session.places import Place, place_of, working_place
from cully.session.server_calls import Contact
from cully.session.unsaved import last
from cully.shared.errors import CullyError
from cully.shared.limits import BRIEF_TOKENS, PUSH_TOKENS
from cully.shared.text import estimated_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SECONDS = 0.7


def on_prompt(contact: Contact, prompt: str) -> Answer | None:
    place = working_place(contact.enablement(), contact.folder, contact.journal.edited_paths())
    contact.arrive(place)
    if place is None or contact.patience.is_resting():
        return None
    watch = Watch(contact.ref)
    if watch.root != place.root:
        watch.begin(place.root)
    cue = {}
    if _may_push(contact.agent, place.root):
        from cully.hooks.prompt_query import cue_of

        query, named = cue_of(prompt), named_paths(prompt, contact.folder, place.root)
        if query or named:
            # No tool call brought the cards for a subagent's edits, or for those made while the server was away.
            watch.touch(watch.waited_for(place.own_paths(contact.journal.edited_paths(after="compact"))))
            cue = {"query": query, **_files(contact, place, watch, named)}
    try:
        text = _ask(contact, place, watch, cue)
    except CullyError as error:
        hook_log.fault(contact.agent, "prompt", error)
        if isinstance(error, TooSlow):
            contact.deliver_queue(0)
        return None
    if text:
        contact.deliver_queue(0)  # sending it here could use up the time in which the answer has to be given
        return Answer(context=text)
    contact.deliver_queue()
    return None


def on_files(agent: str, ref: str, journal: Journal, folder: str, paths: list[str]) -> Answer | None:
    if not _may_push(agent, Watch(ref).root):
        return None
    contact = Contact(agent, ref, journal, folder, current_sign_in())
    with Watch(ref).turn():
        watch = Watch(ref)
        place = place_of(contact.enablement(), watch.root)
        paths = _own(place, watch.waited_for(paths)) if place else []
        if place is None or not paths:
            return None
        contact.arrive(place)
        watch.touch(paths)
        watch.keep()
        if contact.patience.is_resting():
            return None
        watch.loaded = None  # the file may have brought its folder's instructions
        text = _ask(contact, place, watch, _files(contact, place, watch, []))
    return Answer(context=text) if text else None


def _may_push(agent: str, root: str) -> bool:
    try:
        check_project_keys(root)
        return client_setting("push") == "on"
    except CullyError as error:
        hook_log.fault(agent, "push", error)  # it may have been meant as off
        return False


def _own(place: Place, paths: list[str]) -> list[str]:
    return place.own_paths([os.path.join(place.root, path) for path in dict.fromkeys(paths)])


def _files(contact: Contact, place: Place, watch: Watch, named: list[str]) -> "dict[str, Any]":
    if watch.loaded is None:
        from cully.hooks.loaded import loaded_digests

        watch.loaded = loaded_digests(contact.agent, place.root, contact.folder, watch.touched)
    return {"paths": _own(place, [*watch.touched, *named]), "loaded": watch.loaded}


def _ask(contact: Contact, place: Place, watch: Watch, cue: "dict[str, Any]") -> str:
    report = contact.report(place)
    read_offline = last(contact.journal.entries(), "cached").get("notes", [])
    reply = contact.fetch("/prompt", {"session": report, "cached": read_offline, **cue}, _SECONDS, until_passed_on=True)
    contact.told(report)
    withdrawn = reply.get("withdrawn", [])
    news = _within(BRIEF_TOKENS, contact, place, reply["text"], reply.get("notes", []))
    told = []
    for note in (note for note in read_offline if note in withdrawn):
        longer = news if note in news else f"{news}\n{_notice(note)}".lstrip()
        if estimated_tokens(longer) <= BRIEF_TOKENS:  # else at the next prompt
            news = longer
            told.append(note)
    pack = _within(PUSH_TOKENS, contact, place, str(reply.get("pack") or ""), reply.get("notes", []))
    with contextlib.suppress(OSError):
        watch.wait_for(reply.get("watch"))
        watch.keep()
        if told:
            contact.journal.add("cached", notes=[note for note in read_offline if note not in told])
    contact.passed_on()
    return "\n".join(filter(None, [news, pack]))


def _within(tokens: int, contact: Contact, place: Place, text: str, notes: "list[dict[str, Any]]") -> str:
    """Whole or not at all: a cut could leave stored text unquoted, or turn a rule's meaning."""
    if estimated_tokens(text) > tokens:
        error = CullyError("The server answered a prompt past its budget.", "Upgrade Cully on both sides.")
        hook_log.fault(contact.agent, "prompt", error)
        return ""
    fresh = contact.with_freshness(text, [note for note in notes if f"[{note['id']}] " in text], place)
    return fresh if estimated_tokens(fresh) <= tokens else text


def _notice(note_id: str) -> str:
    return f"Cully: {note_id}, from the cached brief, no longer holds. Do not rely on it; cully_get may say why."
