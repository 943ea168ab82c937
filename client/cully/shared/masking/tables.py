"""Values in a column whose heading names a secret: in Markdown, CSV, or the output of a database's shell."""

from collections.abc import Iterator

from cully.shared.masking.labels import KEY, PASSWORD, SECRET, has_keyword, label_of
from cully.shared.masking.shapes import MIXED, RANDOM, STRONG, Span, strength

_NEEDED = {PASSWORD: MIXED, SECRET: STRONG, KEY: RANDOM}
_MARKUP = " \r`*\"'"


def secrets(text: str) -> Iterator[Span]:
    for separator in "|,\t":
        if separator in text:
            yield from _columns(text, separator)


def _columns(text: str, separator: str) -> Iterator[Span]:
    needed: dict[int, int] = {}
    width = position = 0
    for line in text.split("\n"):
        cells = line.split(separator)
        if len(cells) == width:
            start = position
            for column, cell in enumerate(cells):
                if column in needed and strength(value := cell.strip(_MARKUP)) >= needed[column]:
                    yield start + cell.index(value), start + cell.index(value) + len(value)
                start += len(cell) + 1
        elif line.strip("-+=| \r") or not line.strip():
            width, needed = len(cells), _headings(cells) if sum(bool(cell.strip()) for cell in cells) > 1 else {}
        position += len(line) + 1


def _headings(cells: list[str]) -> dict[int, int]:
    needed = {}
    for column, cell in enumerate(cells):
        words = cell.strip(_MARKUP).partition("(")[0].split()
        if 0 < len(words) <= 3 and has_keyword(cell.lower()):
            label = label_of(words[-1], "".join(words[-2:-1]), "|")
            if label in _NEEDED:
                needed[column] = _NEEDED[label]
    return needed
