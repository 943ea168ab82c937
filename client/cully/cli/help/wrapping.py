"""Wraps help so that an option, or a command in backticks, can be read and copied from one line."""

import re
import textwrap

_NO_BREAK = "\N{NO-BREAK SPACE}"
_CODE = re.compile(r"`[^`]+`")
_WIDEST_NAME = 26


def paragraphs(text: str, width: int) -> list[str]:
    lines: list[str] = []
    for paragraph in text.split("\n\n"):
        # Click's mark for a paragraph whose lines are kept.
        lines += ["", *(paragraph.splitlines()[1:] if paragraph.startswith("\b") else wrapped(paragraph, width))]
    return lines[1:]


def columns(rows: list[tuple[str, str]], width: int) -> list[str]:
    """Names with their meanings beside them. A name that is too wide has its meaning below it."""
    indent = max((len(name) for name, _ in rows if len(name) <= _WIDEST_NAME), default=0) + 2
    lines = []
    for name, meaning in rows:
        beside = [""] * (len(name) > _WIDEST_NAME) + wrapped(meaning, width - indent) or [""]
        lines += [(name.ljust(indent) + beside[0]).rstrip(), *(" " * indent + line for line in beside[1:])]
    return lines


def wrapped(text: str, width: int) -> list[str]:
    def held_together(code: re.Match[str]) -> str:
        # With room for a comma or a full stop after it.
        return code[0].replace(" ", _NO_BREAK) if len(code[0]) < width else code[0]

    text = _CODE.sub(held_together, " ".join(text.split()))
    lines = textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)
    return [line.replace(_NO_BREAK, " ") for line in lines]
