"""Where each note's work is, as seen from this checkout. What git cannot prove in time is left unsaid."""

import contextlib
import time

from cully.local.git.checkout import Checkout, find_checkout, project_of
from cully.local.git.commands import Git
from cully.local.git.merges import REVERTED, Merges, is_shallow
from cully.local.git.pairs import Files
from cully.local.git.presence import ABSENT, PARTLY, PRESENT, Marks
from cully.local.git.trunks import Trunks, is_commit
from cully.shared.errors import CullyError
from cully.shared.steps import merge_stage
from cully.shared.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypedDict

    from cully.shared.wire.notes import NoteThread, Work

    class Placed(TypedDict):
        """What is needed of a note."""

        id: str
        date: str
        project: str
        branch: str | None
        commit: str | None
        on_trunk: bool | None
        work: Work | None
        thread: NoteThread | None


_NOT_PULLED, _CHANGED, _REVERTED_BUT_HERE = "not pulled", "changed", "reverted but here"
_WORDS = {
    PRESENT: "in your checkout",
    PARTLY: "partly in your checkout",
    ABSENT: "not in your checkout",
    _NOT_PULLED: "not pulled",
    _CHANGED: "since changed or removed",
    REVERTED: "then reverted",
    _REVERTED_BUT_HERE: "then reverted, but still in your checkout",
}
_SECONDS_WITHOUT_A_HOOK = 3
_BRANCH_CHARS = 40
_COMMITS_SEARCHED = 20


class Location:
    def __init__(self, *, branch: str | None = None, merged_into: str | None = None, here: str | None = None) -> None:
        self.branch, self.merged_into, self.here = branch, merged_into, here

    def line(self) -> str:
        words = self._words(f"merged into {_name(self.merged_into)}", f"on branch {_name(self.branch)}")
        return f"{words[:1].upper()}{words[1:]}."

    def cell(self) -> str:
        return self._words("merged", f"on {_name(self.branch)}").replace("in your checkout", "here")

    def in_checkout(self) -> str:
        return _WORDS.get(self.here or "", "")

    def _words(self, merged: str, on_branch: str) -> str:
        place = merged if self.merged_into else on_branch if self.branch else ""
        return ", ".join(filter(None, [place, self.in_checkout()]))


def labels(found: dict[str, Location]) -> dict[str, list[str]]:
    return {note_id: [each.line()] for note_id, each in found.items()}


def own_project(notes: "Sequence[Placed]") -> str | None:
    """The server's name for the one project that these notes were asked for."""
    return next((note["project"] for note in notes if note["project"] != "global"), None)


def seen_from(folder: str, notes: "Sequence[Placed]", project: str | None = None) -> dict[str, Location]:
    """For the notes of the project that `folder` is a checkout of. `project` is the server's name for that."""
    with contextlib.suppress(CullyError, OSError):
        if any(note["thread"] for note in notes) and (checkout := find_checkout(folder)):
            names = {project, project_of(checkout), *checkout.remotes, *checkout.routes}
            if own := [note for note in notes if note["project"] in names]:
                return locate(own, checkout, own[0]["project"], _SECONDS_WITHOUT_A_HOOK)
    return {}


def locate(notes: "Sequence[Placed]", checkout: Checkout | None, project: str, seconds: float) -> dict[str, Location]:
    """By note id. The notes must be of the checkout's project, whose name here is `project`."""
    notes = [note for note in notes if note["thread"] and (note["branch"] or note["work"])]
    if checkout is None or not notes:
        return {}
    trunks, files = Trunks(checkout, project), Files(checkout.root, time.monotonic() + seconds)
    merges = Merges(trunks, files)
    found = {note["id"]: as_reported(note, trunks.is_trunk) for note in notes}
    # Only a thread's newest work says that it is merged: its first commits may have gone ahead of the rest.
    sought = [note for note in notes if found[note["id"]].branch and _is_newest(note)]
    known = {note["id"]: merge_stage(its["reverted"], its["reverts"]) for note in sought if (its := note["thread"])}
    for note_id, (state, trunk, reverts) in merges.verdicts(sought).items():
        each = found[note_id]
        each.merged_into = each.merged_into or trunk
        if merge_stage(state == REVERTED, reverts) > known[note_id]:
            each.here = REVERTED if state == REVERTED else None
    renames = merges.renames()
    marks = {note["id"]: own for note in notes if (own := Marks(note["work"], renames)).can_prove}
    files.read((Files.WORKING_TREE, path) for each in marks.values() for path in each.paths())
    lacking = {}
    for note in (note for note in notes if note["id"] in marks):
        each, presence = found[note["id"]], _presence(marks[note["id"]], files, checkout)
        if each.here == REVERTED:
            each.here = _REVERTED_BUT_HERE if presence == PRESENT else REVERTED
            continue
        is_on_a_trunk = each.merged_into or not each.branch
        # An earlier handoff's lines may never have reached the trunk, so their absence says nothing of the merge.
        each.here = None if each.merged_into and presence != PRESENT and not _is_newest(note) else presence
        # On its own branch, work that is gone was often rewritten by the next step.
        is_gone_from_its_branch = each.branch == checkout.branch and each.here == ABSENT
        if is_gone_from_its_branch or (is_on_a_trunk and each.here in (ABSENT, PARTLY)):
            lacking[note["id"]] = marks[note["id"]]
    for note_id, had in _once_had(lacking, files, checkout).items():
        each = found[note_id]
        if had:
            each.here = _CHANGED
        elif each.merged_into and each.here == ABSENT:
            each.here = _NOT_PULLED
    return {note_id: each for note_id, each in found.items() if each.branch or each.merged_into or each.here}


def is_settled(note: "Placed", checkout: Checkout, ends: float) -> bool:
    """Whether a thread's newest work is merged, or wholly in this checkout. An edit may just have changed its lines."""
    work, head = note["work"], checkout.commit
    if not (work and head):
        return False
    tip = "" if work["uncommitted"] else note["commit"] or ""
    if is_commit(tip) and Git(checkout.root, "merge-base", "--is-ancestor", tip, head).result(ends)[1] == 0:
        return True
    marks, files = Marks(work), Files(checkout.root, ends)
    files.read((head, path) for path in marks.paths())
    if not marks.only_removes and marks.presence(files, head) == PRESENT:
        return True
    found = locate([note], checkout, note["project"], ends - time.monotonic()).get(note["id"], Location())
    return bool(found.merged_into) or found.here in (PRESENT, _CHANGED)


def as_reported(note: "Placed", is_trunk: "Callable[[str], bool]") -> Location:
    """As far as the server knows, before any look at a checkout."""
    branch, thread = note["branch"], note["thread"]
    if not branch or (is_trunk(branch) if note["on_trunk"] is None else note["on_trunk"]):
        return Location()
    if thread and thread["merged_into"]:
        return Location(branch=branch, merged_into=thread["merged_into"], here=REVERTED if thread["reverted"] else None)
    return Location(branch=branch)


def _is_newest(note: "Placed") -> bool:
    return note["thread"] is not None and note["thread"]["newest"] == note["id"]


def _presence(marks: Marks, files: Files, checkout: Checkout) -> str | None:
    presence = marks.presence(files, Files.WORKING_TREE)
    if marks.only_removes and presence in (PRESENT, PARTLY):
        # A checkout from before the files were written lacks them too.
        asked = ("--literal-pathspecs", "rev-list", "-1", "HEAD", "--", *marks.paths())
        return presence if Git(checkout.root, *asked).output(files.ends) else None
    return presence


def _once_had(lacking: dict[str, Marks], files: Files, checkout: Checkout) -> dict[str, bool]:
    """Whether a commit in the checkout's history had the work, for the notes of which that can be told."""
    if not checkout.commit or time.monotonic() >= files.ends:
        return {}
    asked = {}
    for note_id, marks in lacking.items():
        if marks.base == checkout.commit:
            continue
        since = ["--ignore-missing", f"^{marks.base}"] if marks.base else [f"-{_COMMITS_SEARCHED + 1}"]
        history = ("rev-list", "--full-history", "--no-merges", *since, checkout.commit, "--", *marks.paths())
        asked[note_id] = Git(checkout.root, "--literal-pathspecs", *history)
    printed = {note_id: asked[note_id].output(files.ends) if note_id in asked else "" for note_id in lacking}
    histories = {note_id: text.split() for note_id, text in printed.items() if text is not None}
    # A branch is mostly merged soon after its base.
    searched = {note_id: history[-_COMMITS_SEARCHED:] for note_id, history in histories.items()}
    files.read((commit, path) for note in searched for commit in searched[note] for path in lacking[note].paths())
    had = {}
    for note_id, commits in searched.items():
        seen = {lacking[note_id].presence(files, commit) for commit in commits}
        if PRESENT in seen:
            had[note_id] = True
        elif seen <= {ABSENT} and commits == histories[note_id] and not is_shallow(checkout.common_dir):
            had[note_id] = False
    return had


def _name(branch: str | None) -> str:
    """It stands in a line of Cully's own, unquoted, so it is one word of plain characters."""
    plain = "".join(letter if letter.isalnum() or letter in "/._-+#@" else "?" for letter in branch or "")
    return shorten(plain, _BRANCH_CHARS if plain.isascii() else _BRANCH_CHARS // 5)
