"""Requests and replies: review. Written by `make docs` from the server's code."""

from typing import NotRequired, TypedDict

from cully.shared.wire.notes import Note


class Vote(TypedDict):
    helpful: NotRequired[bool | None]


class Votes(TypedDict):
    helpful: int
    unhelpful: int


class ReviewQuery(TypedDict):
    project: NotRequired[str | None]
    limit: NotRequired[int | None]
    offset: NotRequired[int | None]


class InReview(TypedDict):
    note: Note
    beside: Note | None


class ReviewQueue(TypedDict):
    entries: list[InReview]
    total: int


class Decision(TypedDict):
    verdict: str
    target: NotRequired[str | None]
    revision: NotRequired[int | None]
    summary: NotRequired[str | None]
    task: NotRequired[str | None]
    approach: NotRequired[str | None]
    type: NotRequired[str | None]
    paths: NotRequired[list[str] | str | None]


class Decided(TypedDict):
    note: Note
    text: str
