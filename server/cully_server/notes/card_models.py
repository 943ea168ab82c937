from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cully.shared import limits
from cully_server.base.inputs import AnyCase, Input, Project
from cully_server.notes.inputs import (
    PROJECT,
    AnyCaseType,
    Approach,
    Files,
    NewNote,
    NoteChanges,
    NoteId,
    Paths,
    SessionRef,
    Summary,
    Task,
)
from cully_server.notes.models import Note, Origin
from cully_server.notes.parts import Part

Verdict = Literal["approve", "replace", "fold", "keep", "reject", "undo"]
Digests = Annotated[list[Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]], Field(max_length=limits.LOADED_SECTIONS)]


class ReviewQuery(Input):
    project: Project | None = Field(None, description="That project and `global`; every project, unless given.")
    limit: int = Field(limits.DEFAULT_PAGE, ge=0, le=50)
    offset: int = Field(0, ge=0, le=1_000_000)


class InReview(BaseModel):
    note: Note
    beside: Note | None = Field(description="The card that it would change or replace, else the nearest in force.")


class ReviewQueue(BaseModel):
    entries: list[InReview] = Field(description="The most often sighted first.")
    total: int


class Decision(Input):
    verdict: Annotated[Verdict, AnyCase] = Field(
        description="`replace` approves it in place of `target`; `fold` adds it to `target` as a sighting; "
        "`keep` leaves a lesson as data; `undo` takes the last verdict back."
    )
    target: NoteId | None = Field(None, description="Unless given, the note's own `target`.")
    revision: int | None = Field(None, description="The revision that you read. A later one refuses the verdict.")
    summary: Summary | None = Field(None, description="This and the next fields edit what is approved.")
    task: Task | None = None
    approach: Approach | None = None
    type: AnyCaseType | None = None
    paths: Paths | None = None

    @classmethod
    def empty_clears(cls, name: str) -> bool:
        return name in ("summary", "task", "approach", "paths")


class Decided(BaseModel):
    note: Note
    text: str = Field(description="What happened, in a sentence.")


class NewCard(Input):
    card: NewNote
    origin: Origin | None = None
    seen: list[NoteId] = Field([], description="The cards with this source, key or summary that the plan knew of.")


class CardChange(Input):
    revision: int = Field(description="The revision that the plan was made for.")
    changes: NoteChanges = Field(default_factory=lambda: NoteChanges.model_validate({}))
    origin: Origin | None = Field(None, description="With the state `left`, it retires the card.")


class Vote(Input):
    helpful: bool | None = Field(None, description="Leave it out to take your vote back.")


class Votes(BaseModel):
    helpful: int
    unhelpful: int


class PushQuery(Input):
    """What a push goes by."""

    query: str = Field("", max_length=limits.PUSH_QUERY_CHARS, description="The prompt's useful part. Never stored.")
    paths: Files = Field([], description="The files that the session has touched or named.")
    loaded: Digests = Field([], description="Digests of the sections that the agent loads from its own files.")


class ExplainQuery(PushQuery):
    project: Project = Field(description=PROJECT)
    session_ref: SessionRef | None = Field(None, description="To leave out what that session has had.")


class Weighed(BaseModel):
    note: Note
    score: float
    threshold: float
    cosine: float | None
    coverage: float
    votes: float
    sent: Literal["full", "summary"] | None
    why: str


class Pack(BaseModel):
    text: str = Field(description="What the model is given. Mostly empty.")
    parts: list[Part] = Field(description="`text` as data.")
    tokens: int = Field(description="An estimate.")
    budget: int
    weighed: list[Weighed] = Field(description="What was sent, then the nearest of what was left out.")
    watch: list[str] = Field(description="The globs of the cards that wait for a file.")
    notices: list[str]
    gate: list[str] = Field([], description="How the scores and thresholds came about, in sentences.")
