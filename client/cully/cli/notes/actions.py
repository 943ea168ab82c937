"""`cully actions`, `resolve` and `reopen`."""

import sys
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json, NoteId, Project
from cully.cli.notes import filters
from cully.cli.notes.queued import deliver_queue
from cully.cli.notes.view import show_actions
from cully.remote.api import Api, given, id_in_path
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.text import shorten
from cully.shared.wire import routes
from cully.shared.wire.notes import ActionsQuery, Note, NoteChanges

Reason = Annotated[str | None, typer.Option("--reason", "-r", help="Why. It is kept in the note's history.")]


def register(app: typer.Typer) -> None:
    for command in (actions, resolve, reopen):
        app.command()(command)


def actions(
    project: Project = None,
    all_projects: filters.AllProjects = False,
    person: filters.Person = None,
    author: filters.Author = None,
    tag: filters.Tag = None,
    branch: filters.Branch = None,
    path: filters.Path = None,
    conversation: filters.Conversation = None,
    since: filters.Since = None,
    until: filters.Until = None,
    resolved: Annotated[bool, typer.Option("--resolved", help="List the resolved ones instead, newest first.")] = False,
    as_json: Json = False,
) -> None:
    """List the open actions and blockers, overdue first.

    In a pipe, each is one tab-separated line: id, type, due day, state, people, project and the whole summary.
    """
    query = ActionsQuery(
        project=filters.project_or_all(project, all_projects),
        status="resolved" if resolved else "open",
        person=person,
        author=author,
        tag=tag,
        branch=branch,
        path=filters.from_the_root(path),
        conversation=conversation,
        since=since,
        until=until,
        limit=limits.MAX_PAGE,
    )
    deliver_queue()
    with Api() as api:
        page = api.call(routes.list_actions(query))
        while page["next_cursor"]:
            following = api.call(routes.list_actions(query | {"cursor": page["next_cursor"]}))
            page = following | {"notes": page["notes"] + following["notes"]}
    if as_json:
        output.as_json(page)
        return
    notes = page["notes"]
    if notes:
        show_actions(notes, with_projects=all_projects)
    elif not page["notices"]:
        narrowed = " that match" if given(**query).keys() - {"project", "status", "limit"} else ""
        output.remark(f"No {query['status']} actions or blockers{narrowed} in {page['project'] or 'any project'}.")
    output.remark(*page["notices"])
    if notes and not resolved and sys.stdout.isatty():
        overdue = sum(note["overdue"] for note in notes)
        output.remark(f"{len(notes):,} open, {overdue:,} overdue. Close one with: cully resolve ID --reason TEXT")


def resolve(note_id: NoteId, reason: Reason = None, as_json: Json = False) -> None:
    """Mark an action, a blocker or another open note as done.

    It does not matter who saved it.
    """
    _set_status(note_id, "resolved", reason, as_json)


def reopen(note_id: NoteId, reason: Reason = None, as_json: Json = False) -> None:
    """Open a resolved note again, whoever resolved it."""
    _set_status(note_id, "active", reason, as_json)


def _set_status(note_id: str, status: str, reason: str | None, as_json: bool) -> None:
    with Api() as api:
        note = api.call(routes.get_note(id_in_path(note_id)))
        _must_be_open_or_resolved(note)
        changes = NoteChanges(status=status, reason=reason, revision=note["revision"])
        saved = api.call(routes.update_note(id_in_path(note_id), changes))
    if as_json:
        output.as_json(saved)
        return
    done, already = ("Resolved", "Already resolved:") if status == "resolved" else ("Reopened", "Already open:")
    label = already if note["status"] == status else done
    output.say(f" {saved['id']}: {shorten(saved['summary'], 100)}", label=label, color="green")
    output.remark(*saved["notices"])


def _must_be_open_or_resolved(note: Note) -> None:
    """The same change of status would restore a retracted note, or approve a candidate."""
    if note["status"] not in ("active", "resolved"):
        fix = (
            f"{note['superseded_by']} replaced it." if note["superseded_by"] else f"`cully get {note['id']}` shows it."
        )
        raise CullyError(f"{note['id']} is {note['status']}, so it is neither open nor resolved.", fix)
