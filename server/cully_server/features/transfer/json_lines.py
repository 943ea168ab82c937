"""Import and export, as JSON Lines."""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel

from cully.shared.import_lines import places
from cully_server.base import role_limits
from cully_server.base.errors import InvalidInput, NotFound, ServiceError
from cully_server.base.pool import Database
from cully_server.features.writing import editing, imported_lines, saving, succession
from cully_server.features.writing.writer import Writer, may_change, writing_notes
from cully_server.identity import projects
from cully_server.identity.access import Caller
from cully_server.identity.writing import writing
from cully_server.notes import card_store as cards
from cully_server.notes import evidence, record_restoring, store, thread_restoring
from cully_server.notes.approval import CHANGES
from cully_server.notes.cleaning import Cleaned, clean
from cully_server.notes.header import counted
from cully_server.notes.inputs import ErasedRecords, ExportQuery, ImportBatch, ImportedNote, ImportLine, WrittenLine
from cully_server.notes.models import CONTENT_FIELDS, SEARCHABLE, Outcome, StoredNote

EXPORT_VERSION = 1
# Each is one more look-up for every new personal record.
_MOST_FORMER_IDS = 20


class Imported(BaseModel):
    created: int
    updated: int
    unchanged: int
    masked: int
    notices: list[str]


@dataclass(frozen=True)
class _Line:
    label: str
    """Such as "Line 7"."""
    cleaned: Cleaned
    project: tuple[str, bool]
    """Its name, and whether that is exact: in an export, `shop` is never short for another project."""
    repeat: int
    overridden: bool


class Transfer:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def import_batch(self, caller: Caller, batch: ImportBatch) -> Imported:
        """All of a batch is saved, or none of it. A dry run makes the same checks, and keeps nothing."""
        caller.must_write()
        lines = await asyncio.to_thread(_read_all, batch)
        async with writing_notes(self._database, caller, keep=not batch.dry_run, backlog=True) as writer:
            found: dict[tuple[str, bool], projects.Project] = {}
            for line in sorted(lines, key=lambda line: line.project):
                if line.project not in found:
                    with _at_line(line.label):
                        found[line.project] = await writer.project(line.project[0], exact=line.project[1])
            if erased := batch.erased:
                found[erased.project, True] = await writer.project(erased.project, exact=True)
            notices = writer.notices + [_masked_notice(line) for line in lines if line.cleaned.masked]
            await writer.lock(*found.values())
            if erased:
                await _keep_erased(writer, found[erased.project, True], erased, notices)
            placed = [(line, found[line.project]) for line in lines]
            outcomes = await _import_lines(writer, placed, notices, dry_run=batch.dry_run)
        return Imported(
            created=outcomes["created"],
            updated=outcomes["updated"],
            unchanged=outcomes["unchanged"],
            masked=sum(line.cleaned.masked for line in lines),
            notices=list(dict.fromkeys(notices)),
        )

    async def export(self, caller: Caller, query: ExportQuery) -> AsyncIterator[str]:
        """The lines of an export. A fault is raised here, before the first of them is sent."""
        async with writing(self._database, caller) as write:
            project = await projects.find(write.connection, write.caller, query.project) if query.project else None
            if query.project and project is None:
                notice = await projects.not_found_notice(write.connection, write.caller, query.project)
                raise NotFound(notice, "Leave out `project` to export every project.")
            target = await projects.name_for_admins(write.connection, project) if project else "every project"
            await write.audit("export", target)
        return self._export_lines(caller, project.id if project else None)

    async def _export_lines(self, caller: Caller, project_id: int | None) -> AsyncIterator[str]:
        async with self._database.snapshot() as connection:
            await role_limits.lift(connection)  # The transaction waits for the reader.
            header = {
                "format": "cully-export",
                "version": EXPORT_VERSION,
                "exported_at": datetime.now(UTC).isoformat(timespec="seconds"),
                "exported_by": caller.name,
                "notes": await store.count(connection, caller, project_id),
                "notice": "Other members' private notes are left out of this export.",
            }
            if erased := await record_restoring.erased(connection, caller, project_id):
                header["erased"] = [each.model_dump(exclude_none=True) for each in erased]
            yield json.dumps(header, ensure_ascii=False) + "\n"
            async for note in store.stream(connection, caller, project_id):
                yield note.model_dump_json(exclude_none=True, exclude={"expired", "overdue"}) + "\n"


async def _keep_erased(writer: Writer, project: projects.Project, erased: ErasedRecords, notices: list[str]) -> None:
    if writer.caller.token_kind != "person":
        notices.append("An agent's token cannot restore which notes were erased. Import the file with a person's too.")
        return
    await record_restoring.keep_erased(writer.connection, project.id, writer.caller.member_id, erased)
    if await record_restoring.former_ids(writer.connection, project.id, writer.caller.member_id) > _MOST_FORMER_IDS:
        raise InvalidInput(
            f"`erased`: your records in {project.name} would come from more than {_MOST_FORMER_IDS} members.",
            "Remove the entries that have a `member` from the export's header.",
        )


def _masked_notice(line: _Line) -> str:
    secrets = counted(line.cleaned.masked, "secret")
    return f"{line.label}: masked {secrets} in {', '.join(line.cleaned.masked_fields)}."


@contextmanager
def _at_line(label: str) -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise type(error)(f"{label}: {error.message}", error.hint) from None


def _read_all(batch: ImportBatch) -> list[_Line]:
    within = places([entry.get("note") for entry in batch.lines])
    return [_read(entry, batch, *place) for entry, place in zip(batch.lines, within, strict=True)]


def _read(entry: dict[str, object], batch: ImportBatch, repeat: int, overridden: bool) -> _Line:
    line = ImportLine.model_validate(entry)
    label = f"{batch.numbered_by.capitalize()} {line.line}"
    with _at_line(label):
        fields = line.note
        if isinstance(fields, dict) and not fields.get("project"):
            fields = fields | {"project": batch.project}
        note = (ImportedNote if isinstance(fields, dict) and fields.get("id") else WrittenLine).model_validate(fields)
        if note.superseded_by and note.superseded_by == note.id:
            raise InvalidInput("`superseded_by` names the note itself.", "Name the newer note.")
        if note.proposes in CHANGES and note.status in SEARCHABLE:
            raise InvalidInput(
                f"A note that `proposes` to {note.proposes} cannot be {note.status}.", "Remove `proposes`."
            )
        if note.status == "retracted" and not note.reason:
            raise InvalidInput("`reason` is required for a retracted note.", "Add it, or set `status` to retired.")
        project = (note.project, note.id is not None)
        return _Line(label, clean(note), project, max(line.repeat, repeat), line.overridden or overridden)


def _draft(writer: Writer, project: projects.Project, cleaned: Cleaned) -> StoredNote:
    """The importer owns the note. Another author's name is kept as a label, beside the importer's."""
    caller, values = writer.caller, {"agent": None} | cleaned.values
    foreign = values.get("author", caller.name) != caller.name
    if caller.token_kind == "agent":
        values |= {"checks": evidence.labelled(values.get("checks") or [], []), "sightings": 1}
    if "created_at" in values:
        values.setdefault("date", values["created_at"])
    return writer.draft(project, values | {"imported_by": caller.name if foreign else None, "thread": None})


async def _import_lines(
    writer: Writer, lines: list[tuple[_Line, projects.Project]], notices: list[str], *, dry_run: bool
) -> Counter[Outcome]:
    """In their order. New notes wait to be inserted together, until a line comes that may depend on them."""
    outcomes: Counter[Outcome] = Counter()
    written = [_draft(writer, project, line.cleaned) for line, project in lines if "id" not in line.cleaned.values]
    waiting: list[StoredNote] = []
    known: set[bytes | str] | None = None
    for line, project in lines:
        with _at_line(line.label):
            # Drafted in its turn, so that it is dated after whatever the lines before it did.
            draft, has_id = _draft(writer, project, line.cleaned), "id" in line.cleaned.values
            if not has_id and saving.stands_alone(draft):
                if known is None:
                    known = await imported_lines.traces_here(writer.connection, writer.caller, written)
                if known.isdisjoint(traces := imported_lines.traces(draft)):
                    known |= traces
                    digest = imported_lines.digest(draft, set(line.cleaned.values))
                    waiting.append(await saving.admitted(writer, _from_line(draft, digest)))
                    outcomes["created"] += 1
                    continue
            await writer.insert_all(waiting)
            waiting = []
            outcome = await (_restore if has_id else _save)(writer, draft, line, notices)
            outcomes[outcome] += 1
            if outcome != "unchanged":
                known = None
    if not dry_run:
        await writer.insert_all(waiting)
    return outcomes


def _from_line(draft: StoredNote, digest: bytes) -> StoredNote:
    """Without its id, a line is a copy, and no record of a source."""
    return draft.changed(from_line=digest, imported_from=None)


async def _save(writer: Writer, draft: StoredNote, line: _Line, notices: list[str]) -> Outcome:
    """Save a line that has no id. Only a line that has changed since it was imported changes its note."""
    connection, caller, given = writer.connection, writer.caller, set(line.cleaned.values)
    digest = imported_lines.digest(draft, given)
    draft = _from_line(draft, digest)
    if draft.key is None:
        if await imported_lines.is_here(connection, caller, draft, digest, dated="date" in given, repeat=line.repeat):
            return "unchanged"
    elif keyed := await imported_lines.by_key(connection, caller, draft):
        last = await imported_lines.last_line(connection, keyed)
        if last == digest:
            return "unchanged"
        outcome: Outcome = "unchanged"
        if (last and not line.overridden) or not await imported_lines.once_said(connection, keyed, draft, given):
            _, outcome = await saving.overwrite(writer, await writer.locked_note(keyed.id), draft, given)
        elif line.overridden:
            return outcome
        elif store.fingerprint(keyed) != store.fingerprint(draft):
            notices.append("Where a line says what its note said before an edit, the edit was kept.")
        await imported_lines.mark(connection, keyed, digest)
        return outcome
    await saving.add(writer, await succession.inheriting(writer, draft, given))
    return "created"


async def _restore(writer: Writer, draft: StoredNote, line: _Line, notices: list[str]) -> Outcome:
    """Save a note of an export under its own id. What has changed here since the export is kept."""
    connection, caller, given = writer.connection, writer.caller, set(line.cleaned.values)
    # Where a note that the importer cannot see has the id, the same other id is used on every run.
    other_id = "n_" + hashlib.sha256(f"{caller.member_id}/{draft.id}".encode()).hexdigest()[:12]
    here = await store.by_id(connection, caller, draft.id) or await store.by_id(connection, caller, other_id)
    digest = imported_lines.digest(draft, given)
    if draft.supersedes:
        # The older note's own line carries the link, unless that note was here before it was replaced.
        older = await store.by_id(connection, caller, draft.supersedes)
        if older is None or older.superseded_by or older.updated_at > draft.updated_at:
            draft = draft.changed(supersedes=None)
    if here is None:
        if await record_restoring.is_known(connection, draft):
            notices.append("History that was imported here already was kept as it is.")
            return "unchanged"
        draft = await record_restoring.with_its_import(connection, draft.changed(from_line=digest))
        if draft.key and await store.key_is_taken(connection, draft):
            draft = draft.changed(key=None)
            notices.append("Where two notes of one author had the same `key`, the later one was saved without it.")
        create = partial(saving.create, writer, vouched=False)
        if not (made := await create(draft) or await create(draft.changed(id=other_id))):
            raise InvalidInput(f"`id`: {draft.id} cannot be used here.", "Remove `id` from this line.")
        await record_restoring.remember(connection, made)
        await thread_restoring.restore(connection, made, line.cleaned.values.get("thread"))
        return "created"
    stated = given & {"status", "reason", "date", "files", "branch", "commit"}
    changes = {name: getattr(draft, name) for name in (*CONTENT_FIELDS, *stated)}
    if draft.kind == here.kind == "working" and "valid_until" not in given:
        del changes["valid_until"]
    if "pinned" in given and here.approved_by and caller.token_kind == "person":
        changes["pinned"] = draft.pinned
    if draft.origin and caller.token_kind == "person" and may_change(caller, here):
        # A move changes no revision, so an export's age cannot tell whether it came before one.
        is_newer = draft.updated_at > here.updated_at and not (here.origin and here.origin.state == "moved")
        if is_newer or draft.origin.state == "moved":
            here = await cards.set_origin(connection, here, draft.origin)
    if here.changed(**changes) == here:
        return "unchanged"
    if "updated_at" in given:
        changed_here = here.updated_at > draft.updated_at
    elif last := await imported_lines.last_line(connection, here):
        changed_here = last == digest
    else:
        changed_here = await imported_lines.once_said(connection, here, draft, given)
    if changed_here or not may_change(caller, here):
        notices.append("Notes that changed here since the export, or that are not yours, were kept as they are.")
        return "unchanged"
    _, outcome = await editing.change(
        writer, await writer.locked_note(here.id), changes | {"superseded_by": draft.superseded_by}
    )
    await imported_lines.mark(connection, here, digest)
    return outcome
