"""The member's other sessions that may still be at work: on this machine by their journals, else as last heard."""

import contextlib
import os
import time

from cully.local.home import home_path
from cully.local.journal import Journal, last, not_handed_off, recent_journals
from cully.session.others_work import KnownWork
from cully.session.worktrees import repository_of, worktree_at
from cully.shared.limits import LIVE_SESSION_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

_MOST_JOURNALS = 20
# A session that is resumed after days is no longer at work on what it edited then.
_EDITS_COUNT_SECONDS = 86_400
_SIGNS_OF_LIFE = ("start", "prompt", "edit", "command", "tool", "saved", "stop", "end")


class Live:
    """`root` is the working tree of its `files`, and empty on another machine."""

    def __init__(self, ref: str, agent: str, active_at: float, files: list[str], unsaved: list[str]) -> None:
        self.ref, self.agent, self.active_at, self.files, self.unsaved = ref, agent, active_at, files, unsaved
        self.root = ""
        self.branch: str | None = None


def live_here(own_ref: str, own_entries: "list[Entry]") -> list[Live]:
    """One for each working tree that a session has edited in."""
    place, oldest, found = last(own_entries, "place"), time.time() - LIVE_SESSION_SECONDS, []
    cleared = last([entry for entry in own_entries if entry.get("cleared")], "start")
    for _, ref, _ in [each for each in recent_journals(oldest) if each[1] != own_ref][:_MOST_JOURNALS]:
        # One damaged journal must not hide the others.
        with contextlib.suppress(OSError, LookupError, TypeError):
            entries = Journal(ref).entries()
            its, latest = last(entries, "place"), last(entries, *_SIGNS_OF_LIFE)
            if (its["owner"], its["project"]) != (place["owner"], place["project"]):
                continue
            # Not every agent ends the session that it clears.
            if (
                cleared
                and (its["agent"], its["root"]) == (place["agent"], place["root"])
                and latest["at"] <= cleared["at"]
            ):
                cleared = {}
            elif latest["kind"] != "end" and not latest.get("failure") and latest["at"] > oldest:
                found += _in_each_tree(ref, entries, latest["at"])
    return found


def live_elsewhere(known: KnownWork) -> list[Live]:
    oldest, found = time.time() - LIVE_SESSION_SECONDS, []
    for heard in known.sessions:
        active_at = known.heard_at - heard["silent_seconds"]
        if active_at > oldest and not os.path.exists(home_path("sessions", f"{heard['ref']}.jsonl")):
            found.append(Live(heard["ref"], heard["agent"] or "", active_at, heard["files"], heard["unsaved"]))
            found[-1].branch = heard["branch"]
    return found


def edits_by_tree(entries: "list[Entry]", some: "list[Entry]") -> dict[str, list[str]]:
    """Those among `some` of a journal's entries, latest first, in the working trees of the session's repository."""
    home: str = last(entries, "place").get("root", "")
    edits = [entry for entry in reversed(some) if entry["kind"] == "edit"] if home else []
    linked = {edit["worktree"] for edit in edits if edit.get("worktree", home) != home}
    own = {home, *(root for root in linked if worktree_at(entries, root).get("repository") == repository_of(home))}
    trees: dict[str, dict[str, None]] = {}
    for edit in edits:
        if (root := edit.get("worktree", home)) in own and edit["path"].startswith(top := os.path.join(root, "")):
            trees.setdefault(root, {})[edit["path"].removeprefix(top).replace(os.sep, "/")] = None
    return {root: list(paths) for root, paths in trees.items()}


def _in_each_tree(ref: str, entries: "list[Entry]", active_at: float) -> list[Live]:
    place = last(entries, "place")
    start = max(place.get("owned_from", 0), time.time() - _EDITS_COUNT_SECONDS)
    recent = [entry for entry in entries if entry["at"] >= start]
    unsaved, found = edits_by_tree(entries, not_handed_off(recent)), []
    for root, files in edits_by_tree(entries, recent).items():
        found.append(Live(ref, place["agent"], active_at, files, unsaved.get(root, [])))
        found[-1].root = root
    return found
