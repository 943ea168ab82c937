"""What callers send about notes. The descriptions are read by models, in the tools' schemas."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from datetime import date as Day
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, create_model

from cully.shared import error_codes, limits
from cully.shared.errors import CullyError
from cully.shared.masking import mask_secrets
from cully.shared.note_fields import FIELDS, TEXTS
from cully.shared.text import one_line
from cully.shared.triggers import ALWAYS, CHECK, FILE, RUN
from cully_server.base import reader_zone
from cully_server.base.dates import parse_date, parse_dating, parse_day, parse_until
from cully_server.base.errors import echo
from cully_server.base.inputs import AnyCase, Input, ListOrText, Lowered, Project, a_number
from cully_server.identity.agents import agent_label
from cully_server.identity.member_models import Name
from cully_server.notes.models import (
    Check,
    GivenCheck,
    Kind,
    NoteThread,
    NoteType,
    Origin,
    Proposal,
    Status,
    Visibility,
    Work,
)
from cully_server.notes.provenance import Provenance

_TYPE_SYNONYMS = {
    **dict.fromkeys(("action_item", "todo", "to_do", "follow_up"), "action"),
    **dict.fromkeys(("research_finding", "research", "insight"), "finding"),
    **dict.fromkeys(("context", "info"), "fact"),
    **dict.fromkeys(("status", "update"), "status_update"),
    "scope": "scope_change",
    "handoff": "work",
}


def shaped(pattern: str, form: str) -> AfterValidator:
    def validate(text: str) -> str:
        if text and not re.fullmatch(pattern, text):
            raise ValueError(f"{echo(text)} is not {form}")
        return text

    return AfterValidator(validate)


def _read_by(parse: Callable[[str | int | float], object]) -> BeforeValidator:
    def validate(value: object) -> object:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError("give a date such as 2025-03-31")
        return parse(value)

    return BeforeValidator(validate)


def _past_date(value: str | int | float) -> datetime:
    date = parse_dating(value)
    # A future date would keep a note on top of every list. A day allows for time zones and wrong clocks.
    if date > datetime.now(UTC) + timedelta(days=1):
        raise ValueError(
            CullyError(
                f"{reader_zone.day_of(date)} is in the future.",
                "Correct it and send it again.",
                error_codes.FUTURE_DATE,
            )
        )
    return date


def _not_blank(text: str) -> str:
    if not one_line(text).strip("\u200b\u200c\u200d\u2060 "):
        raise ValueError("it cannot be blank")
    return text


def type_name(given: object, **synonyms: str) -> object:
    if not isinstance(given, str):
        return given
    name = re.sub(r"[\s-]+", "_", given.strip().lower())
    return (_TYPE_SYNONYMS | synonyms).get(name, name)


def _status_name(given: object) -> object:
    name = given.strip().lower() if isinstance(given, str) else None
    return {"open": "active", "done": "resolved", "closed": "resolved"}.get(name, name) if name else given


def _globs(value: object) -> object:
    """Commas part the globs of one string, except between braces."""
    if isinstance(value, str) and not re.match(r'\s*\[\s*["\]]', value):
        return re.findall(r"(?:\{[^{}]*\}|[^,])+", value)
    return value


def _as_git_spells(paths: list[str]) -> list[str]:
    """Files are matched by their spelling, so another one would silently match nothing."""
    spelled = []
    for path in (path.strip().replace("\\", "/") for path in paths):
        if re.match(r"/|~/|[A-Za-z]:/", path) or ".." in path.split("/"):
            raise ValueError(f"give {echo(path)} from the repository's root, as in src/billing.py")
        spelled.append("/".join(part for part in path.split("/") if part not in ("", ".")))
    return list(dict.fromkeys(filter(None, spelled)))


def _glob(text: str) -> str:
    if text.strip().startswith("!"):
        raise ValueError("a glob cannot exclude files; name those that it applies to")
    return text.replace("\\", "/")


def _trigger(text: str) -> str:
    kind, _, rest = text.partition(":")
    if ":" in text and (prefix := f"{kind.strip().lower()}:") in (RUN, CHECK, FILE):
        text = prefix + (_glob(rest) if prefix == FILE else rest).strip()
    if text in (RUN, CHECK, FILE) or text.strip().startswith(ALWAYS):
        raise ValueError("give words of a prompt, `run:` and a command, or `file:` and a glob")
    return text


def _not_a_thread(text: str) -> str:
    """The reply to a saved handoff names its thread, so that id is an easy one to try."""
    if re.fullmatch(r"t_[a-z0-9]{12}", text):
        raise ValueError(f"{echo(text)} is a thread: give the id of one of its handoffs, which starts with n_")
    return text


_NOTE_ID = r"n_[a-z0-9]{12}"
NoteId = Annotated[Lowered, AfterValidator(_not_a_thread), shaped(_NOTE_ID, "a note id: n_ and 12 letters or digits")]
SessionRef = Annotated[Lowered, shaped(r"s_[0-9a-f]{16}", "a session: s_ and 16 hex digits; leave it out")]
Date = Annotated[datetime, _read_by(_past_date)]
ValidFrom = Annotated[datetime, _read_by(parse_date)]
ValidUntil = Annotated[datetime, _read_by(parse_until)]
Due = Annotated[Day, _read_by(parse_day)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(a_number)]
Person = Annotated[str, Field(max_length=FIELDS["people"].limit)]
People = Annotated[list[Person], Field(max_length=FIELDS["people"].entries), ListOrText]
Cleared = BeforeValidator(lambda value: None if isinstance(value, str) and not value.strip() else value)
Summary = Annotated[str, Field(max_length=FIELDS["summary"].limit), AfterValidator(_not_blank)]
Task = Annotated[str, Field(max_length=FIELDS["task"].limit)]
Approach = Annotated[str, Field(max_length=FIELDS["approach"].limit)]
Reason = Annotated[str, Field(max_length=limits.REASON_CHARS)]
Tag = Annotated[str, Field(max_length=FIELDS["tags"].limit)]
Tags = Annotated[list[Tag], Field(max_length=FIELDS["tags"].entries), ListOrText]
Checks = Annotated[list[GivenCheck], Field(max_length=FIELDS["checks"].entries), ListOrText]
_LabelledChecks = Annotated[list[Check], Field(max_length=FIELDS["checks"].entries + limits.ADDED_CHECKS), ListOrText]
Branch = Annotated[str, Field(max_length=limits.BRANCH_CHARS)]
Remote = Annotated[str, Field(max_length=limits.PROJECT_CHARS)]
Folder = Annotated[str, Field(max_length=limits.PATH_CHARS)]
Commit = Annotated[Lowered, shaped(r"[0-9a-f]{7,64}", "a commit's hash")]
Files = Annotated[list[Annotated[str, Field(max_length=limits.PATH_CHARS)]], Field(max_length=limits.FILES)]
TypedFiles = Annotated[Files, ListOrText, AfterValidator(_as_git_spells)]
TypedFile = Annotated[str, Field(max_length=limits.PATH_CHARS), AfterValidator(lambda p: "".join(_as_git_spells([p])))]
Glob = Annotated[str, Field(max_length=FIELDS["paths"].limit), AfterValidator(_glob)]
Paths = Annotated[list[Glob], Field(max_length=FIELDS["paths"].entries), ListOrText, BeforeValidator(_globs)]
Trigger = Annotated[str, Field(max_length=FIELDS["triggers"].limit)]
_GivenTrigger = Annotated[Trigger, AfterValidator(_trigger)]
Triggers = Annotated[
    list[_GivenTrigger], Field(max_length=FIELDS["triggers"].entries), ListOrText, BeforeValidator(_globs)
]
Source = Annotated[str, Field(max_length=FIELDS["source"].limit)]
AnyCaseType = Annotated[NoteType, BeforeValidator(type_name)]
AnyCaseKind = Annotated[Kind, AnyCase]

PROJECT = "The git remote (github.com/acme/shop), or a plain name."
SESSION_REF = "Set by Cully's hooks; leave it out."
_CHECKS = "Each is {command, result}. Use skipped for a check that was not run."
_Model = TypeVar("_Model", bound=Input)


def _with_other_texts(*, described: bool) -> Callable[[type[_Model]], type[_Model]]:
    """Adds each declared text that the model does not have, as an optional field after its own."""

    def extend(model: type[_Model]) -> type[_Model]:
        texts: dict[str, Any] = {
            text.name: (
                Annotated[str, Field(max_length=text.limit)] | None,
                Field(None, description=text.description if described else None),
            )
            for text in TEXTS
            if text.name not in model.model_fields
        }
        return create_model(model.__name__, __base__=model, **texts)

    return extend


@_with_other_texts(described=True)
class _NewTexts(Input):
    project: Project = Field(description=PROJECT)
    summary: Summary = Field(description=FIELDS["summary"].description)


class NoteFields(_NewTexts):
    checks: Checks = Field([], description=_CHECKS)
    type: AnyCaseType = "work"
    visibility: Annotated[Visibility, AnyCase] = "team"
    tags: Tags = Field([])
    paths: Paths = Field([], description="Globs where a card applies.")
    supersedes: NoteId | None = Field(None, description="Id of a note it replaces.")
    continues: NoteId | None = Field(None, description="The handoff that this one follows.")
    done: bool = Field(False, description="The work is finished.")
    people: People = Field([], description="Who holds a thread or an action, or whom a note is about.")
    due: Due | None = Field(None, description="The day by which it should be done.")
    session_ref: SessionRef | None = Field(None, description=SESSION_REF)


class LifeFields(Input):
    """In a change, an empty string clears any of these but `kind`."""

    kind: AnyCaseKind | None = Field(None, description="From the type, unless given. A working note expires by itself.")
    source: Source | None = Field(None, description="Where it came from: a file, a link, a meeting.")
    confidence: Annotated[Share | None, Cleared] = Field(None, description="From 0 to 1. Under 0.5 shows in previews.")
    importance: Annotated[Share | None, Cleared] = Field(None, description="From 0 to 1; 0.5 is ordinary.")
    valid_from: Annotated[ValidFrom | None, Cleared] = Field(None, description="Before this, agents are not given it.")
    valid_until: Annotated[ValidUntil | None, Cleared] = Field(None, description="Nor after this. A day counts whole.")


class Checkout(Input):
    """Where work is done."""

    branch: Branch | None = None
    commit: Commit | None = None
    remote: Remote | None = Field(None, description="The branch's push remote, unless that is the project's own.")
    on_trunk: bool | None = Field(None, description="Whether the branch is a trunk. By its name, unless given.")
    files: Files = Field([], description="Edited paths, from the repository's root, the latest first.")
    work: Work | None = Field(None, description="The change, for a handoff.")


class _ApiNote(LifeFields, NoteFields):
    key: Annotated[str, Field(max_length=limits.KEY_CHARS)] | None = Field(
        None, description="Your own id: the same key, author and project updates that note."
    )
    date: Date | None = Field(None, description="When it happened. Now, unless given.")
    written_by: Annotated[str, Field(max_length=limits.KEY_CHARS)] | None = Field(
        None, description="The model that wrote it. It then waits as a candidate, unless it is a private note."
    )
    cites: Annotated[list[NoteId], Field(max_length=limits.CITES), ListOrText] = Field(
        [], description="The ids of the notes that it was drawn from."
    )
    triggers: Triggers = Field([], description="The words, `run:` commands and `file:` globs that bring a card.")
    pinned: bool = Field(False, description="A card that joins every brief. A member's pin waits for an admin.")
    status: Annotated[Literal["active", "candidate"], AnyCase] = Field(
        "active", description="A candidate waits for review."
    )


class NewNote(_ApiNote):
    checkout: Checkout | None = Field(None, description="Where the work is, for a caller that has no session.")


class ImportedNote(_ApiNote):
    """A line of an import: a new note, or a note of an export with what the server had set."""

    id: Annotated[Lowered, shaped(_NOTE_ID, "an id from an export; put an id of your own in `key`")] | None = None
    checks: Annotated[list[Check], Field(max_length=FIELDS["checks"].entries + limits.ADDED_CHECKS), ListOrText] = (
        Field(  # type: ignore[assignment]
            [], description=_CHECKS
        )
    )
    author: Name | None = None
    imported_by: Name | None = None
    imported_from: Provenance | None = None
    agent: Annotated[str, AfterValidator(lambda name: agent_label(mask_secrets(name[:200])[0]))] | None = None
    branch: Branch | None = None
    commit: Commit | None = None
    files: Files = Field([])
    remote: Remote | None = None
    on_trunk: bool | None = None
    work: Work | None = None
    thread: NoteThread | None = None
    status: Annotated[Status, BeforeValidator(_status_name)] = "active"  # type: ignore[assignment]
    conversation: NoteId | None = None
    expired: bool = Field(False, description="Ignored: it follows from `valid_until`.")
    overdue: bool = Field(False, description="Ignored: it follows from `due`.")
    origin: Origin | None = None
    approved_by: Name | None = None
    sightings: int = Field(1, ge=1, le=1_000_000)
    in_review_since: Date | None = None
    proposes: Proposal | None = None
    target: NoteId | None = None
    reason: Reason | None = None
    superseded_by: NoteId | None = None
    created_at: Date | None = None
    updated_at: Date | None = None
    revision: int = Field(1, ge=1, le=1_000_000_000)


class WrittenLine(ImportedNote):
    """A line with no `id`, which a person or their script wrote. An export's files stay as they were stored."""

    files: TypedFiles = Field([])


@_with_other_texts(described=False)
class _ChangedTexts(Input):
    summary: Summary | None = None


class ChangedFields(_ChangedTexts):
    checks: Checks | None = Field(None, description="Each is {command, result}.")
    type: AnyCaseType | None = None
    visibility: Annotated[Visibility, AnyCase] | None = None
    tags: Tags | None = None
    paths: Paths | None = None
    supersedes: NoteId | None = None
    people: People | None = None
    due: Annotated[Due | None, Cleared] = None
    project: Project | None = Field(None, description="Moves the note.")
    status: Annotated[Literal["active", "resolved", "retired", "retracted"], BeforeValidator(_status_name)] | None = (
        Field(
            None,
            description="resolved: done. retired: outdated. retracted: wrong. active: reopen.",
        )
    )
    reason: Reason | None = Field(None, description="Why; required to retract.")
    # The reply that clears a field explains this one, so that no session pays for a description.
    restore: Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(a_number)] | None = None

    @classmethod
    def empty_clears(cls, name: str) -> bool:
        return FIELDS[name].shape != "choice" if name in FIELDS else name == "supersedes"


class NoteChanges(LifeFields, ChangedFields):
    date: Date | None = None
    triggers: Triggers | None = None
    pinned: bool | None = Field(None, description="Of an approved card. A member's pin waits for an admin.")
    revision: int | None = Field(None, description="The revision that you read. A later one refuses the change.")


class NoteRef(Input):
    id: NoteId


class RevisionRef(NoteRef):
    revision: int = Field(ge=1, lt=2**31 - 1)


class ExportQuery(Input):
    project: Project | None = Field(None, description="Every project, unless given.")


ERASED_HASHES = 1_000


class ErasedRecords(Input):
    """Records of a source whose notes were erased, so that no import brings them again."""

    project: Project
    member: int | None = Field(None, ge=1, lt=2**31, description="For a personal source, the id that is in the hashes.")
    hashes: list[Annotated[str, Field(pattern="^[0-9a-f]{32}$")]] = Field(max_length=ERASED_HASHES)


class ImportBatch(Input):
    project: Project | None = Field(None, description="For the lines that name none.")
    numbered_by: Literal["line", "entry"] = Field("line", description="What messages call the number in `line`.")
    dry_run: bool = False
    erased: ErasedRecords | None = Field(None, description="One entry of `erased` in an export's header.")
    lines: list[dict[str, Any]] = Field(
        max_length=limits.IMPORT_BATCH_LINES,
        description='Each is {"line": its number, "note": its fields}. In a file of several batches, add `repeat`, the '
        "number of earlier runs of the same line, and `overridden` if a later line has its key.",
    )


class ImportLine(Input):
    line: int = Field(ge=0, le=10**12)
    note: Any = None
    repeat: int = Field(0, ge=0, le=10**12)
    overridden: bool = False
