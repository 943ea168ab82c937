"""What a model is told, as data. `cully.shared.parts` builds and renders it."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # the only one that pydantic takes before Python 3.12


class Part(TypedDict):
    """A note's block, whose first line is its header, or lines of Cully's own.

    Of Cully's own, `counts` tell what else the project holds, and `unfinished` is work that no cache keeps.
    """

    kind: Literal["note", "own", "counts", "unfinished"]
    lines: list[str]
    note: NotRequired[str]
