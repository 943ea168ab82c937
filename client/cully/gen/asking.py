"""The question to the model, and which parts of its answer are believed."""

import re
from typing import Literal

from pydantic import BaseModel, Field

from cully.cards.drafts import Fields
from cully.gen.facts import Facts, cleaned, masked
from cully.learning import questions
from cully.shared import globs, limits
from cully.shared.wire.notes import Note

MAX_TOKENS = 3_000
SOURCE = "cully gen, from "
_MOST_CARDS = 12
INSTRUCTIONS = f"""You write guidance for coding agents that are new to a repository, from facts about it.
Give an overview of at most three sentences: what its parts are, and where they live.
Then give at most {_MOST_CARDS} cards, the most useful first. A card is one imperative sentence, particular to this
repository, that saves an agent from a mistake: how to build, test and lint, how to word a commit, which files must
change together, what was tried and reverted, what keeps breaking.
Use only the facts. Give no general advice. Few cards, or none, are fine.
In `repeats`, give the number of the known card that already says the same, in whatever words, or 0.
In `when`, give {questions.WHEN}
In `evidence`, copy the commit hashes or the paths that show it, exactly as they stand in the facts."""


class ProposedCard(BaseModel):
    repeats: int
    type: Literal["rule", "style", "pattern", "lesson"]
    summary: str
    why: str
    when: questions.Occasions
    paths: list[str] = Field(description="Globs, if it applies to some files only.")
    evidence: list[str]


class Proposal(BaseModel):
    overview: str
    cards: list[ProposedCard]


def request_text(facts: Facts, shown: list[Note]) -> str:
    return f"{facts.text}\n\n{masked(questions.question([], shown, style=False))}"


def grounded(proposal: Proposal, facts: Facts, shown: list[Note], files: list[str]) -> list[Fields]:
    """The cards that cite something that the model was shown, each once."""
    cards: dict[str, Fields] = {}
    for card in proposal.cards:
        evidence = facts.cited(card.evidence)
        if not evidence or len(cards) == _MOST_CARDS:
            continue
        if 1 <= card.repeats <= len(shown):
            # In its own words, so that the server takes it for a sighting.
            known = shown[card.repeats - 1]
            content: Fields = {"type": known["type"], "summary": known["summary"]}
            content |= {"approach": known["approach"], "paths": known["paths"]}
        else:
            content = {"type": card.type, "summary": cleaned(card.summary, 400), "paths": _paths(card, files)}
            content |= {"approach": cleaned(card.why, 800) or None, "task": questions.as_task(card.when)}
        if any(map(str.isalnum, content["summary"])):
            cards.setdefault(content["summary"].casefold(), content | {"source": _source(evidence)})
    return list(cards.values())


def _paths(card: ProposedCard, files: list[str]) -> list[str]:
    """A card whose globs match nothing would never be given to an agent."""
    named = dict.fromkeys(cleaned(glob, limits.PATH_CHARS) for glob in card.paths[: limits.GLOBS])
    return [glob for glob in named if glob[:1] not in ("", "!") and _matches_any(glob, files)]


def _matches_any(glob: str, files: list[str]) -> bool:
    # Its longest plain part rules out most files of a large tree at once.
    plain = max(re.split(r"\{.*\}|\[.*\]|[*?/\\]", glob), key=len).strip(".")
    return any(plain in path and globs.matches(glob, path) for path in files)


def _source(evidence: list[str]) -> str:
    while len(evidence) > 1 and len(SOURCE + ", ".join(evidence)) > limits.SOURCE_CHARS:
        evidence = evidence[:-1]
    return cleaned(SOURCE + ", ".join(evidence), limits.SOURCE_CHARS)
