"""A session's local journal: edited paths, the outcomes of calls, and saves. Its `Record` has the requests."""

import os
import time
from itertools import takewhile

from cully.local.home import home_path, make_private_folder
from cully.local.jsonl import Lines, Parser, content_of, prune
from cully.shared.digest import sha256_hex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

MOST_BYTES = 128 * 1024
_KEPT_SECONDS = 14 * 86_400
_MOST_JOURNALS = 300
_MOST_RUNNING = 20


def session_ref(agent: str, session: str) -> str:
    """Salted, so that the server cannot match it with the agent's own id."""
    return "s_" + sha256_hex(_salt() + f"{agent}/{session}".encode(errors="replace"))[:16]


def check_key(entry: "Entry") -> str:
    """The same for all runs of one check."""
    return ascii([entry.get(part) for part in ("root", "folder", "tool", "targets", "filters", "options", "settings")])


def is_call(entry: "Entry") -> bool:
    """One patch of several files is one call."""
    return entry["kind"] in ("command", "tool", "edit", "saved") and "same_call" not in entry


def edited_at(edit: "Entry") -> float:
    """A command's edits date from its beginning, so that a check later in the same line covers them."""
    return float(edit.get("began") or edit["at"])


def edited_in(entries: "list[Entry]", root: str) -> list[str]:
    """Each path once, the latest first, without those of other worktrees: one may have lain inside `root`."""
    edits = (entry for entry in reversed(entries) if entry["kind"] == "edit")
    return list(dict.fromkeys(edit["path"] for edit in edits if not _in_a_worktree_below(edit, root)))


def _in_a_worktree_below(entry: "Entry", root: str) -> bool:
    return not os.path.join(root, "").startswith(os.path.join(entry.get("worktree", root), ""))


def tally(entries: "list[Entry]") -> tuple[int, int]:
    """The calls, and the searches among them, with those that the journal no longer has room for."""
    dropped = [entry for entry in entries if entry["kind"] == "dropped"]
    calls = sum(map(is_call, entries)) + sum(entry["calls"] for entry in dropped)
    return calls, sum("search" in entry for entry in entries) + sum(entry["searches"] for entry in dropped)


def compactions(entries: "list[Entry]") -> int:
    """How often the agent has compacted its context."""
    return int(max((entry.get("count", 0) for entry in entries if entry["kind"] == "compact"), default=0))


def masked(text: str, limit: int) -> str:
    from cully.shared.masking import mask_secrets
    from cully.shared.text import without_controls

    # Masked before the cut, with room to spare: half a secret would not be recognised.
    safe = mask_secrets(without_controls(text[: limit + 4_000]))[0]
    return safe if len(safe) <= limit else safe[: limit - 1] + "…"


def recent_journals(oldest: float) -> list[tuple[list[int], str, str]]:
    """Each one's time and size, its session and its path. The latest first."""
    from contextlib import suppress  # every tool call loads this module

    found = []
    with suppress(FileNotFoundError):
        for file in os.scandir(home_path("sessions")):
            with suppress(FileNotFoundError):
                if file.name.endswith(".jsonl") and (status := file.stat()).st_mtime > oldest:
                    found.append(([status.st_mtime_ns, status.st_size], file.name.removesuffix(".jsonl"), file.path))
    return sorted(found, reverse=True)


def prune_journals() -> None:
    for folder in ("sessions", "usage", "transcripts", "watches", "listeners", "gaps"):
        prune(home_path(folder), time.time() - _KEPT_SECONDS, _MOST_JOURNALS)


class Journal:
    """Use `with journal:` around a read and the write that depends on it."""

    def __init__(self, ref: str) -> None:
        self.ref = ref
        self._path = home_path("sessions", f"{ref}.jsonl")
        self._held: Lines | None = None
        self._parser = Parser()

    def __enter__(self) -> None:
        self._held = Lines(self._path).__enter__()

    def __exit__(self, *_: object) -> None:
        if self._held:
            self._held.__exit__()
        self._held = None

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def entries(self) -> "list[Entry]":
        return self._parser.entries(self._held.content() if self._held else content_of(self._path))

    def add(self, kind: str, **details: object) -> None:
        if self._held is None:
            with self:
                return self.add(kind, **details)
        return self._held.append([{"at": round(time.time(), 3), "kind": kind, **details}], MOST_BYTES, _worth_keeping)

    def edited_paths(self, after: str = "") -> list[str]:
        """Each once, the latest first. `after` is a kind of entry: only the edits since its last one count."""
        entries = takewhile(lambda entry: entry["kind"] != after, reversed(self.entries()))
        return list(dict.fromkeys(entry["path"] for entry in entries if entry["kind"] == "edit"))


def _worth_keeping(entries: "list[Entry]") -> "list[Entry]":
    """The recent entries, and of the older ones the last of each kind, path and check, in half the room."""
    kept, seen, room = [], set(), MOST_BYTES // 2
    recorded = {entry.get("began") for entry in entries if entry["kind"] == "check"}
    # One without a result shows that a run is missing. One that outlived its result would seem to.
    running = [entry for entry in entries if entry["kind"] == "checking" and entry["began"] not in recorded]
    for entry in reversed(entries):
        if entry["kind"] in ("dropped", "checking"):
            kept += [entry] if entry in running[-_MOST_RUNNING:] else []
            continue
        is_check = entry["kind"] == "check"
        key = (entry["kind"], check_key(entry) if is_check else entry.get("path"), entry.get("root"))
        recent = room > MOST_BYTES // 4
        # Checks have room of their own, so that a flood of edits cannot push out a failure.
        has_room = room > (-MOST_BYTES // 4 if is_check else 0)
        if recent or (key not in seen and (has_room or key[1] is None)):
            kept.append(entry)
            room -= len(ascii(entry))
        seen.add(key)
    calls, searches = (before - after for before, after in zip(tally(entries), tally(kept), strict=True))
    return [*reversed(kept), {"at": 0, "kind": "dropped", "calls": calls, "searches": searches}]


def _salt() -> bytes:
    path = home_path("salt")
    if not os.path.exists(path):
        make_private_folder(os.path.dirname(path))
        draft = f"{path}.{os.getpid()}"
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(os.urandom(32))
        try:
            os.link(draft, path)
        except FileExistsError:
            pass  # another hook was first, and its salt stands
        finally:
            os.unlink(draft)
    with open(path, "rb") as file:
        return file.read()


def since(entries: "list[Entry]", *kinds: str) -> "list[Entry]":
    start = max((index + 1 for index, entry in enumerate(entries) if entry["kind"] in kinds), default=0)
    return entries[start:]


def last(entries: "list[Entry]", *kinds: str) -> "Entry":
    """Empty when there is none."""
    return next((entry for entry in reversed(entries) if entry["kind"] in kinds), {})


def last_switch(entries: "list[Entry]", root: str) -> "Entry":
    """When the session last found Cully off in `root`, or on again. Empty if it never found it off."""
    return last([entry for entry in entries if entry.get("root") == root], "off", "on")


def not_handed_off(entries: "list[Entry]") -> "list[Entry]":
    """A handoff holds the edits and checks of its own working tree, but for those that it `leaves` to another branch.

    One without a `root` holds them all.
    """
    left, roots = [], dict[str, set[int]]()
    for entry in reversed(entries):
        if entry["kind"] in ("saved", "queued"):
            if not entry.get("root"):
                break
            root, leaves = os.path.join(entry["root"], ""), set(entry.get("leaves", ()))
            roots[root] = roots.get(root, leaves) & leaves
        elif not roots or (
            entry["kind"] in ("edit", "check")
            and not any(_is_in(entry, root) and entry.get("reflog") not in roots[root] for root in roots)
        ):
            left.append(entry)
    return left[::-1]


def _is_in(entry: "Entry", root: str) -> bool:
    inside = os.path.join(entry.get("path") or entry["root"], "").startswith(root)
    return inside and not _in_a_worktree_below(entry, root)
