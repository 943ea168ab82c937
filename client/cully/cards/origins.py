"""Ties a card to its file, and tells whether this checkout is as new as the one that last imported it."""

from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath

from cully.cards.drafts import Draft, State, Unreadable, section_digest
from cully.cards.instruction_file import cards_in
from cully.cards.repository import Commit, Repository
from cully.local.markdown.sections import without_comments
from cully.shared.cards import stored_text
from cully.shared.wire.notes import Note, Origin


def origin_here(repository: Repository, file: str, text: str, state: State) -> Origin:
    commit = repository.last_commit(file)
    is_there = commit is not None and _holds(repository.text(commit.id, file), file, text)
    return {
        "state": state,
        "repository": repository.name,
        "file": file,
        "text": text,
        "checkout": repository.checkout,
        "commit": commit.id if commit else None,
        "committed_at": commit.at.isoformat().replace("+00:00", "Z") if commit else None,
        "committed": commit is not None and is_there != (state == "left"),
        "trunk": repository.on_trunk,
    }


def has_seen(repository: Repository, origin: Origin) -> bool:
    """Whether this checkout has had what the last import saw, so that a difference is a later change."""
    file, commit = origin["file"], _commit(origin)
    vouched = origin["committed"] or origin["checkout"] == repository.checkout
    if vouched and (commit is None or repository.is_ancestor(commit.id)):
        return True
    # A squash or a rebase gives the same change another commit, and another clone commits what was not yet.
    changes = repository.changes(file, commit)
    if origin["state"] == "left":
        return any(_holds(old, file, origin["text"]) and not _holds(new, file, origin["text"]) for old, new in changes)
    return any(_holds(text, file, origin["text"]) for change in changes for text in change)


def may_reword(repository: Repository, draft: Draft, origin: Origin) -> bool:
    """Where history is missing, the dates decide. That is enough for an edit, which keeps the earlier revision."""
    commit, here = _commit(origin), repository.last_commit(origin["file"])
    if commit is None or has_seen(repository, origin):
        return True
    if repository.on_trunk and not repository.awaits_pull(draft.file):
        # A branch may never be merged, so it cannot hold the card against what the trunk has written since.
        later = repository.changes(draft.file, commit)
        if any(_holds(new, draft.file, draft.text) and not _holds(old, draft.file, draft.text) for old, new in later):
            return True
    cut_off = repository.is_shallow and repository.on_trunk and not repository.has(commit.id)
    return cut_off and here is not None and here.at > commit.at


def predates(repository: Repository, draft: Draft, card: Note) -> bool:
    """For a card with no origin: the section was committed before the card was made, and never had its text."""
    commit = repository.last_commit(draft.file)
    if commit is None or commit.at >= datetime.fromisoformat(card["created_at"]).replace(microsecond=0):
        return False
    text = text_of(card)
    versions = (version for _, version in repository.changes(draft.file))
    is_committed = _holds(repository.text(commit.id, draft.file), draft.file, draft.text)
    return is_committed and not any(_holds(version, draft.file, text) for version in versions)


def was_dropped(repository: Repository, draft: Draft, origin: Origin) -> bool:
    """Whether a section with no card is one that the trunk had lost by the time of a later import."""
    commit = _commit(origin)
    if commit is None or not (origin["trunk"] and origin["committed"]) or repository.is_ancestor(commit.id):
        return False
    if repository.has(commit.id):
        if _holds(repository.text(commit.id, draft.file), draft.file, draft.text):
            return False
        shared = repository.merge_base(commit.id)
    else:
        earlier = repository.last_commit(draft.file, until=commit.at)
        shared = earlier.id if earlier else None
    return shared is not None and _holds(repository.text(shared, draft.file), draft.file, draft.text)


def text_of(card: Note) -> str:
    """The digest that the card's text would have as a section."""
    cleaned = {name: stored_text(without_comments(card[name] or "")) for name in ("summary", "approach")}
    return section_digest(card | cleaned)


def _commit(origin: Origin) -> Commit | None:
    commit, at = origin["commit"], origin["committed_at"]
    return Commit(commit, datetime.fromisoformat(at)) if commit and at else None


def _holds(version: str, file: str, text: str) -> bool:
    return text in _digests(version, file)


@lru_cache(maxsize=512)
def _digests(version: str, file: str) -> frozenset[str]:
    try:
        return frozenset(section_digest(fields) for _, fields in cards_in(version, PurePosixPath(file), []))
    except Unreadable:
        return frozenset()
