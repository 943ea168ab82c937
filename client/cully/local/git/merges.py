"""Whether handoffs' work is on a trunk, or was reverted there. Nothing is fetched, and verdicts are cached."""

import contextlib
import json
import os
import time

from cully.local.git.commands import Git
from cully.local.git.pairs import Files, is_plain_path
from cully.local.git.presence import ABSENT, PARTLY, PRESENT, Marks
from cully.local.git.trunks import Trunks, is_commit
from cully.local.home import home_path, write_private
from cully.local.jsonl import prune
from cully.shared.digest import sha256_hex
from cully.shared.limits import REVERTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, TypedDict

    from cully.shared.wire.notes import Work

    class Sought(TypedDict):
        """What is needed of a handoff."""

        id: str
        date: str
        commit: str | None
        work: Work | None


MERGED, REVERTED, UNMERGED = "merged", "reverted", "unmerged"

# How far back a trunk's history is read: for renames and changed files, and for reverts.
_COMMITS_COMPARED = 40
_COMMITS_SEARCHED = 1_000
_MOST_EARLIER_COMMITS = 3
_MOST_RENAMES = 1_000
_MOST_VERDICTS = 500
_KEPT_SECONDS = 30 * 86_400
_MOST_REPOSITORIES = 200
# Whatever the user's settings add to a log would be taken for a path.
_LOG = ("log", "--ignore-missing", "--no-show-signature", "--no-color", "--format=%x01%H", "-z")
# A first commit, as a shallow clone's seems to be, would list every file.
_NO_ROOT = ("-c", "log.showRoot=false")


class Merges:
    def __init__(self, trunks: Trunks, files: Files) -> None:
        self._trunks, self._files = trunks, files
        self._path = home_path("merges", sha256_hex(os.fsencode(trunks.checkout.common_dir))[:16])
        self._kept: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError), open(self._path, "rb") as file:
            self._kept = json.load(file)

    def renames(self) -> dict[str, str]:
        return {old: new for kept in self._kept.values() for old, new in kept["renames"].items()}

    def verdicts(self, notes: "Sequence[Sought]") -> dict[str, tuple[str, str, int]]:
        """By note: `MERGED` or `REVERTED`, the trunk, and how often the work was reverted there.

        One that there is no time for is decided at a later call.
        """
        if not (notes := [note for note in notes if note["work"]]):
            return {}
        found: dict[str, tuple[str, str, int]] = {}
        trunks = {
            name: _Trunk(self._trunks, self._files, tip, self._kept.get(name, {}))
            for name, tip in self._trunks.tips().items()
        }
        for name, trunk in trunks.items():
            states = trunk.states([note for note in notes if note["id"] not in found])
            found |= {note: (state, name, reverts) for note, (state, reverts) in states.items() if state != UNMERGED}
        if any(trunk.has_learnt for trunk in trunks.values()):
            self._kept = {name: trunk.kept() for name, trunk in trunks.items()}
            with contextlib.suppress(OSError):
                write_private(self._path, json.dumps(self._kept), durable=False)
                prune(os.path.dirname(self._path), time.time() - _KEPT_SECONDS, _MOST_REPOSITORIES)
        return found


class _Trunk:
    def __init__(self, trunks: Trunks, files: Files, tip: str, kept: "dict[str, Any]") -> None:
        self._checkout, self._files, self._tip, self._read_at = trunks.checkout, files, tip, kept.get("tip")
        self._searched_at = kept.get("searched")
        # What `_catch_up` read: the files that each commit changed, oldest first.
        self._gained: dict[str, set[str]] = {}
        self._renames: dict[str, str] = kept.get("renames", {})
        self._reverts: dict[str, list[str]] = kept.get("reverts", {})
        self._states: dict[str, tuple[str, int]] = kept.get("states", {})
        # The notes whose state holds at this tip, each with the paths that it rests on.
        self._settled: dict[str, list[str]] = kept.get("settled", {})
        self.has_learnt = False

    def kept(self) -> "dict[str, Any]":
        states = dict(list(self._states.items())[-_MOST_VERDICTS:])
        return {
            "tip": self._read_at,
            "searched": self._searched_at,
            "renames": dict(list(self._renames.items())[-_MOST_RENAMES:]),
            "reverts": dict(list(self._reverts.items())[-REVERTS:]),
            "states": states,
            "settled": {note: paths for note, paths in self._settled.items() if note in states},
        }

    def states(self, notes: "Sequence[Sought]") -> dict[str, tuple[str, int]]:
        if notes and self._read_at != self._tip:
            self._catch_up()
        if (open_notes := [note for note in notes if note["id"] not in self._settled]) and self._has_time():
            self._decide(open_notes)
        return {note["id"]: self._states[note["id"]] for note in notes if note["id"] in self._states}

    def _catch_up(self) -> None:
        """Reads what the trunk gained. Only the verdicts whose files it changed are made again."""
        if not self._has_time():
            return
        gained, unsearched = ([self._tip, *([f"^{old}"] if old else [])] for old in (self._read_at, self._searched_at))
        changes = ("--first-parent", "-m", "--name-status", "-M", "-l100", f"-{_COMMITS_COMPARED}")
        reverts = ("--no-merges", "--name-only", "--no-renames", "-i", "-E", "--grep=^revert|This reverts commit")
        asked = [
            self._git(*_NO_ROOT, *_LOG, *changes, *gained, "--"),
            self._git(
                *_NO_ROOT, *_LOG, *reverts, f"-{REVERTS}", *unsearched, f"^{self._tip}~{_COMMITS_SEARCHED}", "--"
            ),
        ]
        # With a long history, half of the time is kept for the marks, which matter more than renames.
        ends = (time.monotonic() + self._files.ends) / 2
        (changed, status), (reverted, searched) = (git.result(ends) for git in asked)
        commits = _commits(changed)
        for commit, fields in reversed(commits.items()):
            names, touched = iter(fields), self._gained.setdefault(commit, set())
            for kind in names:
                touched.add(path := next(names, ""))
                if kind.startswith("R") and is_plain_path(later := next(names, "")):
                    touched.add(later)
                    self._renames[path] = later
        self._reverts |= (found := dict(reversed(_commits(reverted).items())))
        self._searched_at = self._tip if searched == 0 else self._searched_at
        touched = set[str]().union(*self._gained.values(), *found.values())
        is_whole = status == 0 and 0 < len(commits) < _COMMITS_COMPARED and all(commits.values())
        self._settled = {
            note: paths for note, paths in self._settled.items() if is_whole and paths and touched.isdisjoint(paths)
        }
        self._read_at, self.has_learnt = self._tip, True

    def _decide(self, notes: "Sequence[Sought]") -> None:
        files, tip = self._files, self._tip
        marks = {note["id"]: Marks(note["work"], self._renames) for note in notes}
        provable = [each for each in marks.values() if each.can_prove]
        tips = _Tips(self._checkout.root, tip, notes)
        # Most work is not merged, which a file or two show.
        commits = {each: [tip, *self._earlier(each)] for each in provable}
        files.read((commit, path) for each in provable for commit in commits[each] for path in each.telling_paths())
        likely = {}
        for each in provable:
            kept = [commit for commit in commits[each] if not each.lacks_newest(files, commit)]
            reverts = [commit for revert in self._reverts_of(each) for commit in (revert, f"{revert}^")]
            if kept or reverts:
                likely[each] = [tip, *kept, *reverts]
        files.read((commit, path) for each in likely for commit in likely[each] for path in each.paths())
        merged_tips = tips.in_history(files.ends)
        for note in notes:
            each = marks[note["id"]]
            found = self._by_marks(note, each) if each in likely else (UNMERGED, 0)
            if found is None:
                continue
            if found[0] == UNMERGED and _tip_counts(note) and note["commit"] in (merged_tips or ()):
                found = MERGED, 0
            # Absence never undoes a merge.
            self._states[note["id"]] = self._states.get(note["id"], found) if found[0] == UNMERGED else found
            if merged_tips is not None:
                self._settled[note["id"]] = each.paths()
            self.has_learnt = True

    def _by_marks(self, note: "Sought", marks: Marks) -> tuple[str, int] | None:
        """The state, and the reverts that led to it. None when there was no time to tell."""
        files = self._files

        def has_it(commit: str) -> bool:
            return marks.presence(files, commit) == PRESENT and self._is_after_the_base(note, marks, commit)

        reverts = sum(
            marks.presence(files, revert) in (ABSENT, PARTLY) and has_it(f"{revert}^")
            for revert in self._reverts_of(marks)[-REVERTS:]
        )
        if reverts and marks.presence(files, self._tip) == ABSENT:
            return REVERTED, reverts
        if has_it(self._tip):
            return MERGED, reverts
        # These may be from before a revert, so they do not show that the work is back.
        if any(map(has_it, self._earlier(marks))):
            return MERGED, 0
        return (UNMERGED, 0) if self._has_time() else None

    def _earlier(self, marks: Marks) -> list[str]:
        """The commits that may have brought the work, if a later one changed its files again before anybody looked."""
        paths = set(marks.paths())
        changing = [commit for commit, changed in self._gained.items() if marks.base and not paths.isdisjoint(changed)]
        return changing[:-1][-_MOST_EARLIER_COMMITS:]

    def _is_after_the_base(self, note: "Sought", marks: Marks, commit: str) -> bool:
        """A trunk from before the branch began may have its lines because the branch brings old ones back."""
        if marks.base is None:
            return True
        if self._git("merge-base", "--is-ancestor", marks.base, commit).result(self._files.ends)[1] == 0:
            return True
        if not is_shallow(self._checkout.common_dir):
            return False
        printed = self._git("rev-list", "--timestamp", "-1", commit, "--").output(self._files.ends)
        moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(int(printed.split()[0]))) if printed else ""
        return moment >= note["date"][:19]

    def _reverts_of(self, marks: Marks) -> list[str]:
        paths = set(marks.paths())
        return [commit for commit, changed in self._reverts.items() if not paths.isdisjoint(changed)]

    def _git(self, *arguments: str) -> Git:
        return Git(self._checkout.root, *arguments)

    def _has_time(self) -> bool:
        return time.monotonic() < self._files.ends


class _Tips:
    """Asks at once which of the handoffs' commits are in a trunk's history."""

    def __init__(self, root: str, trunk: str, notes: "Sequence[Sought]") -> None:
        self._root, self._trunk = root, trunk
        tips = "".join(f"{note['commit']}\n" for note in notes if _tip_counts(note))
        self._known = Git(root, "rev-list", "--no-walk", "--ignore-missing", "--stdin", lines=tips) if tips else None

    def in_history(self, ends: float) -> set[str] | None:
        """None when there was no time to tell."""
        if not (known := self._known.output(ends) if self._known else ""):
            return None if known is None else set()
        outside = Git(self._root, "rev-list", "--stdin", lines=f"{known}^{self._trunk}\n").output(ends)
        return None if outside is None else set(known.split()) - set(outside.split())


def is_shallow(common_dir: str) -> bool:
    return os.path.exists(os.path.join(common_dir, "shallow"))


def _tip_counts(note: "Sought") -> bool:
    """Whether the handoff's commit is all of its work."""
    work = note["work"]
    return bool(work and work["own_commits"] and not work["uncommitted"] and is_commit(note["commit"] or ""))


def _commits(log: bytes) -> dict[str, list[str]]:
    """The fields that follow each commit, the latest first."""
    entries = (entry.split("\0") for entry in os.fsdecode(log).split("\x01")[1:])
    return {
        commit: [field.lstrip("\n") for field in fields if field] for commit, *fields in entries if is_commit(commit)
    }
