"""What an import of history sends and is told."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field

from cully.shared import limits
from cully_server.base.inputs import Input, Lowered, Project
from cully_server.notes.inputs import PROJECT, AnyCaseType, NoteId, shaped
from cully_server.notes.provenance import IMPORT_ID, SOURCE_NAME, VERSION

ImportId = Annotated[Lowered, shaped(IMPORT_ID, "an import's id: i_ and 12 hex digits")]
SourceName = Annotated[Lowered, shaped(SOURCE_NAME, "a source's name, such as git")]
RecordId = Annotated[str, Field(min_length=1, max_length=limits.RECORD_ID_CHARS)]


class SourceHere(Input):
    project: Project = Field(description=PROJECT)
    source: SourceName
    personal: bool = Field(description="Whether its notes are private, and each member imports their own.")


class KnownQuery(SourceHere):
    ids: list[RecordId] = Field(max_length=limits.KNOWN_RECORDS)


class KnownRecords(BaseModel):
    versions: dict[str, str | None] = Field(
        description="The `version` of each of these records that was imported before. "
        "It is null where a person has changed, shared or erased the note, which no import changes again."
    )


class RecordLink(Input):
    kind: Literal["reverted_by", "superseded_by", "commit"]
    id: str = Field("", description="A record of the same source, or the hash of one of a pull request's commits.")
    reason: str = ""


class HistoryRecord(Input):
    """Nobody can correct history, so what does not fit a note is cut or left out, and never refused."""

    id: RecordId = Field(description="The source's own, the same on every run and machine.")
    version: str = Field("", pattern=VERSION, description="A digest of your own, which changes when the record does.")
    summary: str = ""
    task: str = ""
    approach: str = ""
    outcome: str = ""
    blocker: str = ""
    next_step: str = ""
    type: AnyCaseType = Field(
        "history",
        description="Handoffs, actions and the like become `history`, and cards become unapproved lessons.",
    )
    tags: list[str] = Field([])
    date: AwareDatetime | None = None
    author: str = ""
    files: list[str] = Field([])
    branch: str | None = None
    commit: str | None = None
    url: str = Field("", description="Where a person can read the original.")
    links: list[RecordLink] = Field([])
    changed_at: AwareDatetime | None = Field(
        None,
        description="When the source last changed it. An older record changes nothing, "
        "and only a newer one takes back a revert or a successor.",
    )


class RecordBatch(Input):
    records: list[HistoryRecord] = Field(max_length=limits.IMPORT_BATCH_LINES)


class SavedRecords(BaseModel):
    created: int
    updated: int
    unchanged: int
    kept: int = Field(description="The records whose notes a person has changed, shared or erased, which stay so.")
    masked: int = Field(description="The secrets that were masked.")
    cut: int = Field(description="The records whose text was cut to a field's limit.")


class ImportRef(Input):
    id: ImportId


class ImportEnd(Input):
    reached: Annotated[str, Field(pattern=r"^[0-9A-Za-z:.+_-]{1,64}$")] | None = Field(
        None, description="How far the source was read, such as the trunk's last commit."
    )


class ImportsQuery(Input):
    project: Project | None = Field(None, description="Every project, unless given.")
    source: SourceName | None = None
    limit: int = Field(limits.DEFAULT_PAGE, ge=1, le=limits.MAX_PAGE)


class Import(BaseModel):
    id: str
    project: str
    source: str
    personal: bool
    member: str = Field(description="Who ran it.")
    state: Literal["unfinished", "finished", "undoing"]
    reached: str | None = Field(description="How far the source was read, if the run said.")
    notes: int = Field(description="The notes that it made, and that are still here.")
    started_at: datetime
    updated_at: datetime


class ImportList(BaseModel):
    imports: list[Import] = Field(description="The latest first.")


class Undone(BaseModel):
    removed: int = Field(description="By this call.")
    kept: int = Field(description="The notes that this call left, since a person has changed them.")
    left: int = Field(description="Call again until this is 0.")


class Sharing(Input):
    ids: list[NoteId] = Field(min_length=1, max_length=limits.IMPORT_BATCH_LINES)


class SharedNotes(BaseModel):
    shared: int
    already: int = Field(description="Those that were the team's before.")
