"""Which files of a working tree were changed after a given time.

No picture of the tree is taken beforehand. Git says what differs from HEAD, which leaves out all that a pull or a
checkout brought, and each file's own time says whether it differed already.
"""

import os
import time

from cully.local.git.commands import Git
from cully.local.git.working_tree import LEFT_BY_CHECKS, SETTING_NAMES, submodule_folders, without_programs

_OWN_COMMITS = ("commit:", "commit (amend)", "commit (initial)", "cherry-pick", "revert", "am:")
_STILL = float("inf")
_MOST_COMMITS = 20
_MOST_SUBMODULES = 20


class NoAnswer(Exception):
    """Git failed, or took too long."""


class Differences:
    """Paths are absolute."""

    def __init__(self) -> None:
        self.written: dict[str, float] = {}
        """The files that were written since then, and when."""
        self.missing: list[str] = []
        """All deleted files: they have no time of their own."""
        self.committed: set[str] = set()
        """Those of either kind that are committed already."""


def differences(root: str, since: float, ends: float) -> Differences:
    """With those of its submodules. `ends` is a monotonic time."""
    found, roots = Differences(), [root]
    for tree in roots:
        differing, committed = _differing(tree, since, ends)
        found.committed.update(os.path.join(tree, name) for name in committed)
        for name, until in differing.items():
            if time.monotonic() > ends:
                raise NoAnswer
            path = os.path.join(tree, name)
            changed = changed_at(path)
            if changed is None:
                found.missing += [path] * (until == _STILL)
            elif since <= changed <= until and not os.path.isdir(path):
                found.written[path] = changed
        roots += submodule_folders(tree)[: _MOST_SUBMODULES + 1 - len(roots)]
    return found


def changed_at(path: str) -> float | None:
    """The time of the inode, which `mv` and `cp -p` cannot carry over. None when there is no such file."""
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return None


def _differing(root: str, since: float, ends: float) -> tuple[dict[str, float], set[str]]:
    """Each name with the time after which a change is not the session's: a checkout may follow its commit.

    And the names that are committed.
    """
    settings = Git(root, *SETTING_NAMES).output(ends)
    if settings is None or (safely := without_programs(settings)) is None:
        raise NoAnswer
    left_out = (f"--exclude={pattern}" for pattern in (*LEFT_BY_CHECKS, "*.log"))
    questions = (
        ["status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=all"],
        ["ls-files", "-z", "--others", "--exclude-standard", *left_out],
        ["log", "--walk-reflogs", f"-{_MOST_COMMITS}", "--no-show-signature", "--date=unix", "--format=%H %gd %gs"],
        ["rev-parse", "--git-path", "objects"],
    )
    asked = [Git(root, *safely, *question) for question in questions]
    status, untracked, reflog, objects = [git.output(ends) for git in asked]
    if status is None or untracked is None or objects is None:
        raise NoAnswer
    names: dict[str, float] = {}
    # Before the first commit there is no reflog.
    if commits := _made_since(reflog or "", os.path.join(root, objects.rstrip("\n")), since):
        listing = ("diff-tree", "--stdin", "-r", "-z", "--root", "--name-status", "--no-renames", "--no-commit-id")
        committed = Git(root, *safely, *listing, lines="\n".join([*commits, ""])).output(ends)
        if committed is None:
            raise NoAnswer
        fields, latest = committed.split("\0"), max(commits.values())
        for how, name in zip(fields[::2], fields[1::2], strict=False):
            names[name] = _STILL if how == "D" and not os.path.lexists(os.path.join(root, name)) else latest
    in_hand = dict.fromkeys([*(line[3:] for line in status.split("\0")), *untracked.split("\0")], _STILL)
    names |= in_hand
    # A name that is not UTF-8 cannot be found again, and would seem deleted.
    return {name: until for name, until in names.items() if name and "\ufffd" not in name}, names.keys() - in_hand


def _made_since(reflog: str, objects: str, since: float) -> dict[str, float]:
    """A command may commit what it has just changed. The reflog has whole seconds, and a commit's file the rest."""
    commits = {}
    for commit, when, what in (line.split(" ", 2) for line in reflog.split("\n") if line.count(" ") >= 2):
        second = int(when.rpartition("{")[2].rstrip("}"))
        made = changed_at(os.path.join(objects, commit[:2], commit[2:])) or second + 1
        if what.startswith(_OWN_COMMITS) and min(made, second + 2) >= since:
            commits[commit] = made
    return commits
