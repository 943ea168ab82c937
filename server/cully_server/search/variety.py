"""Gives the few places to notes that say different things."""

from dataclasses import dataclass

from cully.shared.note_fields import texts_led_by
from cully_server.notes.models import Note
from cully_server.search.candidates import Candidate
from cully_server.search.models import Found
from cully_server.search.ranking import updates
from cully_server.search.terms import terms

_DUPLICATE_SHARE = 0.6
_COMPARED_CHARS = 400
_AS_PREVIEWED = texts_led_by("summary", "next_step", "blocker", "outcome", "approach")


@dataclass(frozen=True)
class Pick:
    found: Found
    strong: bool
    scores: Candidate


class Variety:
    """Takes picks best first, and sorts them into groups of near-duplicates."""

    def __init__(self) -> None:
        self._groups: list[tuple[frozenset[str], list[Pick]]] = []

    def __len__(self) -> int:
        return len(self._groups)

    def add(self, pick: Pick) -> None:
        gist = _gist(pick.found.note)
        for other, group in self._groups:
            if _overlap(gist, other):
                # "No longer blocked" is a near-duplicate of "blocked", and must not hide behind it.
                group.insert(0 if updates(pick.scores, group[0].scores) else len(group), pick)
                return
        self._groups.append((gist, [pick]))

    def best(self, limit: int) -> list[Pick]:
        """One of each group. A group's second, if it is a strong match, comes before the weak ones that are last."""
        firsts = [group[0] for _, group in self._groups]
        good = max((place + 1 for place, pick in enumerate(firsts) if pick.strong), default=0)
        seconds = [pick for _, group in self._groups for pick in group[1:2] if pick.strong]
        rest = [pick for _, group in self._groups for pick in group[1:] if pick not in seconds]
        return [*firsts[:good], *seconds, *firsts[good:], *rest][:limit]


def are_near_duplicates(one: Note, other: Note) -> bool:
    return _overlap(_gist(one), _gist(other))


def _overlap(gist: frozenset[str], other: frozenset[str]) -> bool:
    return len(gist & other) > _DUPLICATE_SHARE * len(gist | other)


def _gist(note: Note) -> frozenset[str]:
    """The terms of about what a preview shows."""
    texts = (getattr(note, name) for name in _AS_PREVIEWED)
    return frozenset(terms("\n".join(text[:_COMPARED_CHARS] for text in texts if text)[:_COMPARED_CHARS]))
