"""How an approved card reaches a model: as guidance, and still quoted, so that its text forges nothing."""

from cully.shared.limits import PREVIEW_SUMMARY_CHARS
from cully.shared.quoting import quote
from cully.shared.text import estimated_tokens, one_line, shorten
from cully_server.notes.card_occasions import stated_fields
from cully_server.notes.models import Note

GUIDANCE_NOTICE = 'A person on your team approved the lines that start with ">": follow them where they apply.'
_REST = "(There is more: cully_get has the whole card.)"


def in_full(card: Note) -> list[str]:
    return [_header(card), *quote(_text(card))]


def in_short(card: Note) -> list[str]:
    summary = shorten(card.summary, PREVIEW_SUMMARY_CHARS)
    return [_header(card) + " · summary only" * (summary != one_line(_text(card))), *quote(summary)]


def cut_to(card: Note, tokens: int) -> list[str]:
    """As many whole lines as fit, and at least the summary."""
    lines, spent = [], estimated_tokens(_REST)
    for line in in_full(card):
        spent += estimated_tokens(line + "\n")
        if spent > tokens:
            break
        lines.append(line)
    return [*lines, _REST] if len(lines) > 2 else in_short(card)


def _header(card: Note) -> str:
    return f"[{card.id}] {card.type} · {card.date:%Y-%m-%d} · {card.author} · approved by {card.approved_by}"


def _text(card: Note) -> str:
    texts = {name: text for name in stated_fields(card) if (text := getattr(card, name))}
    lines = [text if name in ("summary", "approach") else f"{name}: {text}" for name, text in texts.items()]
    return "\n".join([*lines, *([f"applies to: {', '.join(card.paths)}"] if card.paths else [])])
