"""Matches a session's edits against the work that goes on beside it. Without a match, it loads and asks nothing."""

import os
import time

from cully.hooks.listener import Listener
from cully.hooks.overlap_match import TOLD, Match, files_of, key_of
from cully.hooks.watched_paths import WatchedPaths
from cully.local import time_limits
from cully.local.journal import last, since
from cully.session.live_sessions import Live, edits_by_tree, live_elsewhere, live_here
from cully.session.others_work import KnownWork

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cully.hooks.touch import Touch
    from cully.local.jsonl import Entry
    from cully.session.client import SessionClient
    from cully.shared.wire.activity import OthersThread

_EARLIER_NAMES = "earlier names"
_MOST_FOLLOWED = 5
_MOST_LOOKED_FOR = 500


def at_edit(touch: "Touch") -> str:
    hook = touch.hook
    just_edited = {os.path.join(touch.root, path) for path in touch.edited}
    entries = hook.journal.entries()
    matches = _matches(hook.ref, entries, sessions_beside(hook.ref, entries), touch.listener, just_edited)
    if not matches:
        return ""
    from cully.hooks.overlap_telling import report_at_once, tell

    client = hook.client(touch.folder)
    seconds = hook.began + time_limits.NETWORK_SECONDS - time.monotonic()
    text = tell(client, touch.listener, touch.watch.budget, matches, seconds)
    if text:
        report_at_once(client, touch.watch.root)
    return text


def at_prompt(client: "SessionClient", beside: list[Live]) -> str:
    """What no edit could say: the other's work came later, the turn had no room, or only a subagent heard."""
    listener = Listener(client.ref)
    if not (matches := _matches(client.ref, client.journal.entries(), beside, listener, None)):
        return ""
    from cully.hooks.overlap_telling import tell

    return tell(client, listener, WatchedPaths(client.ref).budget, matches, client.seconds_left())


def sessions_beside(ref: str, entries: "list[Entry]") -> list[Live]:
    """Those on this machine that this one could overlap with."""
    return live_here(ref, entries) if _can_overlap(entries) else []


def _can_overlap(entries: "list[Entry]") -> bool:
    return bool(last(entries, "place").get("project") and last(entries, "edit"))


def _matches(
    ref: str, entries: "list[Entry]", beside: list[Live], listener: Listener, just_edited: set[str] | None
) -> list[Match]:
    """The latest work first. With `just_edited`, only the work that has one of those files."""
    if not _can_overlap(entries):
        return []
    place = last(entries, "place")
    known = KnownWork(place["owner"], place["project"])
    threads = (thread for thread in known.threads if ref not in thread["your_sessions"])
    everyone: list[OthersThread | Live] = [*beside, *live_elsewhere(known), *threads]
    others = [other for other in everyone if key_of(other) not in listener.kept.get(TOLD, ())]
    own = entries if just_edited else since(entries, "compact")
    return [
        match
        for root, paths in (edits_by_tree(entries, own).items() if others else ())
        for match in _in_tree(root, paths, others, listener, just_edited)
    ]


def _in_tree(
    root: str, paths: list[str], others: "list[OthersThread | Live]", listener: Listener, just_edited: set[str] | None
) -> "Iterator[Match]":
    now = [path for path in paths if just_edited is None or os.path.join(root, path) in just_edited]
    if just_edited and now:
        _follow_renames(root, now, others, listener)
    earlier = listener.kept.get(_EARLIER_NAMES, {})
    names = {name: path for path in (*now, *paths) for name in (path, *earlier.get(os.path.join(root, path), ()))}
    for other in others:
        theirs = set(files_of(other))
        shared = {name: path for name, path in names.items() if name in theirs}
        if not set(now).isdisjoint(shared.values()):
            yield Match(other, root, shared)


def _follow_renames(root: str, paths: list[str], others: "list[OthersThread | Live]", listener: Listener) -> None:
    """Once for each file, and only if the others have changed one that is not here under that name."""
    new = [path for path in paths if os.path.join(root, path) not in listener.kept.get(_EARLIER_NAMES, ())]
    theirs = list(dict.fromkeys(path for other in others for path in files_of(other))) if new else []
    if len(theirs) <= _MOST_LOOKED_FOR and all(os.path.lexists(os.path.join(root, path)) for path in theirs):
        return
    from cully.local.git.checkout import find_checkout
    from cully.local.git.renames import Renames

    if checkout := find_checkout(root):
        renames = Renames(checkout, time.monotonic() + time_limits.GIT_SECONDS / 2)
        found = {os.path.join(root, path): renames.earlier_names(path) for path in new[:_MOST_FOLLOWED]}
        with listener:
            listener.kept.setdefault(_EARLIER_NAMES, {}).update(found)
