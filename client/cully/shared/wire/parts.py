"""Requests and replies: parts. Written by `make docs` from the server's code."""

from typing import Literal, NotRequired, TypedDict


class Part(TypedDict):
    kind: Literal["note", "own", "counts", "unfinished", "here"]
    lines: list[str]
    note: NotRequired[str]
    to_do: NotRequired[list[int]]
    bare: NotRequired[bool]
