"""Where each note's commit stands in this checkout. What git cannot prove in time is left unsaid."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypedDict

    from cully.local.git.checkout import Checkout

    class Placed(TypedDict):
        """What is needed of a note."""

        id: str
        commit: str | None
        files: list[str]


# Their lines must fit in a pipe's buffer.
_MOST_COMMITS = 100
_WORDS = {
    "head": "is this checkout's HEAD",
    "history": "is in this checkout's history",
    "unmerged": "is on another branch, not merged here",
    "diverged": "is on another branch, perhaps squashed or rebased here",
    "unreferenced": "is on no branch here, perhaps rebased or squashed",
    "shallow": "cannot be placed in this shallow clone",
    "unknown": "is unknown here",
}
_SHORT_WORDS = {
    "head": "HEAD",
    "history": "in history",
    "unmerged": "not merged",
    "diverged": "other branch",
    "unreferenced": "on no branch",
    "shallow": "shallow clone",
    "unknown": "unknown here",
}


class Freshness:
    """`changed` counts the note's files that differ between its commit and HEAD, where that is known."""

    def __init__(self, standing: str, files: int, changed: int | None) -> None:
        self.standing, self.files, self.changed = standing, files, changed

    def line(self) -> str:
        # Never "since the note": its own edits were often committed only after it was saved.
        one = self.files == 1
        count = "its file" if one else f"{self.changed} of its {self.files} files"
        if self.changed is None:
            files = ""
        elif self.changed == 0:
            files = f"; its {'file is' if one else 'files are'} alike in both commits"
        elif self.standing == "history":
            files = f"; {count} changed between that commit and HEAD"
        else:
            files = f"; {count} differ{'s' * (self.changed == 1)}"
        return f"Its commit {_WORDS[self.standing]}{files}."

    def cell(self) -> str:
        files = "" if self.changed is None else f", {self.changed}/{self.files} files differ"
        return _SHORT_WORDS[self.standing] + files


def labels(found: dict[str, Freshness]) -> dict[str, list[str]]:
    return {note_id: [fresh.line()] for note_id, fresh in found.items()}


def freshness(notes: "Sequence[Placed]", checkout: "Checkout | None", seconds: float) -> dict[str, Freshness]:
    """By note id."""
    if checkout is None or checkout.commit is None:
        return {}
    found, elsewhere = {}, []
    for note in notes:
        if not _is_hash(commit := note["commit"] or ""):
            continue
        if checkout.commit.startswith(commit):
            found[note["id"]] = Freshness("head", len(set(note.get("files") or ())), None)
        else:
            elsewhere.append(note)
    if elsewhere and seconds > 0:
        found |= _from_git(elsewhere, checkout.root, checkout.commit, time.monotonic() + seconds)
    return found


def _is_hash(commit: str) -> bool:
    return 7 <= len(commit) <= 64 and not commit.strip("0123456789abcdef")


def _from_git(notes: "Sequence[Placed]", root: str, head: str, ends: float) -> dict[str, Freshness]:
    from cully.local.git.commands import Git

    named = list(dict.fromkeys(note["commit"] or "" for note in notes))[:_MOST_COMMITS]
    listed = Git(root, "rev-list", "--no-walk", "--ignore-missing", *(f"{name}^{{commit}}" for name in named), "--")
    if (printed := listed.output(ends)) is None:
        return {}
    known = printed.split()
    full = {name: next((commit for commit in known if commit.startswith(name)), "") for name in named}
    notes = [note for note in notes if note["commit"] in full]
    standings, changes = {"": "unknown"}, {}
    if known:
        # The notes' paths are never handed to git: it lists what differs, and they are looked up in that.
        compared = {full[note["commit"] or ""] for note in notes if note.get("files")} - {""}
        pairs = "".join(f"{commit} {head}\n" for commit in compared)
        options = ("--stdin", "--always", "-r", "-z", "--raw", "--no-renames")
        comparing = Git(root, "diff-tree", *options, lines=pairs) if pairs else None
        standings |= _standings(known, root, head, ends)
        changes = _changes(comparing.output(ends) or "") if comparing else {}
    found = {}
    for note in notes:
        commit, files = full[note["commit"] or ""], set(note.get("files") or ())
        if commit in standings:
            changed = _count(files, changes[commit]) if files and commit in changes else None
            found[note["id"]] = Freshness(standings[commit], len(files), changed)
    return found


def _count(files: set[str], changed: set[str]) -> int | None:
    """A note written by hand may name a folder, a pattern, or a path that git would spell otherwise."""
    paths = [file.removeprefix("./").removesuffix("/") for file in files]
    for path in set(paths) - changed:
        if "*" in path or "\\" in path or path.startswith("~") or {"", ".", ".."}.intersection(path.split("/")):
            return None
    listed = "\0" + "\0".join(changed)
    return sum(path in changed or f"\0{path}/" in listed for path in paths)


def _standings(commits: list[str], root: str, head: str, ends: float) -> dict[str, str]:
    from cully.local.git.commands import Git

    printed = Git(root, "rev-list", "--parents", "--topo-order", "--reverse", *commits, f"^{head}", "--").output(ends)
    if printed is None:
        return {}
    outside, ahead = set(), {head}
    for commit, *parents in map(str.split, printed.splitlines()):
        outside.add(commit)
        if ahead.intersection(parents):
            ahead.add(commit)
    standings = {commit: "history" for commit in commits if commit not in outside}
    if not (others := outside.intersection(commits)):
        return standings
    asked = [
        Git(root, "rev-list", *others, "--not", "--branches", "--remotes", "--"),
        Git(root, "rev-parse", "--is-shallow-repository"),
    ]
    unreferenced, shallow = [git.output(ends) for git in asked]
    if unreferenced is None or shallow is None:
        return standings
    for commit in others:
        if shallow.strip() != "false" and (commit not in ahead or commit in unreferenced):
            standings[commit] = "shallow"
        elif commit in unreferenced:
            standings[commit] = "unreferenced"
        else:
            # Only a HEAD with no commit of its own since the fork can hold no squash or rebase of the branch.
            standings[commit] = "unmerged" if commit in ahead else "diverged"
    return standings


def _changes(printed: str) -> dict[str, set[str]]:
    """Each commit's hash is followed by pairs: a field that starts with a colon, and a path."""
    changes: dict[str, set[str]] = {}
    paths: set[str] = set()
    fields = iter(printed.split("\0"))
    for field in fields:
        if field.startswith(":"):
            paths.add(next(fields, ""))
        elif field:
            paths = changes[field] = set()
    return changes
