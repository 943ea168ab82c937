"""A note, as the server holds it and answers it."""

from datetime import UTC, datetime
from datetime import date as Day
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, computed_field

from cully.shared import limits
from cully.shared.cards import CARD_TYPES, stored_text
from cully.shared.masking import mask_secrets
from cully.shared.note_fields import FIELDS, names_of
from cully.shared.text import plain_text
from cully_server.base import reader_zone
from cully_server.base.inputs import AnyCase
from cully_server.notes.provenance import Provenance

NoteType = Literal[
    "work", "decision", "lesson", "fact", "rule", "style", "pattern", "skill",
    "action", "blocker", "requirement", "scope_change", "finding", "status_update", "conversation", "turn",
    "history",
]  # fmt: skip
Kind = Literal["working", "episodic", "semantic", "procedural"]
Visibility = Literal["team", "private"]
Proposal = Literal["edit", "replace", "retire", "retract", "conflict", "pin", "global"]
Status = Literal["active", "resolved", "candidate", "superseded", "retired", "retracted"]
Label = Literal["observed", "stale", "contradicted", "claimed"]
ThreadState = Literal["open", "blocked", "idle", "done", "merged"]
Outcome = Literal["created", "updated", "unchanged"]

CONTENT_FIELDS = tuple(FIELDS)
TEXT_FIELDS = names_of("text")
ITEM_TYPES = ("action", "blocker", "requirement", "scope_change", "finding", "status_update")
OPEN_TYPES = ("action", "blocker")
RESOLVABLE = ("work", *ITEM_TYPES)
REVIEW_FIELDS = ("approved_by", "pinned", "in_review_since", "proposes", "target")
SESSION_FIELDS = ("session_ref", "agent", "branch", "commit", "files", "remote", "on_trunk", "work")
# What a save under a known key leaves as it is.
KEPT_UNLESS_GIVEN = ("visibility", "date", "supersedes", "status", "reason", "pinned", "continues", *SESSION_FIELDS)
# A superseded note stays in the indexes, so that its words lead to its successor.
SEARCHABLE = ("active", "resolved", "superseded")
_SEMANTIC = ("decision", "fact", "requirement", "finding")


def usual_kind(note_type: str) -> Kind:
    """Never `working`: only a caller says that a note may expire by itself."""
    return "procedural" if note_type in CARD_TYPES else "semantic" if note_type in _SEMANTIC else "episodic"


class GivenCheck(BaseModel):
    model_config = ConfigDict(extra="forbid")

    command: str = Field(min_length=1, max_length=FIELDS["checks"].limit)
    result: Annotated[Literal["passed", "failed", "skipped"], AnyCase]


class Check(GivenCheck):
    evidence: Label = Field("claimed", description="How the result compares with what the session's hooks saw.")
    added: bool = Field(
        False,
        exclude_if=lambda added: not added,
        description="A failing check that the note left out, and that the hooks added.",
    )


_Place = Annotated[str, Field(max_length=limits.PATH_CHARS), AfterValidator(stored_text)]
_Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{16,64}$")]


class Origin(BaseModel):
    """The instruction file that a card came from, as the last import saw it."""

    model_config = ConfigDict(extra="forbid")

    state: Literal["follows", "asks", "left", "moved"] = Field(
        description="When its section goes, an import retires a card that `follows`, which has then `left`; "
        "leaves one that `asks` to a person; and passes over one that was `moved` into Cully."
    )
    repository: _Place
    file: _Place
    text: _Hash = Field(description="A digest of the section.")
    checkout: _Hash = Field(description="A digest that tells one working tree and branch from another.")
    commit: _Hash | None = Field(None, description="The last commit that had changed the file.")
    committed_at: AwareDatetime | None = None
    committed: bool = Field(False, description="Whether that commit agrees with the working tree about the section.")
    trunk: bool = Field(True, description="False for an import from a work branch.")


def _few_marks(marks: dict[str, list[str]]) -> dict[str, list[str]]:
    if max(len(marks), sum(map(len, marks.values()))) > limits.MARKS:
        raise ValueError(f"give at most {limits.MARKS} marks")
    # A path that had to be masked or cleaned would name no file.
    return {path: hashes for path, hashes in marks.items() if mask_secrets(plain_text(path))[0] == path}


_Mark = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,64}$")]
_Marks = Annotated[dict[Annotated[str, Field(max_length=limits.PATH_CHARS)], list[_Mark]], AfterValidator(_few_marks)]


class Work(BaseModel):
    """A handoff's change, as marks by which a reader can find it in their own files or on a trunk."""

    model_config = ConfigDict(extra="forbid")

    added: _Marks = Field({}, description="Short hashes of added pairs of lines, by path.")
    removed: _Marks = Field({}, description="The same for removed lines.")
    newest: list[_Mark] = Field([], max_length=limits.MARKS, description="Those of `added` that were written last.")
    lines: _Marks = Field({}, description="Short hashes of single lines, if the change only inserts a few.")
    exact: bool = Field(False, description="Whether the marks are of three lines each, with their white space.")
    base: str | None = Field(None, pattern=r"^[0-9a-f]{7,64}$", description="Where a work branch left its trunk.")
    own_commits: bool = Field(False, description="Whether the branch had commits that no trunk had.")
    uncommitted: bool = False
    pushed: bool = False

    @property
    def marks(self) -> set[tuple[str, str]]:
        return {(path, mark) for side in (self.added, self.removed) for path in side for mark in side[path]}


class NoteThread(BaseModel):
    """The thread that a handoff is in."""

    id: str
    state: ThreadState
    holder: str
    newest: str = Field(description="The id of its newest handoff.")
    current: bool = Field(description="Whether this handoff's step and blocker are still to do, for this caller.")
    merged_into: str | None = Field(None, max_length=2 * limits.BRANCH_CHARS)
    reverted: bool = False
    reverts: int = Field(0, ge=0, le=limits.REVERTS, description="How often its work was reverted, even if it is back.")


class Note(BaseModel):
    id: str
    project: str
    type: NoteType
    visibility: Visibility
    status: Status
    summary: str
    task: str | None = None
    approach: str | None = None
    outcome: str | None = None
    blocker: str | None = None
    next_step: str | None = None
    checks: list[Check] = []
    tags: list[str] = []
    source: str | None = Field(None, description="Where it came from.")
    origin: Origin | None = Field(None, exclude_if=lambda origin: origin is None)
    kind: Kind = "episodic"
    people: list[str] = Field([], description="Whose it is, or who took part.")
    confidence: float | None = None
    importance: float | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    due: Day | None = None
    conversation: str | None = Field(None, description="The conversation that this item was taken from.")
    written_by: str | None = Field(None, description="The language model that wrote it for Cully, if one did.")
    cites: list[str] = Field([], description="The notes that it was drawn from.")
    paths: list[str] = Field([], description="The globs of the files that a card applies to.")
    triggers: list[str] = Field([], description="The words, `run:` commands and `file:` globs that bring a card.")
    pinned: bool = Field(False, description="Whether a card joins every brief.")
    approved_by: str | None = Field(None, description="The person who made this card guidance.")
    sightings: int = Field(1, description="How often a card has been stated.")
    in_review_since: datetime | None = Field(None, description="Set while it waits for a person.")
    proposes: Proposal | None = Field(None, description="What its approval would do to `target`.")
    target: str | None = None
    supersedes: str | None = None
    superseded_by: str | None = None
    reason: str | None = Field(None, description="Why it was resolved, reopened, retired or retracted.")
    session_ref: str | None = None
    key: str | None = None
    author: str
    imported_by: str | None = Field(None, description="Set when `author` is only a name from an import.")
    imported_from: Provenance | None = Field(None, exclude_if=lambda came: came is None)
    agent: str | None = None
    branch: str | None = None
    commit: str | None = None
    files: list[str] = Field([], description="What its session edited, from the repository's root.")
    remote: str | None = Field(None, description="The branch's push remote, unless that is the project's own.")
    on_trunk: bool | None = Field(None, description="Whether the branch is a trunk, where that was reported.")
    work: Work | None = None
    continues: str | None = Field(None, description="The handoff that it follows.")
    done: bool = Field(False, description="Whether its author said that the work is finished.")
    thread: NoteThread | None = None
    date: datetime = Field(description="When it happened.")
    created_at: datetime
    updated_at: datetime
    revision: int

    @computed_field(description="Whether `valid_until` has passed.")  # type: ignore[prop-decorator]
    @property
    def expired(self) -> bool:
        return self.valid_until is not None and self.valid_until <= datetime.now(UTC)

    @computed_field(description="Whether it is open, and its `due` day has passed in the caller's time zone.")  # type: ignore[prop-decorator]
    @property
    def overdue(self) -> bool:
        return self.status == "active" and self.due is not None and self.due < reader_zone.today()

    @property
    def starts_later(self) -> bool:
        return self.valid_from is not None and self.valid_from > datetime.now(UTC)

    @property
    def is_valid(self) -> bool:
        return not (self.expired or self.starts_later)

    def wording(self, name: str) -> list[str]:
        """The writer's own words in a field: its text, its entries, or the commands of its checks."""
        value = getattr(self, name) or []
        if isinstance(value, str):
            return [value]
        return [entry.command if isinstance(entry, Check) else entry for entry in value]

    @property
    def is_after_its_commit(self) -> bool:
        """Its work was not yet committed, so a reader who opened `commit` would not find it there."""
        return bool(self.work and self.work.uncommitted)

    @property
    def is_guidance(self) -> bool:
        return self.approved_by is not None and self.status == "active"


class StoredNote(Note):
    """A note with its keys in the database. Replies hold `Note`, which leaves them out."""

    seq: int = Field(0, exclude=True)
    project_id: int = Field(exclude=True)
    author_id: int = Field(exclude=True)
    from_line: bytes | None = Field(None, exclude=True)
    """On a draft only: the digest of the imported line that it is saved from."""

    @property
    def private_to(self) -> int | None:
        return self.author_id if self.visibility == "private" else None

    def changed(self, **changes: Any) -> "StoredNote":
        if "type" in changes and self.kind == usual_kind(self.type):
            changes = {"kind": usual_kind(changes["type"])} | changes
        return self.model_copy(update=changes)


class SavedNote(Note):
    saved: Outcome
    notices: list[str] = Field(description="What the caller should be told, such as that a secret was masked.")


class Revision(BaseModel):
    revision: int
    changed_at: datetime
    changed_by: str
    note: dict[str, Any]
    erased: bool = Field(False, description="Whether its text was erased. The note's state at the time stays.")


class Erased(BaseModel):
    drawn_from_it: list[str] = Field(description="The notes drawn from it that stay, and may hold the same text.")


class Revisions(BaseModel):
    revisions: list[Revision]
    next_cursor: int | None = Field(description="Set when there are earlier revisions.")


class NotePage(BaseModel):
    project: str | None
    notes: list[Note]
    next_cursor: str | None
    notices: list[str]
