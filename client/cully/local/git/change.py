"""What a handoff's change is: where it begins, which files it touches, and how much of it is committed and pushed."""

import os
import time

from cully.local.git.checkout import has_stash
from cully.local.git.commands import Git
from cully.local.git.config import read_text
from cully.local.git.pairs import Files, is_plain_path
from cully.local.git.trunks import Trunks, is_commit
from cully.shared import limits

_MOST_OWN_COMMITS = 500
_NAMES = ("--name-only", "-z", "--no-renames", "--ignore-submodules=dirty")


class Unknown(Exception):
    """Git failed, or was too slow."""


class Change:
    """`edited` are a session's paths, the latest first, and `began` is the commit at which it began to edit them.

    Without a session, `edited` is None. Raises `Unknown`.
    """

    def __init__(self, trunks: Trunks, edited: list[str] | None, began: str | None, ends: float) -> None:
        self.root, self.head, self._ends = trunks.checkout.root, trunks.checkout.commit or "", ends
        self._trunks, branch = trunks, trunks.work_branch()
        tips = trunks.tips() or (trunks.local_tips() if branch else {})
        if trunks.checkout.branch and not branch:
            tips = {name: tip for name, tip in tips.items() if name == trunks.checkout.branch}
        self.tips = list(dict.fromkeys(tips.values()))
        written = list(filter(is_plain_path, edited or []))
        is_away = trunks.checkout.is_away
        # Where its files are read. A branch that is not checked out is compared with itself: nothing is in hand.
        self.now, compared = (self.head, [self.head] * 2) if is_away else (Files.WORKING_TREE, [self.head])
        only_written = ("--", *(written if written and not is_away else [".git"]))
        half_time = (time.monotonic() + ends) / 2
        everywhere = Git(self.root, "diff", *_NAMES, *compared, "--")
        try:
            dirty, new, unpushed, base = self._ask(
                ("--literal-pathspecs", "diff", *_NAMES, *compared, *only_written),
                ("--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", *only_written),
                ("rev-list", "-1", self.head, "--not", "--remotes", "--"),
                ("merge-base", self.head, *(self.tips or [self.head])),
            )
        finally:
            listed, status = everywhere.result(half_time)
        # In a tree too large to compare in time, the session's own files stand for it.
        if status == 0:
            dirty = os.fsdecode(listed)
        elif edited is None:
            raise Unknown
        self.pushed = not unpushed
        # None in a shallow clone that has lost the way back, where nothing can be said of the branch's commits.
        self.base = base.strip() or None if self.tips else None
        self.is_branch = bool(branch and self.base)
        self.start = self._start(branch, began if began and is_commit(began) else None, edited is not None)
        self.own_commits = self.is_branch and self.start != self.head
        committed, last = ("", "") if self.start == self.head else self._committed()
        uncommitted = _paths(dirty + new)
        in_hand = uncommitted if edited is None else [path for path in written if path in uncommitted]
        self.uncommitted = bool(uncommitted if self.is_branch else in_hand)
        if is_away:
            self.uncommitted = has_stash(trunks.checkout, trunks.checkout.branch or "")
        # The newest work is what this commit lacks. An edit that the session did not make may never be committed.
        self.before_newest, self.newest_files = (self.head, in_hand) if in_hand else (f"{self.head}^", _paths(last))
        changed = dict.fromkeys([*uncommitted, *_paths(committed)])
        whole = self.is_branch or edited is None
        ordered = [*written, *self.newest_files, *changed] if whole else written
        self.files = [path for path in dict.fromkeys(ordered) if path in changed][: limits.FILES]

    def ignored(self, paths: list[str]) -> set[str]:
        """Also those that were added by force."""
        # To check-ignore a leading colon is magic, even in a path that it reads.
        asked = "".join(f"./{path}\0" for path in paths)
        printed, status = Git(self.root, "check-ignore", "--no-index", "--stdin", "-z", lines=asked).result(self._ends)
        if status not in (0, 1):
            raise Unknown
        return {path.removeprefix("./") for path in os.fsdecode(printed).split("\0")}

    def _start(self, branch: str | None, began: str | None, has_session: bool) -> str:
        if branch and self.base:
            return self.head if self.base == self.head else self._parent(branch) or self.base
        if self.base and self.base != self.head:
            return self.base
        # All is pushed, or there is no remote: only the session knows where its work began.
        if has_session and began and began != self.head:
            return self._ask(("merge-base", self.head, began))[0].strip() or self.head
        return self.head

    def _parent(self, branch: str) -> str | None:
        """The latest of the branch's commits that belongs to a work branch on which it is stacked."""
        listed, refs = self._ask(
            ("rev-list", "--topo-order", f"-{_MOST_OWN_COMMITS}", self.head, "--not", *self.tips, "--"),
            ("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes"),
        )
        own = listed.split()
        # Another branch at this very commit may as well be stacked on this one.
        parents = self._other_branches(refs, branch) - {self.head}
        # A parent that has moved on is known by the commit at which this branch was made.
        made = read_text(os.path.join(self._trunks.checkout.common_dir, "logs", "refs", "heads", branch))
        entry, _, reason = made.partition("\n")[0].partition("\t")
        made_at = entry.partition(" ")[2].partition(" ")[0]
        is_own_copy = not reason.startswith("branch: Created from") or reason.endswith(f"/{branch}")
        if made_at in own and made_at not in parents and not is_own_copy:
            asked = ("--format=%(objectname) %(refname)", "--contains", made_at, "refs/heads", "refs/remotes")
            if self._other_branches(self._ask(("for-each-ref", *asked))[0], branch):
                parents.add(made_at)
        return next((commit for commit in own if commit in parents), None)

    def _other_branches(self, listed: str, branch: str) -> set[str]:
        """The tips of the work branches, but for this one and its copies on remotes."""
        tips = set()
        for commit, _, ref in (line.partition(" ") for line in listed.splitlines()):
            is_remote = ref.startswith("refs/remotes/")
            name = ref.split("/", 3 if is_remote else 2)[-1]
            if name not in (branch, "HEAD") and not self._trunks.is_trunk(name):
                tips.add(commit)
        return tips

    def _committed(self) -> list[str]:
        return self._ask(
            ("diff-tree", "-r", *_NAMES, self.start, self.head, "--"),
            ("diff-tree", "-r", "--no-commit-id", *_NAMES, self.head, "--"),
        )

    def _ask(self, *commands: tuple[str, ...]) -> list[str]:
        """Side by side. Status 1 is git's "there is none"."""
        results = [git.result(self._ends) for git in [Git(self.root, *command) for command in commands]]
        if any(status not in (0, 1) for _, status in results):
            raise Unknown
        return [os.fsdecode(printed) for printed, _ in results]


def _paths(printed: str) -> list[str]:
    return [path for path in printed.split("\0") if is_plain_path(path) and len(path) <= limits.PATH_CHARS]
