"""What a model is told, as data. `cully.shared.parts` builds and renders it."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # the only one that pydantic takes before Python 3.12


class Part(TypedDict):
    """A note's block, whose first line is its header, or lines of Cully's own.

    Of Cully's own, `counts` tell what else the project holds, `unfinished` is work that no cache keeps, and `here` is
    true only on the branch that was asked about. Of a note's lines, those at the positions `to_do` are its step and
    its blocker. A `bare` one has no room for a label.
    """

    kind: Literal["note", "own", "counts", "unfinished", "here"]
    lines: list[str]
    note: NotRequired[str]
    to_do: NotRequired[list[int]]
    bare: NotRequired[bool]
