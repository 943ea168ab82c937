"""Writing and editing a note."""

from typing import get_args

from litestar import get, post
from litestar.params import FromPath

from cully_server.base.errors import Conflict, Forbidden, NotFound, ServiceError
from cully_server.notes.inputs import NewNote, NoteChanges, NoteRef
from cully_server.notes.models import Kind, Note, NoteType, SavedNote
from cully_server.notes.queries import RevisionQuery
from cully_server.web.console import differences, note_form
from cully_server.web.console.visit import REFUSALS, Look, Looking, Page

_NEW_FIELDS = (*note_form.FIELDS, "visibility", "supersedes")


@get("/notes/new")
async def new_note(look: Looking) -> Page:
    look.caller.must_write()
    older = NoteRef(id=look.query["supersedes"]).id if "supersedes" in look.query else ""
    return await _show(look, {name: look.query.get(name, "") for name in ("project", "type")} | {"supersedes": older})


@post("/notes/new")
async def save_note(look: Looking) -> Page:
    look.caller.must_write()
    fields = {name: look.form[name] for name in _NEW_FIELDS if name in look.form}
    try:
        saved = await look.services.notes.save(look.caller, NewNote.model_validate(note_form.as_input(fields)))
    except REFUSALS as error:
        return await _show(look, fields, error)
    return _saved(look, saved)


@get("/notes/{id:str}/edit")
async def edit_note(look: Looking, id: FromPath[str]) -> Page:
    note = await look.services.notes.for_editing(look.caller, NoteRef(id=id).id)
    return await _show(look, note_form.fields_of(note), note=note)


@post("/notes/{id:str}/edit")
async def save_edit(look: Looking, id: FromPath[str]) -> Page:
    notes, note_id = look.services.notes, NoteRef(id=id).id
    revision = NoteChanges.model_validate({"revision": look.form.get("revision")}).revision
    try:
        read = await notes.for_editing(look.caller, note_id, revision)
    except (NotFound, Forbidden) as error:
        # The text comes back as a new note. The lost one may have been private.
        typed = {name: look.form.get(name, "") for name in note_form.FIELDS}
        return await _show(look, typed | {"visibility": "private"}, error)
    edits = note_form.edits(look.form, read)
    if not edits:
        return look.done("Nothing changed.", f"/notes/{note_id}")
    try:
        changes = NoteChanges.model_validate(note_form.as_input(edits, read.checks) | {"revision": revision})
        return _saved(look, await notes.update(look.caller, note_id, changes))
    except REFUSALS as error:
        return await _show_again(look, read, edits, error)


async def _show_again(look: Look, read: Note, edits: dict[str, str], error: ServiceError) -> Page:
    """The edits over the note as it is now, beside what others have changed meanwhile."""
    now = await look.services.notes.get(look.caller, read.id)
    if now.revision == read.revision:
        return await _show(look, note_form.fields_of(now) | edits, error, now)
    who = (await look.services.notes.revisions(look.caller, now.id, RevisionQuery(limit=1))).revisions[-1].changed_by
    conflict = Conflict(
        f"{who} changed this note while you were editing it. Your text is not saved yet.",
        "The form holds your edits over their version. Take in what you want of theirs, and save again.",
    )
    theirs = differences.between(
        read.model_dump(mode="json"), now.model_dump(mode="json"), [*note_form.FIELDS, "status"]
    )
    return await _show(look, note_form.fields_of(now) | edits, conflict, now, theirs)


async def _show(
    look: Look,
    fields: dict[str, str],
    error: ServiceError | None = None,
    note: Note | None = None,
    theirs: list[differences.Difference] | None = None,
) -> Page:
    return await look.page(
        *("edit.html", error),
        fields=dict.fromkeys(_NEW_FIELDS, "") | fields,
        note=note,
        theirs=theirs,
        projects=await look.services.projects.names(look.caller),
        types=get_args(NoteType),
        kinds=get_args(Kind),
    )


def _saved(look: Look, saved: SavedNote) -> Page:
    return look.done(" ".join(["Saved.", *saved.notices]), f"/notes/{saved.id}")


ROUTES = [new_note, save_note, edit_note, save_edit]
