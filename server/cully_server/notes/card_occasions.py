"""A card's `task` says when it applies, in the words of a request. Prompts are far nearer to those than to a rule."""

from cully.shared.cards import CARD_TYPES, MOST_OCCASIONS
from cully_server.notes.models import TEXT_FIELDS, Note


def stated_fields(note: Note) -> list[str]:
    """The texts that make up what a note says."""
    return [name for name in TEXT_FIELDS if name != "task" or note.type not in CARD_TYPES]


def occasions(task: str | None) -> list[str]:
    """One for each line, with or without a list's mark."""
    lines = (line.strip().lstrip("-*• ") for line in (task or "").splitlines())
    return list(dict.fromkeys(filter(None, lines)))[:MOST_OCCASIONS]
