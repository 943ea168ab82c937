"""A session's start: the member's unfinished work, and the brief."""

import contextlib
import os

from cully.hooks.hook import Hook, choose_folder
from cully.hooks.loaded import loaded_digests
from cully.hooks.watch import Watch
from cully.local import hook_log
from cully.local.brief_cache import BriefCache, bounded
from cully.local.journal import prune_journals
from cully.remote import transport
from cully.remote.queue_notice import queue_notice
from cully.session.events import Answer, SessionStarted
from cully.session.places import Place, place_of
from cully.session.server_calls import Contact
from cully.session.unfinished import Unfinished
from cully.session.unsaved import last
from cully.shared.deadlines import time_left_if_short
from cully.shared.errors import CullyError, TokenRefused
from cully.shared.limits import BRIEF_TOKENS
from cully.shared.text import estimated_tokens, shorten

_CAUSE_CHARS = 300
_MOST_READ_OFFLINE = 50
_QUEUE_TOKENS = 250


def handle(hook: Hook, event: SessionStarted) -> Answer | None:
    if not os.environ.get("CULLY_PROBE"):
        with hook.recording():
            hook.record_opening("start", event, folder=event.folder)
    choose_folder(event)
    return _brief(hook.contact(event.folder))


def _brief(contact: Contact) -> Answer | None:
    prune_journals()
    place = place_of(contact.enablement(), contact.folder)
    contact.arrive(place)
    if place is None:
        return None
    cache = BriefCache(contact.sign_in, place.project)
    contact.deliver_queue()
    unfinished = Unfinished(contact.sign_in, place, contact.ref)
    session = {} if contact.is_probe else {"session": contact.report(place), "earlier": unfinished.reports()}
    # An agent reads its instruction files anew at each start, and a compaction ends what its files had brought.
    watch = Watch(contact.ref)
    watch.begin(place.root)
    watch.loaded = loaded_digests(contact.agent, place.root, contact.folder)
    try:
        reply = contact.fetch("/brief", {"project": place.project, "loaded": watch.loaded} | session)
    except CullyError as error:
        hook_log.fault(contact.agent, "brief", error)
        with contextlib.suppress(OSError):
            unfinished.remember([])
            if not contact.is_probe:
                watch.keep()
        waiting = queue_notice(contact.queue, place.project, _QUEUE_TOKENS)
        room = BRIEF_TOKENS - estimated_tokens(waiting)
        return Answer(context=_without_the_server(contact, place, cache, unfinished.text(), error, room) + waiting)
    brief, notes = bounded(reply["text"]), reply.get("notes", [])
    try:
        cache.keep(reply.get("lasting_text", brief), notes)
        unfinished.remember(reply.get("covered", []))
        if not contact.is_probe:
            watch.wait_for(reply.get("watch"))
            watch.keep()
        if reply.get("project", place.project) != place.project and not contact.is_probe:
            # The brief tells the model to use the server's name.
            contact.journal.add("alias", project=place.project, of=reply["project"])
    except OSError as error:
        hook_log.fault(contact.agent, "brief", error)
    text = _reminder(reply.get("sign_in_by")) + contact.with_freshness(brief, notes, place)
    return Answer(context=text + queue_notice(contact.queue, place.project, BRIEF_TOKENS - estimated_tokens(text)))


def _without_the_server(
    contact: Contact, place: Place, cache: BriefCache, work: str, error: CullyError, room: int
) -> str:
    work = work and f"{work.rstrip()}\n\n"
    if isinstance(error, TokenRefused | transport.Refused):
        return work + bounded(f"Cully has no brief: {error.message} Tell the user: {error.hint}")
    if isinstance(error, transport.Paused):
        work += f"Tell the user: {shorten(str(error), _CAUSE_CHARS)}\n"
    text, notes = cache.instead_of_the_server(room - estimated_tokens(work))
    with contextlib.suppress(OSError):
        if not isinstance(error, transport.TooSlow) and hook_log.is_direct(contact.agent):
            contact.journal.add("away")
        if notes and not contact.is_probe:
            # The server does not know that this session has read them.
            earlier = last(contact.journal.entries(), "cached").get("notes", [])
            read = dict.fromkeys([*earlier, *(note["id"] for note in notes)])
            contact.journal.add("cached", notes=list(read)[-_MOST_READ_OFFLINE:])
    return work + contact.with_freshness(text, notes, place)


def _reminder(sign_in_by: object) -> str:
    left = time_left_if_short(sign_in_by)
    return f"Tell the user: Cully's sign-in ends in {left}. Run `cully login` to renew it.\n" if left else ""
