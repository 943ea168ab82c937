"""Whether a note matches a prompt well enough to be sent unasked. Silence is the default.

Cosines are on the default embedder's scale. The numbers come from the tuning half of benchmarks/push.py.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from cully_server.search.candidates import Candidate
from cully_server.search.ranking import LEAST_COSINE

_NOTE_COVERAGE_WEIGHT, _NOTE_THRESHOLD = 0.15, 0.59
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


def for_notes(candidates: list[Candidate]) -> list[Match]:
    """Decisions, and lessons that nobody has approved."""
    return [
        Match(each, (each.cosine or 0) + _NOTE_COVERAGE_WEIGHT * each.coverage, _NOTE_THRESHOLD) for each in candidates
    ]


def for_cards(candidates: list[Candidate], bar: CardBar, occasions: Mapping[int, int]) -> list[Match]:
    """Shared words earn nothing: near misses have more of them than the prompts that a card is for."""
    return [Match(each, each.cosine or 0, bar.threshold + _EACH_OCCASION * occasions[each.seq]) for each in candidates]


def in_words(bar: CardBar | None, stricter: float) -> list[str]:
    """How the scores and thresholds came about."""
    lines = [f"A decision or lesson needs {_NOTE_THRESHOLD} from its cosine + {_NOTE_COVERAGE_WEIGHT} x its coverage."]
    if bar:
        lines.append(
            f"A card needs a cosine of {bar.threshold:.2f}: {bar.base:.2f} for the number of cards ({bar.cards})"
            f" + {_ROUTINE_WEIGHT} x the prompt's likeness to routine work ({bar.routine:.2f}),"
            f" and at least {LEAST_COSINE}. Each line of its `task` adds {_EACH_OCCASION}."
        )
    if stricter:
        lines.append(f"The team's push threshold adds {stricter:+g}.")
    return lines
