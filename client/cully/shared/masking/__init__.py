"""Masks secrets in text, and leaves hashes, identifiers, code and prose alone.

Hooks call this in a fresh process, so a rule is loaded and compiled only when its keyword is in the text.
Every rule is linear: it starts at the head of a run, or looks a bounded way ahead.
"""

from collections.abc import Iterator

from cully.shared.masking import formats
from cully.shared.masking.labels import has_keyword
from cully.shared.masking.shapes import Span

MASK = "[masked]"

_EXACT_PASSES = 4


def mask_secrets(text: str) -> tuple[str, int]:
    """The text, never longer than it was, and how many secrets were masked in it."""
    count = passes = 0
    # Masking one secret can lay bare the edge of its neighbour.
    while spans := _merged(_secret_spans(text)):
        passes += 1
        if passes > _EXACT_PASSES:
            # A chain of such neighbours would take a pass for each link, so late passes take ever more of it.
            spans = _merged(_widened(text, spans, 16 ** (passes - _EXACT_PASSES - 1)))
        pieces, position = [], 0
        for start, end in spans:
            pieces += [text[position:start], MASK if end - start >= len(MASK) else "*" * min(3, end - start)]
            position = end
        text = "".join(pieces) + text[position:]
        count += len(spans)
    return text, count


def _widened(text: str, spans: list[Span], margin: int) -> Iterator[Span]:
    """By the margin, and on to the end of a word, so that no secret is cut in two."""
    reached = 0
    for start, end in spans:
        reached = max(reached, min(len(text), end + margin))
        while reached < len(text) and not text[reached].isspace():
            reached += 1
        yield max(0, start - margin), reached


def _merged(spans: Iterator[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _secret_spans(text: str) -> Iterator[Span]:
    lowered = text.lower()
    yield from formats.secrets(text, lowered)
    if " -" in text or "|" in text:
        from cully.shared.masking import commands

        yield from commands.secrets(text, lowered)
    if not has_keyword(lowered):
        return
    from cully.shared.masking import nearby

    yield from nearby.secrets(text)
    if "=" in text or ":" in text or "--" in text:
        from cully.shared.masking import assignments

        yield from assignments.secrets(text, lowered)
    if "\n" in text:
        from cully.shared.masking import tables

        yield from tables.secrets(text)
