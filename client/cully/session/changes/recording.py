"""Puts the files that a command changed into the journal, as edits."""

import binascii
import contextlib
import os
import time

from cully.local import time_limits
from cully.local.git.checkout import git_dir_of
from cully.local.journal import Journal, last, last_switch, masked
from cully.session.changes.line import Line
from cully.session.changes.search import Differences, NoAnswer, changed_at, differences
from cully.session.events import CommandRan
from cully.session.worktrees import note_worktree, reflog_position
from cully.shared import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

# From a command's end to its hook's start, on a busy machine.
_HOOK_DELAY_SECONDS = 2
# The clock that dates files runs up to this much behind.
_TICK_SECONDS = 0.01
_MOST_DIGESTED_BYTES = 256 * 1024
_MOST_MISSING = 200
_MOST_NEIGHBOURS = 500


def record_changes(journal: Journal, event: CommandRan) -> None:
    now, line = time.time(), Line(event)
    began, ends = now - event.seconds, time.monotonic() + time_limits.CHANGES_SECONDS
    writes, entries = line.may_write(), journal.entries()
    for root in line.roots():
        if last_switch(entries, root).get("kind") == "off":
            continue
        note_worktree(journal, root, may_have_moved=True)
        earlier = [entry for entry in entries if entry["at"] <= round(began, 3) and entry.get("root", root) == root]
        start = _accounted_for(earlier) or now - _HOOK_DELAY_SECONDS
        if event.seconds:
            start = max(start, began - _HOOK_DELAY_SECONDS)
        found = _search(journal, root, start - _TICK_SECONDS, began, line, ends) if writes else {}
        again = {"again": start} if writes and (found is None or line.goes_on()) else {}
        journal.add("searched", root=root, until=round(now, 3), **(found or {}), **again)


def search_again(journal: Journal, searches: "list[Entry]") -> None:
    """For commands that went on in the background, or that git was too slow for."""
    ends = time.monotonic() + time_limits.LATE_CHANGES_SECONDS
    starts = {entry["root"]: entry["again"] for entry in reversed(searches)}
    for root, start in starts.items():
        _search(journal, root, start - _TICK_SECONDS, start, None, ends)


def _accounted_for(entries: "list[Entry]") -> float:
    """What changed before this time is known, or is not the session's: a person works between its turns."""
    latest = last(entries, "start", "prompt", "searched")
    return float(latest.get("until") or latest.get("at", 0))


def _search(journal: Journal, root: str, start: float, began: float, line: Line | None, ends: float) -> "Entry | None":
    """Answers what the next search has to know. None when git gave no answer."""
    try:
        found, answered = differences(root, start, ends), True
    except NoAnswer:
        # The session may be cut off before the next try.
        found, answered = Differences(), False
        named = line.files(root) if line and not line.brings_files() else []
        found.written = {path: changed for path in named if (changed := changed_at(path) or 0) >= start}
    entries = journal.entries()
    known = {entry["path"]: entry for entry in entries if entry["kind"] == "edit"}
    missing = last([entry for entry in entries if "missing_files" in entry and entry["root"] == root], "searched")
    before: list[int] | None = missing.get("missing_files")
    edits: dict[str, Entry] = {}
    positions = {committed: reflog_position(root, committed=committed) for committed in (False, True)}
    for path in [*_written(found, root, line), *_deleted(found, start, line, before)]:
        if len(edits) == limits.FILES:
            break
        earlier = known.get(shown := masked(path, 1_000), {})
        if path in found.written and found.written[path] <= earlier.get("at", 0) - _TICK_SECONDS:
            continue
        # A generator writes the same file again.
        if (content := _content(path)) is None or content != earlier.get("content"):
            edits[shown] = {"path": shown, "content": content, **positions[path in found.committed]}
    worktree = note_worktree(journal, root)
    with journal:
        for edit in edits.values():
            journal.add("edit", **edit, **worktree, same_call=True, began=round(began, 3))
    if not answered:
        return None
    now_missing = sorted(map(_number, found.missing[:_MOST_MISSING]))
    return {"missing_files": now_missing} if now_missing != before else {}


def _written(found: Differences, root: str, line: Line | None) -> list[str]:
    if not (line and line.brings_files()):
        return list(found.written)
    # Git writes its index after the files that it brings. A stash's untracked ones come later, before its ref goes.
    brought = max(changed_at(os.path.join(git_dir_of(root) or root, name)) or 0 for name in ("index", "refs"))
    candidates = list(found.written.items())[: 10 * limits.FILES]
    return [path for path, changed in candidates if changed > brought or line.names(path)]


def _deleted(found: Differences, start: float, line: Line | None, before: list[int] | None) -> list[str]:
    """Only its folder's time tells when a file went. `before` has those that the last search missed already."""
    recent = [
        path
        for path in found.missing[:_MOST_MISSING]
        if _number(path) not in (before or ()) and (changed_at(_nearest_folder(path)) or 0) >= start
    ]
    named = [path for path in recent if line and line.names(path)]
    if line and line.brings_files():
        return named
    # At the first search, one that was deleted long ago must not ride on another change in its folder.
    folders = set(map(_nearest_folder, recent)) if before is None else set()
    explained = {*map(_nearest_folder, named), *(folder for folder in folders if _has_a_change(folder, start))}
    explained &= folders
    return [path for path in recent if path in named or _nearest_folder(path) not in explained]


def _has_a_change(folder: str, start: float) -> bool:
    try:
        names = os.listdir(folder)[:_MOST_NEIGHBOURS]
    except OSError:
        return True
    return any((changed_at(os.path.join(folder, name)) or 0) >= start for name in names if name != ".git")


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path := os.path.dirname(path)):
        pass
    return path


def _content(path: str) -> int | None:
    """A checksum, and -1 for a file that is gone. None for a large one, and for a link."""
    if not os.path.lexists(path):
        return -1
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) <= _MOST_DIGESTED_BYTES:
            with open(path, "rb") as file:
                return binascii.crc32(file.read())
    return None


def _number(path: str) -> int:
    return binascii.crc32(os.fsencode(path))
