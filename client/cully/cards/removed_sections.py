"""The cards whose section is gone from its file, and which of them an import may retire."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cully.cards import origins
from cully.cards.drafts import Draft, Scope, wording
from cully.cards.reading import read_cards
from cully.cards.server_cards import ServerCards, in_force
from cully.cards.steps import Step
from cully.shared.cards import left_reason
from cully.shared.wire.notes import Note, Origin

_MOST = "most of the sections went at once"
_NOT_FOLLOWING = "its section is gone, and only your word retires it"


@dataclass
class Tie:
    """A card, and the file under the imported path that it came from."""

    card: Note
    scope: Scope
    file: str


def has_left(card: Note) -> bool:
    """Whether an import retired it, and no person."""
    origin = card.get("origin")
    return origin is not None and card["status"] == "retired" and card["reason"] == left_reason(origin["file"])


def ties(scopes: Sequence[Scope], stored: ServerCards) -> dict[str, Tie]:
    found: dict[str, Tie] = {}
    for scope in scopes:
        for first in stored.cards(scope.project).values():
            card = stored.latest(first)
            if (
                (in_force(card) or has_left(card))
                and (file := _file(first, card, scope, stored))
                and _covers(scope, file)
            ):
                found[card["id"]] = Tie(card, scope, file)
    return found


def departures(tied: list[Tie], steps: list[Step], stored: ServerCards) -> list[Step]:
    """A step for each card in force that no section stands for."""
    claimed = {step.card["id"] for step in steps if step.card}
    standing = [tie for tie in tied if in_force(tie.card) and stored.state(tie.card) != "moved"]
    gone = [tie for tie in standing if tie.card["id"] not in claimed]
    # A section that was rewritten under another heading is no loss.
    new = [step.draft for step in steps if step.action == "new"]
    had = Counter(place for tie in standing for place in _places(tie.scope, tie.file))
    lost = Counter(place for tie in gone for place in _places(tie.scope, tie.file))
    lost.subtract(place for draft in new if draft.scope for place in _places(draft.scope, draft.file))
    headings = {step.draft.fields["source"] for step in steps if step.draft.is_bare}
    elsewhere = cache(_sections_of)
    found = []
    for tie in gone:
        card, repository = tie.card, tie.scope.repository
        origin = card.get("origin")
        draft = Draft(repository.root / tie.file, card["project"], dict(card), scope=tie.scope, file=tie.file)
        draft.text = origin["text"] if origin else origins.text_of(card)
        step = Step(draft, "missing", card)
        if not tie.scope.is_whole and (other := elsewhere(tie.scope).get(wording(card))):
            step.why = f"{other} still has it"
        elif doubt := _doubt(tie, origin):
            step.why = doubt
        elif stored.state(card) != "follows":
            step.why, step.asks = _NOT_FOLLOWING, True
        elif card["source"] in headings:
            step.why, step.asks = "only its heading is left", True
        elif any(lost[place] > max(1, had[place] / 2) for place in _places(tie.scope, tie.file)):
            # Remembered, so that the file's growing again does not make it a small loss.
            step.why, step.asks, step.origin = _MOST, True, origin | {"state": "asks"} if origin else None
        else:
            retire(step)
        found.append(step)
    return sorted(found, key=lambda step: step.draft.path)


def retire(step: Step) -> None:
    draft = step.draft
    if draft.scope:
        step.action, step.asks = "retire", False
        step.why = "the file is gone" if _is_gone(draft.path) else "its section left the file"
        step.origin = origins.origin_here(draft.scope.repository, draft.file, draft.text, "left")


def _doubt(tie: Tie, origin: Origin | None) -> str | None:
    """Why this checkout is no proof that the section is gone."""
    repository = tie.scope.repository
    if origin and not origins.has_seen(repository, origin):
        if repository.is_shallow:
            return "not in this file, but a shallow clone cannot tell whether it was removed"
        return "not in this file, but it came from a newer or another checkout"
    if repository.awaits_pull(tie.file):
        return "not in this file, which has changes that are not pulled"
    if not repository.on_trunk and (not origin or origin["trunk"] or origin["checkout"] != repository.checkout):
        return "not in this file, but this branch is not merged yet"
    return None


def _places(scope: Scope, file: str) -> list[object]:
    """Its file, and all files together: a folder of rules has one section in each."""
    return [(scope, file), scope]


def _sections_of(scope: Scope) -> dict[object, str]:
    drafts = read_cards(scope.repository.root, scope.project).drafts
    return {wording(draft.fields): draft.file for draft in drafts if not draft.is_card_file}


def _file(first: Note, card: Note, scope: Scope, stored: ServerCards) -> str | None:
    """`first` is the card, or one that it replaced."""
    repository, project = scope.repository, card["project"]
    if origin := stored.origin(card):
        names = (origin["repository"], repository.name)
        is_ours = names[0] == names[1] or all(stored.is_named(project, name) for name in names)
        # Without a remote, the name differs in each clone.
        return origin["file"] if is_ours or (scope.qualifier is None and "/" not in names[0]) else None
    # An import that recorded no origin left its key, and the file's name in `source`.
    prefix = stored.prefix(project, scope.qualifier)
    source = (card["source"] or first["source"] or "").partition("#")[0]
    if not (first["key"] or "").startswith("section:") or not source.startswith(prefix):
        return None
    file: str = source.removeprefix(prefix)
    # Another repository's name stands before its files.
    is_there = "/" not in file or (repository.root / file.partition("/")[0]).exists() or repository.last_commit(file)
    return file if is_there else None


def _covers(scope: Scope, file: str) -> bool:
    """A file that is there and was not read, as one with a fault, has lost nothing."""
    path = scope.repository.root / file
    if file in scope.settled:
        return True
    return path.is_relative_to(scope.path) and _is_gone(path) and not scope.repository.is_sparse(file)


def _is_gone(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
