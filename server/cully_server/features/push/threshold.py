"""Whether a note matches a prompt well enough to be sent unasked. Silence is the default.

Cosines are on the default embedder's scale. The numbers come from the tuning halves of benchmarks/push.py and
push_files.py.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from cully_server.features.push.store import MOST_BLOCKERS
from cully_server.search.candidates import Candidate
from cully_server.search.ranking import LEAST_COSINE

_COVERAGE_WEIGHT, _FILES_WEIGHT, _NAME_WEIGHT = 0.15, 0.15, 0.1
_ROUTINE_PROMPT = 0.6
_FEW_NOTES, _FEW_NOTES_BASE, _TENFOLD_NOTES = 50, 0.57, 0.03
# Open blockers are few, and one that is missed costs more than one too many.
_FEW_BLOCKERS, _FEW_BLOCKERS_BASE, _TENFOLD_BLOCKERS = 5, 0.47, 0.10
NEAR = 0.1
"""A note that is this far under its threshold may still be the best, once another has shown the prompt to be known."""
_ORDER_COSINE_WEIGHT, _ORDER_FILES_WEIGHT, _ORDER_STANDING_WEIGHT = 1.3, 0.5, 0.15
_FEW_CARDS, _FEW_CARDS_BASE, _TENFOLD_CARDS = 5, 0.10, 0.14
_ROUTINE_WEIGHT = 0.8
# Each line of a card's `task` is one more chance of a stray likeness.
_EACH_OCCASION = 0.03


@dataclass(frozen=True, slots=True)
class Match:
    scores: Candidate
    score: float
    threshold: float

    @property
    def margin(self) -> float:
        return self.score - self.threshold


@dataclass(frozen=True, slots=True)
class CardBar:
    """The cosine that a card needs for one prompt."""

    cards: int
    """Those that any prompt can bring: each is one more chance of a stray likeness."""
    routine: float
    """The prompt's cosine to the nearest routine request. A chore is a little like every card about code."""

    @property
    def base(self) -> float:
        return _FEW_CARDS_BASE + _TENFOLD_CARDS * math.log10(max(1, self.cards / _FEW_CARDS))

    @property
    def threshold(self) -> float:
        return max(LEAST_COSINE, self.base + _ROUTINE_WEIGHT * self.routine)


@dataclass(frozen=True, slots=True)
class NoteBar:
    """The score that a note needs to come as data. Each note is one more chance of a stray likeness."""

    notes: int
    blockers: int
    routine: float
    """The prompt's cosine to the nearest routine request or chore."""

    @property
    def threshold(self) -> float:
        return _FEW_NOTES_BASE + _TENFOLD_NOTES * math.log10(max(1, self.notes / _FEW_NOTES))

    @property
    def for_blockers(self) -> float:
        if self.blockers >= MOST_BLOCKERS:
            return self.threshold
        return _FEW_BLOCKERS_BASE + _TENFOLD_BLOCKERS * math.log10(max(1, self.blockers / _FEW_BLOCKERS))

    def is_routine(self, each: Candidate) -> bool:
        """Most handoffs tell of tests that were run, and none is the answer to "run the tests"."""
        return self.routine >= _ROUTINE_PROMPT and (each.cosine or 0) < self.routine and not each.identifiers


def for_note(each: Candidate, threshold: float) -> Match:
    words = _COVERAGE_WEIGHT * each.coverage + _NAME_WEIGHT * bool(each.identifiers)
    return Match(each, (each.cosine or 0) + words + _FILES_WEIGHT * min(1.0, each.files), threshold)


def relevance(each: Candidate, words: float, files: float) -> float:
    """For the order alone. `words` and `files` are shares of the best, which even an unknown subject has."""
    meaning = _ORDER_COSINE_WEIGHT * (each.cosine or 0)
    return words + meaning + _ORDER_FILES_WEIGHT * files + _ORDER_STANDING_WEIGHT * each.standing


def for_cards(candidates: list[Candidate], bar: CardBar, occasions: Mapping[int, int]) -> list[Match]:
    """Shared words earn nothing: near misses have more of them than the prompts that a card is for."""
    return [Match(each, each.cosine or 0, bar.threshold + _EACH_OCCASION * occasions[each.seq]) for each in candidates]


def in_words(bar: CardBar | None, notes: NoteBar | None, stricter: float) -> list[str]:
    """How the scores and thresholds came about."""
    lines = []
    if notes:
        lines.append(
            f"A decision, lesson, action or handoff needs {notes.threshold:.2f}, for the number of notes"
            f" ({notes.notes:,}), from its meaning + {_COVERAGE_WEIGHT} x its words + {_FILES_WEIGHT} x its files +"
            f" {_NAME_WEIGHT} for a rare name from the code. When a new one has that, the two that rank best may be"
            f" {NEAR} short."
        )
    if notes and notes.routine >= _ROUTINE_PROMPT:
        lines.append(
            f"The prompt is like routine work, so it also needs such a name, or a meaning of {notes.routine:.2f}."
        )
    if notes and notes.blockers:
        lines.append(
            f"An open blocker needs {notes.for_blockers:.2f}, for the number of them. Its files count only if it shares"
            " a word with the prompt."
        )
    if bar:
        lines.append(
            f"A card needs a cosine of {bar.threshold:.2f}: {bar.base:.2f} for the number of cards without paths"
            f" ({bar.cards}) + {_ROUTINE_WEIGHT} x the prompt's likeness to routine work ({bar.routine:.2f}),"
            f" and at least {LEAST_COSINE}. Each line of its `task` adds {_EACH_OCCASION}."
        )
    if stricter:
        lines.append(f"The team's push threshold adds {stricter:+g}.")
    return lines
