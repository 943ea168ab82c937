"""Asks for the brief, and joins it with the member's unfinished work. Without the server it gives the cached one."""

import contextlib

from cully.hooks.loaded_instructions import loaded_digests
from cully.hooks.push import noted_files
from cully.hooks.triggered import Triggers
from cully.hooks.watched_paths import WatchedPaths
from cully.local import hook_log
from cully.local.brief_cache import BriefCache, bounded
from cully.local.expiry import time_left_if_short
from cully.local.journal import last
from cully.remote import transport
from cully.remote.queue_notice import queue_notice
from cully.session.client import SessionClient
from cully.session.events import Answer
from cully.session.merges import cached_after_merges, session_brief
from cully.session.other_sessions import Unfinished
from cully.session.others_work import KnownWork
from cully.session.repos import Repo, member_key
from cully.shared.errors import CullyError, TokenRefused
from cully.shared.limits import BRIEF_TOKENS
from cully.shared.parts import render
from cully.shared.text import estimated_tokens, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.shared.wire.activity import BriefQuery

_CAUSE_CHARS = 300
_MOST_READ_OFFLINE = 50
_QUEUE_TOKENS = 250


def briefing(client: SessionClient, repo: Repo, compacted: bool) -> Answer:
    """A probe is told the same, and nothing counts as given to it."""
    cache = BriefCache(client.sign_in, repo.project, repo.checkout.branch if repo.checkout else None)
    client.deliver_queue()
    unfinished = Unfinished(client.sign_in, repo, client.ref, compacted=compacted)
    asked: BriefQuery = {"project": repo.project, "earlier": unfinished.reports(), "compacted": compacted}
    asked |= {"reserved_tokens": unfinished.reserved_tokens()}
    here = client.report(repo)
    if client.is_probe:
        asked |= {"branch": here["branch"], "remote": here["remote"], "on_trunk": here["on_trunk"]}
        asked |= {"folder": here["folder"], "files": here["files"]}
    else:
        asked |= {"session": here}
    # An agent reads its instruction files anew at each start, and a compaction ends what its files had brought.
    watch = WatchedPaths(client.ref)
    watch.begin(repo.root)
    watch.loaded = loaded_digests(client.agent, repo.root, client.folder)
    noted = None if client.is_probe else noted_files(client, repo, watch)
    known = KnownWork(member_key(client.sign_in), repo.project)
    if noted:
        asked |= {"known_threads": known.digest, "known_triggers": Triggers(watch).digest}
    try:
        reply = session_brief(client, repo, asked | {"loaded": watch.loaded, "noted": noted.cursor if noted else None})
    except CullyError as error:
        hook_log.fault(client.agent, "brief", error)
        with contextlib.suppress(OSError):
            unfinished.remember([])
            if not client.is_probe:
                watch.save()
        waiting = queue_notice(client.queue, repo.project, _QUEUE_TOKENS)
        room = BRIEF_TOKENS - estimated_tokens(waiting)
        return Answer(context=_without_the_server(client, repo, cache, unfinished, error, room) + waiting)
    brief, notes = reply["parts"], reply["notes"]
    bounded(render(brief))
    known.keep(reply.get("others"))
    try:
        if not compacted:  # that one speaks of this session, and the next would take it for its own
            cache.keep(brief, notes)
        unfinished.remember(reply["covered"], reply["unfinished"])
        if not client.is_probe:
            watch.wait_for(reply["watch"])
            watch.save()
        if noted:
            noted.update(reply.get("noted"))
            Triggers(watch).keep(reply.get("trigger_list"))
        if reply["project"] != repo.project and not client.is_probe:
            # The brief tells the model to use the server's name.
            client.journal.add("alias", project=repo.project, of=reply["project"])
    except OSError as error:
        hook_log.fault(client.agent, "brief", error)
    text = _reminder(reply["sign_in_by"]) + client.with_labels(unfinished.placed(brief, reply), notes, repo)
    if reply.get("is_empty"):
        from cully.hooks.import_hint import import_hint

        text += import_hint(repo)
    return Answer(context=text + queue_notice(client.queue, repo.project, BRIEF_TOKENS - estimated_tokens(text)))


def _without_the_server(
    client: SessionClient, repo: Repo, cache: BriefCache, unfinished: Unfinished, error: CullyError, room: int
) -> str:
    work, pause = unfinished.text(), ""
    work = work and f"{work}\n\n"
    if isinstance(error, TokenRefused | transport.Refused):
        return work + bounded(f"Cully has no brief: {error.message} Tell the user: {error.hint}")
    if isinstance(error, transport.Paused):
        pause = f"Tell the user: {shorten(str(error), _CAUSE_CHARS)}\n"
    brief, notes = cache.instead_of_the_server(room - estimated_tokens(pause + work))
    with contextlib.suppress(OSError):
        if not isinstance(error, transport.TooSlow) and hook_log.is_direct(client.agent):
            client.journal.add("away")
        if notes and not client.is_probe:
            # The server does not know that this session has read them.
            earlier = last(client.journal.entries(), "cached").get("notes", [])
            read = dict.fromkeys([*earlier, *(note["id"] for note in notes)])
            client.journal.add("cached", notes=list(read)[-_MOST_READ_OFFLINE:])
    brief = cached_after_merges(client, repo, brief, notes)
    return pause + client.with_labels(unfinished.placed(brief), notes, repo)


def _reminder(sign_in_by: object) -> str:
    left = time_left_if_short(sign_in_by)
    return f"Tell the user: Cully's sign-in ends in {left}. Run `cully login` to renew it.\n" if left else ""
