"""What a caller asks of consolidation, and hears back."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cully_server.base.inputs import AnyCase, Input, Project
from cully_server.notes.inputs import NoteId
from cully_server.notes.models import Note, Visibility

_MOST_SKIPPED = 10_000


class ConsolidateRequest(Input):
    project: Project | None = Field(None, description="Every project that you can see, unless given.")
    visibility: Annotated[Visibility, AnyCase] | None = Field(
        None, description="Only team notes, or only your private ones. Both, apart, unless given."
    )
    dry_run: bool = Field(False, description="Only list the groups: no model is called, and nothing is written.")
    limit: int = Field(5, ge=1, le=100, description="The most groups to take. Each is a call to the model.")
    skip: list[NoteId] = Field([], max_length=_MOST_SKIPPED, description="Notes to leave out.")


class Failure(BaseModel):
    message: str
    hint: str


class Stop(Failure):
    reason: Literal["halted", "cap_reached", "try_later"]


class SourceNote(BaseModel):
    id: str
    summary: str


class Group(BaseModel):
    project: str
    visibility: Visibility
    sources: list[SourceNote]
    state: Literal["waiting", "done", "failed"] = Field(description="Unless done, a later run takes it again.")
    notes: list[Note] = Field([], description="The new notes. None, when the model found nothing lasting.")
    known: list[str] = Field([], description="The ids of notes that said one of its claims already.")
    problem: Failure | None = None


class Consolidated(BaseModel):
    dry_run: bool
    destination: str | None = Field(description="Where the notes' text goes. Null while no model can be asked.")
    groups: list[Group]
    remaining: int = Field(description="Further groups, which this call did not take.")
    stopped: Stop | None = Field(None, description="Why the run ended early, or in a dry run, why it could not start.")
    notices: list[str] = []


class ConsolidationState(BaseModel):
    destination: str | None
    timer_hours: float | None
    calls_today: int
    daily_calls: int
    dollars_today: float
    daily_dollars: float
    halt: Failure | None = Field(description="What a person must mend before the model can be asked again.")
