"""One enabled repository, and what a session reports of it."""

import os

from cully.local.git.checkout import Checkout
from cully.shared import limits


class Place:
    def __init__(self, project: str, root: str, checkout: Checkout | None) -> None:
        self.project, self.root, self.checkout = project, root, checkout

    def report(self, agent: str, ref: str, edited: list[str], branch: str | None = None) -> dict[str, object]:
        branch = self.checkout.branch if self.checkout else branch
        return {
            "session_ref": ref,
            "project": self.project,
            "agent": agent,
            "branch": branch and branch[: limits.BRANCH_CHARS],
            "commit": self.checkout.commit if self.checkout else None,
            "files": self.own_paths(edited),
        }

    def own_paths(self, edited: list[str]) -> list[str]:
        """The server learns of no path outside this repository, and of nothing above its root."""
        root = os.path.join(self.root, "")
        own = (path for path in edited if path.startswith(root) and not _in_nested_repository(path, root))
        inside = (path.removeprefix(root).replace(os.sep, "/") for path in own)
        return [path for path in inside if len(path) <= limits.PATH_CHARS][: limits.FILES]


def _in_nested_repository(path: str, root: str) -> bool:
    while len(path := os.path.dirname(path)) > len(root):
        if os.path.lexists(os.path.join(path, ".git")):
            return True
    return False
