"""Makes users' text safe to store and to show."""

import re

# Whole terminal sequences first, so that no "[31m" is left behind. Then what a reader cannot see:
# control codes, direction overrides, lone surrogates and Unicode tag characters.
_UNSAFE = (
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff"
    r"\U000e0000-\U000e007f]"
)
_WIDE = r"[\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef]"


def without_controls(text: str) -> str:
    return text if text.isascii() and text.isprintable() else re.sub(_UNSAFE, "", text)


def plain_text(text: str) -> str:
    """No control codes, one kind of line end, and no space around it."""
    return "\n".join(without_controls(text).splitlines()).strip()


def one_line(text: str) -> str:
    return " ".join(without_controls(text).split())


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut at a word, with an ellipsis when it was cut."""
    line = one_line(text)
    if len(line) <= limit:
        return line
    head = line[:limit]
    words, _, last = head.rpartition(" ")
    # A long path, or a script written without spaces, has no word end near the limit.
    whole_words = words and len(last) <= limit // 2 and not re.match(_WIDE, last[-1:])
    return (words if whole_words else head[:-1]).rstrip(" ,;:") + "…"


def without_middle(text: str, limit: int) -> str:
    """At most `limit` characters, from the start and the end: a long answer closes with what comes next."""
    if len(text) <= limit:
        return text
    gap = "\n[…]\n"
    tail = (limit - len(gap)) // 3
    return text[: limit - len(gap) - tail] + gap + text[len(text) - tail :]


def both_ends(text: str, limit: int) -> str:
    """One line of at most `limit` characters, half from its start and half from its end, cut at words."""
    line = one_line(text)
    if len(line) <= limit:
        return line
    half = max(1, (limit - 1) // 2)
    cut, _, words = line[-half - 1 :].partition(" ")
    return f"{shorten(line, half)} {words if words and len(cut) <= half // 2 else line[-half:]}"


def estimated_tokens(text: str) -> int:
    """On the high side for prose: 3.5 ASCII characters to a token, and more than one for each CJK character."""
    ascii_chars = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode(errors="replace")) - ascii_chars
    return -(-(4 * ascii_chars + 7 * other_bytes) // 14)


def age(seconds: float) -> str:
    """Such as "3 hours"."""
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if (count := int(seconds // length)) >= 1:
            return f"{count} {unit}{'s' * (count != 1)}"
    return "less than a minute"
