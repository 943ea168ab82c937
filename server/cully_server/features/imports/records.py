"""Saves a batch of records as notes: each once, and again only when its source has changed it."""

from collections import Counter
from typing import Any

from cully_server.features.imports.fitting import Fitted
from cully_server.features.writing.writer import Writer
from cully_server.identity.projects import Project
from cully_server.notes import record_store, store
from cully_server.notes.models import CONTENT_FIELDS, StoredNote
from cully_server.notes.provenance import Provenance


async def save(writer: Writer, run: Any, records: list[Fitted]) -> Counter[str]:
    """The caller holds the project's lock, so two members who import at once take turns."""
    drafts = {record_store.identity_of(draft): draft for draft in (_draft(writer, run, each) for each in records)}
    dated = {each.provenance["record"] for each in records if "date" in each.values}
    known = await record_store.known(
        writer.connection, run["project_id"], list(map(record_store.record_of, drafts.values()))
    )
    open_seqs = [each.note_seq for each in known.values() if each.note_seq and each.version is not None]
    notes = {note.seq: note for note in await store.by_seqs(writer.connection, writer.caller, open_seqs)}
    written = await writer.insert_all([draft for identity, draft in drafts.items() if identity not in known])
    outcomes = Counter(created=len(written), unchanged=len(records) - len(drafts))
    for identity, draft in drafts.items():
        if identity not in known:
            continue
        if (old := notes.get(known[identity].note_seq or 0)) is None:
            outcome, note = "kept", None
        elif known[identity].is_shared:
            outcome, note = "unchanged" if _came(old).version == _came(draft).version else "kept", None
        else:
            note = await _update(writer, old, draft, is_dated=_came(draft).record in dated)
            outcome = "updated" if note else "unchanged"
        outcomes[outcome] += 1
        written += [note] if note else []
    await record_store.put(writer.connection, written, run["id"])
    await link(writer, written)
    return outcomes


async def link(writer: Writer, notes: list[StoredNote]) -> None:
    """A record and its successor may come in either order, and in different runs."""
    if not notes:
        return
    identities = [record_store.identity_of(note) for note in notes]
    for seq, successor_id in await record_store.unlinked(writer.connection, notes[0].project_id, identities):
        for old in await store.by_seqs(writer.connection, writer.caller, [seq]):
            await revise(writer, old, old.changed(superseded_by=successor_id))


def is_untouched(note: StoredNote) -> bool:
    return _came(note).revision == note.revision


async def revise(writer: Writer, old: StoredNote, new: StoredNote) -> StoredNote:
    """A change that is no person's edit, so that the note goes on following its source."""
    if is_untouched(old):
        new = new.changed(imported_from=_came(new).model_copy(update={"revision": old.revision + 1}))
    return await writer.revise(old, new)


def _came(note: StoredNote) -> Provenance:
    assert note.imported_from is not None
    return note.imported_from


def _draft(writer: Writer, run: Any, record: Fitted) -> StoredNote:
    came = Provenance(source=run["source"], personal=run["personal"], import_id=run["id"], **record.provenance)
    values = record.values | {"imported_from": came, "agent": None}
    # A team's record that names nobody is not the words of whoever imports it.
    if (author := record.author or (None if run["personal"] else "unknown")) not in (None, writer.caller.name):
        values |= {"author": author, "imported_by": writer.caller.name}
    values["visibility"] = "private" if run["personal"] else "team"
    return writer.draft(Project(run["project_id"], run["project"]), values)


async def _update(writer: Writer, old: StoredNote, draft: StoredNote, *, is_dated: bool) -> StoredNote | None:
    if _is_behind(old, draft):
        return None
    was, now = _came(old), _came(draft)
    now = now.model_copy(update={"import_id": was.import_id, "revision": was.revision})
    said = (*CONTENT_FIELDS, "status", "branch", "commit", "files", *["date"] * is_dated)
    new = old.changed(**{name: getattr(draft, name) for name in said}, imported_from=now)
    if now.successor != was.successor:
        new = new.changed(superseded_by=None)
    return None if new == old else await revise(writer, old, new)


def _is_behind(old: StoredNote, draft: StoredNote) -> bool:
    """A clone that has not fetched a revert must not take it back."""
    was, now = _came(old), _came(draft)
    if was.changed_at and now.changed_at and was.changed_at != now.changed_at:
        return now.changed_at < was.changed_at
    return was.reverted > now.reverted or (old.status == "superseded" != draft.status)
