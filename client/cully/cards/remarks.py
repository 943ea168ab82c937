"""Names the lines of a file that do not reach the team as they are written."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from cully.shared.masking import mask_secrets

COMMENT_LEFT_OUT = "commented-out text is left out."
SECRET_MASKED = "a secret is masked in the card. The file still holds it."


def masked_lines(lines: Mapping[int, str]) -> list[int]:
    """The lines are masked as one text, since a secret can span several, or be known by the line above."""
    masked, count = mask_secrets("\n".join(lines.values()))
    after = masked.split("\n")
    if len(after) == len(lines):
        return [number for (number, line), now in zip(lines.items(), after, strict=True) if line != now]
    intact = set(after)
    return [number for number, line in lines.items() if count and line.strip() and line not in intact]


def at_lines(name: str, numbers: Iterable[int], what: str) -> list[str]:
    """Such as "AGENTS.md, lines 3-5, 9: what"."""
    ordered = sorted(set(numbers))
    runs = ([number for _, number in run] for _, run in groupby(enumerate(ordered), lambda each: each[1] - each[0]))
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return [f"{name}, line{'s' * (len(ordered) > 1)} {ranges}: {what}"] if ordered else []
