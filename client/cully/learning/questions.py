"""What the model is asked, and the shape of its answer."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cully.learning.excerpts import USER, Excerpt
from cully.shared.cards import MOST_OCCASIONS, stored_text
from cully.shared.text import shorten
from cully.shared.wire.notes import Note

MOST_FINDINGS = 6
ANSWER_TOKENS = 1_500
STYLE_EXCERPTS = 30
_STYLE_EXCERPT_CHARS = 300
_MOST_CARDS = 30
_CARD_CHARS = 160
_OCCASION_CHARS = 120

WHEN = "three to five short requests or errors that should bring it up, as one would type who has never heard of it."
Occasions = Annotated[list[str], Field(default_factory=list, json_schema_extra={"maxItems": MOST_OCCASIONS})]

_FIELDS = f"""
Give at most {MOST_FINDINGS} findings, and none if nothing lasts beyond the task at hand. For each:
- excerpts: the numbers of all the excerpts that show it.
- repeats: the number of the known card that already says the same, in whatever words, or 0. A card that says \
the opposite is not the same.
- summary: one imperative sentence under 200 characters that stands alone.
- reason: one short sentence on why, if the excerpts say why, or "".
- when: {WHEN}
The whole team reads the findings, and the excerpts are private. Use your own words. Keep the names of commands \
and files, and leave out people, customers, secrets and anything personal."""

LESSONS = f"""You read excerpts of sessions between a user and a coding agent in one project. Find what the next \
agent in this project should know. The type of a finding is "rule" for a standing instruction that the user stated \
or corrected the agent towards, and "lesson" for the cause of a failure and what mended it. Pass over requests for \
one task, everyday bugs, and a matter of taste that was raised once.{_FIELDS}"""

STYLE = f"""You read what a user told coding agents in one project. Find the preferences on how code, comments, \
commits or replies are written that the user raised in two or more excerpts. The type of a finding is "style".\
{_FIELDS}"""


# The bounds keep a small model from running on. Past one, an answer is cut: refusing it would cost a second call.
class Finding(BaseModel):
    excerpts: list[int] = Field(json_schema_extra={"maxItems": STYLE_EXCERPTS})
    repeats: int
    type: Literal["rule", "lesson", "style"]
    summary: str
    reason: str
    when: Occasions


class Findings(BaseModel):
    findings: list[Finding] = Field(json_schema_extra={"maxItems": MOST_FINDINGS})


def shown(excerpt: Excerpt, *, style: bool) -> str:
    if not style:
        return excerpt.text
    return shorten(USER + excerpt.text.rpartition("\n")[2].removeprefix(USER), _STYLE_EXCERPT_CHARS)


def as_task(when: Sequence[str]) -> str | None:
    lines = (shorten(stored_text(line), _OCCASION_CHARS) for line in when[:MOST_OCCASIONS])
    return "\n".join(filter(None, lines)) or None


def nearest_cards(cards: Iterable[Note], texts: Sequence[str]) -> list[Note]:
    """Those that share the most words with one text. Rejected ones count too, or they would come back reworded."""
    said = [_words(text) for text in texts]

    def nearness(card: Note) -> tuple[float, int]:
        words = _words(card["summary"])
        return max(len(words & each) for each in said) / (len(words) + 1), card["sightings"]

    known = (card for card in cards if card["status"] in ("active", "candidate", "retired"))
    return sorted(known, key=nearness, reverse=True)[:_MOST_CARDS]


def question(batch: Sequence[Excerpt], cards: Sequence[Note], *, style: bool) -> str:
    known = [f"Card {number}: {shorten(card['summary'], _CARD_CHARS)}" for number, card in enumerate(cards, 1)]
    excerpts = [
        f"Excerpt {number} ({excerpt.signal}):\n{shown(excerpt, style=style)}"
        for number, excerpt in enumerate(batch, 1)
    ]
    return "\n\n".join(["\n".join(["Known cards:", *(known or ["None."])]), *excerpts])


def _words(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{3,}", text.casefold())}
