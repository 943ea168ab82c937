"""Requests and replies: consolidation. Written by `make docs` from the server's code."""

from typing import Literal, NotRequired, TypedDict

from cully.shared.wire.notes import Note


class ConsolidateRequest(TypedDict):
    project: NotRequired[str | None]
    visibility: NotRequired[str | None]
    dry_run: NotRequired[bool | None]
    limit: NotRequired[int | None]
    skip: NotRequired[list[str] | None]


class SourceNote(TypedDict):
    id: str
    summary: str


class Failure(TypedDict):
    message: str
    hint: str


class Group(TypedDict):
    project: str
    visibility: Literal["team", "private"]
    sources: list[SourceNote]
    state: Literal["waiting", "done", "failed"]
    notes: list[Note]
    known: list[str]
    problem: Failure | None


class Stop(Failure):
    reason: Literal["halted", "cap_reached", "try_later"]


class Consolidated(TypedDict):
    dry_run: bool
    destination: str | None
    groups: list[Group]
    remaining: int
    stopped: Stop | None
    notices: list[str]


class ConsolidationState(TypedDict):
    destination: str | None
    timer_hours: float | None
    calls_today: int
    daily_calls: int
    dollars_today: float
    daily_dollars: float
    halt: Failure | None
