"""The linked worktrees that a session edits in. The journal keeps each one's branch, since it may be removed."""

import os

from cully.local.journal import Journal, last, not_handed_off

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry


def note_worktree(journal: Journal, folder: str, *, may_have_moved: bool = False) -> dict[str, str]:
    """Answers the field that an edit in `folder` gets. Empty outside a linked worktree."""
    root, git_dir = _linked_worktree(folder)
    if not root:
        return {}
    known = worktree_at(journal.entries(), root)
    if may_have_moved or _read(git_dir, "HEAD") != f"ref: refs/heads/{known.get('branch')}":
        from cully.local.git.checkout import head_of

        branch, commit = head_of(root)
        now = {"root": root, "repository": _repository(root), "branch": branch, "commit": commit}
        if not now.items() <= known.items():
            journal.add("worktree", **now)
    return {"worktree": root}


def worktree_at(entries: "list[Entry]", root: str) -> "Entry":
    """As the session last saw it. Empty if it never did."""
    return last([entry for entry in entries if entry.get("root") == root], "worktree")


def tree_worked_in(root: str, entries: "list[Entry]") -> str:
    """The working tree, of the same repository as `root`, that the session's next handoff is about.

    It is `root` while that has unsaved edits. A subagent's or a command's may all be in another.
    """
    if not last(entries, "edit"):
        return root
    repository = worktree_at(entries, root).get("repository") or _repository(root)
    linked = {entry["root"] for entry in entries if entry["kind"] == "worktree" and entry["repository"] == repository}
    main = repository.removesuffix(os.sep + ".git") if _linked_worktree(root)[0] == root else root

    def trees(some: "list[Entry]") -> list[str]:
        edits = (entry for entry in some if entry["kind"] == "edit")
        found = (edit.get("worktree") or (main if edit["path"].startswith(main + os.sep) else "") for edit in edits)
        return [tree for tree in found if tree == main or tree in linked]

    if unsaved := trees(not_handed_off(entries)):
        return root if root in unsaved else unsaved[-1]
    # A further handoff, as after a push, is still about that work.
    latest = [root, *trees(entries)][-1]
    return latest if root == main and os.path.isdir(latest) else root


def _linked_worktree(folder: str) -> tuple[str, str]:
    """Its root and its git folder. A submodule counts for the tree that holds it."""
    while folder != os.path.dirname(folder) and not os.path.isdir(os.path.join(folder, ".git")):
        if pointer := _read(folder, ".git"):
            git_dir = os.path.join(folder, pointer.removeprefix("gitdir:").strip())
            if _read(git_dir, "commondir"):
                return folder, git_dir
        folder = os.path.dirname(folder)
    return "", ""


def _repository(root: str) -> str:
    """The git folder that all of its worktrees share."""
    git_dir = os.path.join(root, _read(root, ".git").removeprefix("gitdir:").strip() or ".git")
    return os.path.realpath(os.path.join(git_dir, _read(git_dir, "commondir")))


def _read(folder: str, name: str) -> str:
    """Every edit comes here, and the modules that read git's files take longer to import than its hook."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read(4_096)).strip()
    except (OSError, ValueError):
        return ""
