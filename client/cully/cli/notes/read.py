"""`cully context`, `get` and `list`."""

import contextlib
import os
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json, NoteId, Project
from cully.cli.notes import filters
from cully.cli.notes.explain import explain
from cully.cli.notes.queued import deliver_queue
from cully.cli.notes.view import show_history, show_items, show_list, show_note
from cully.local.credentials import current_sign_in
from cully.local.git.location import Location, labels, own_project, seen_from
from cully.remote.api import Api, given, id_in_path
from cully.remote.enablement import Enablement
from cully.session.work import changed_files
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.parts import render
from cully.shared.wire import routes
from cully.shared.wire.activity import Reach
from cully.shared.wire.notes import ListQuery, Note
from cully.shared.wire.search import ContextRequest

_KINDS = "working, episodic, semantic or procedural"


def register(app: typer.Typer) -> None:
    app.command()(context)
    app.command()(get)
    app.command("list")(list_notes)


def context(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="QUERY", help="What to look for. Default: the latest notes.")
    ] = None,
    project: Project = None,
    mode: Annotated[str | None, typer.Option(help="auto (the default), text, semantic or recent.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(help=f"Previews to show: {limits.DEFAULT_PREVIEWS}, or up to {limits.MAX_PREVIEWS}."),
    ] = None,
    all_projects: filters.AllProjects = False,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="Only this type. Repeat it for any of several.")
    ] = None,
    kinds: Annotated[
        list[str] | None, typer.Option("--kind", help=f"Only {_KINDS}. Repeat it for any of several.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", help="Only with this tag. Repeat it for notes that have all.")
    ] = None,
    person: filters.Person = None,
    author: filters.Author = None,
    branch: filters.Branch = None,
    session: filters.Session = None,
    since: filters.Since = None,
    until: filters.Until = None,
    max_chars: Annotated[
        int | None,
        typer.Option(min=limits.LEAST_CHARS, help="The most characters to show, from 40. The best note is cut to fit."),
    ] = None,
    explaining: Annotated[
        bool,
        typer.Option("--explain", help="Take QUERY as a prompt: show what would be pushed, the scores, and why."),
    ] = False,
    paths: Annotated[
        list[str] | None,
        typer.Option(
            "--path",
            help="Only notes that changed this file or folder, and cards for it. "
            "With --explain: a touched file, from the repository's root; repeatable.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Search the notes, and show the previews that an agent gets.

    Notes on the files that your work here changes rank higher. Filters apply before ranking.
    With --explain, --session leaves out what that session already has.

    A query may also be a note's id, or name a month such as `March 2024`. A preview has up to 180 characters of the
    summary and 120 of each other field. A search leaves out notes that are retired, retracted or outside their
    validity, which `cully list --status all --words TEXT` finds.
    """
    query, name = " ".join(words) if words else None, filters.project_or_all(project, all_projects)
    options = ContextRequest(
        mode=mode, limit=limit, type=_joined(types), kind=_joined(kinds), tag=tags, max_chars=max_chars
    )
    options |= ContextRequest(person=person, author=author, since=since, until=until, all_projects=all_projects or None)
    options |= ContextRequest(branch=branch)
    if explaining:
        if (named := given(**options)) or name is None:
            raise typer.BadParameter(f"A push has no --{next(iter(named)).replace('_', '-')}.", param_hint="--explain")
        if not query and not paths:
            raise typer.BadParameter('Give a prompt, as in: cully context --explain "add a refund route"')
        explain(name, query or "", paths or [], session, as_json)
        return
    if paths and len(paths) > 1:
        raise typer.BadParameter("Give one file or folder; several need --explain.", param_hint="--path")
    path = filters.from_the_root(paths[0] if paths else None)
    request = options | ContextRequest(project=name, query=query, session=session, path=path)
    if query and name and (files := changed_files(Enablement(current_sign_in()), os.getcwd(), name)):
        request["files"] = files
    deliver_queue()
    with Api() as api:
        reply = api.call(routes.find_context(request))
    if as_json:
        output.as_json(reply)
        return
    text = render(reply["parts"], labels(_locations(reply["notes"], here=project is None and not all_projects)))
    output.say(reply["text"] if max_chars and len(text) > max_chars else text)


def get(
    note_id: NoteId,
    history: Annotated[bool, typer.Option("--history", help="Show who changed what, and when.")] = False,
    cursor: Annotated[
        int | None, typer.Option(min=1, metavar="REVISION", help="Show the history up to this revision.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show one note in full.

    Its author and the admins also see how many sessions were given it.
    """
    with Api() as api:
        note = api.call(routes.get_note(id_in_path(note_id)))
        past = api.call(routes.list_revisions(note["id"], {"cursor": cursor})) if history or cursor else None
        reach = _reach(api, note)
        items = _items(api, note) if note["type"] == "conversation" else None
    if as_json:
        output.as_json(dict(note) | dict(past or {}) | given(reach=reach, items=items))
        return
    show_note(note, _locations([note]).get(note["id"]), reach)
    if items:
        show_items(items)
    if past and past["revisions"]:
        show_history(past["revisions"])
    if past and past["next_cursor"]:
        # This page's first revision comes again, since only the next page can say what it changed.
        output.remark(f"There are earlier revisions. For those, add: --cursor {past['revisions'][0]['revision']}")


def list_notes(
    project: Project = None,
    all_projects: filters.AllProjects = False,
    note_type: Annotated[str | None, typer.Option("--type", help="Only notes of this type.")] = None,
    kind: Annotated[str | None, typer.Option(help=f"Only {_KINDS} notes.")] = None,
    status: Annotated[
        str | None,
        typer.Option(help="active (the default), open, resolved, candidate, superseded, retired, retracted or all."),
    ] = None,
    words: Annotated[
        str | None, typer.Option(help="Only notes that have each of these words, or parts of words.")
    ] = None,
    tag: filters.Tag = None,
    person: filters.Person = None,
    author: filters.Author = None,
    branch: filters.Branch = None,
    path: filters.Path = None,
    session: filters.Session = None,
    conversation: filters.Conversation = None,
    since: filters.Since = None,
    until: filters.Until = None,
    limit: Annotated[
        int | None, typer.Option(help=f"Notes on a page: {limits.DEFAULT_PAGE}, or up to {limits.MAX_PAGE}.")
    ] = None,
    cursor: Annotated[str | None, typer.Option(help="Go on where the last page ended.")] = None,
    as_json: Json = False,
) -> None:
    """List a project's notes, newest first.

    In a pipe, each note is one tab-separated line: id, date, type, author, where a handoff's work is,
    the project if --all-projects is given, and the whole summary.
    """
    query = ListQuery(
        project=filters.project_or_all(project, all_projects),
        type=note_type,
        kind=kind,
        person=person,
        author=author,
        branch=branch,
        path=filters.from_the_root(path),
        conversation=conversation,
        until=until,
        words=words,
        status=status,
        tag=tag,
        session=session,
        since=since,
        limit=limit,
        cursor=cursor,
    )
    deliver_queue()
    with Api() as api:
        page = api.call(routes.list_notes(query))
    if as_json:
        output.as_json(page)
        return
    if page["notes"]:
        found = _locations(page["notes"], here=project is None and not all_projects)
        show_list(page["notes"], found, with_projects=all_projects)
    elif not page["notices"]:
        output.remark("No notes match.")
    output.remark(*page["notices"])
    if page["next_cursor"]:
        output.remark(f"There are more. For the next page, add: --cursor {page['next_cursor']}")


def _joined(names: list[str] | None) -> str | None:
    """The server parts them at commas, so `--type a,b` works too."""
    return ",".join(names) if names else None


def _items(api: Api, conversation: Note) -> list[Note]:
    query: ListQuery = {"conversation": conversation["id"], "status": "all", "limit": limits.MAX_PAGE}
    return list(reversed(api.call(routes.list_notes(query))["notes"]))


def _locations(notes: list[Note], *, here: bool = False) -> dict[str, Location]:
    """`here`: they were asked for by this checkout's name, which may be an alias of their project's."""
    return seen_from(os.getcwd(), notes, own_project(notes) if here else None)


def _reach(api: Api, note: Note) -> Reach | None:
    """The server tells only the note's author and the admins."""
    if note["status"] in ("retracted", "superseded"):
        with contextlib.suppress(CullyError):
            return api.call(routes.get_reach(note["id"]))
    return None
