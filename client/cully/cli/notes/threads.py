"""`cully threads` and `cully brief`."""

import os
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json, Project
from cully.cli.notes import filters
from cully.cli.notes.board import show_board
from cully.cli.notes.queued import deliver_queue
from cully.local.git.whereabouts import seen_from
from cully.remote.api import Api
from cully.shared import limits
from cully.shared.wire import routes
from cully.shared.wire.notes import ThreadQuery


def register(app: typer.Typer) -> None:
    app.command()(threads)


def threads(
    project: Project = None,
    all_projects: filters.AllProjects = False,
    finished_too: Annotated[
        bool, typer.Option("--all", help=f"Also the done and merged ones, up to {limits.MAX_PAGE} threads.")
    ] = False,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only those that this member, or `me`, holds.")
    ] = None,
    branch: Annotated[str | None, typer.Option(help="Only those on this branch.")] = None,
    path: Annotated[str | None, typer.Option(help="Only those that changed this file or folder.")] = None,
    as_json: Json = False,
) -> None:
    """Show the board: each unfinished line of work, who holds it and what comes next. Blocked ones come first."""
    name = filters.project_or_all(project, all_projects)
    query = ThreadQuery(
        project=name, person=person, branch=branch, path=filters.from_the_root(path), limit=limits.MAX_PAGE
    )
    deliver_queue()
    with Api() as api:
        page = api.call(routes.list_threads(query))
        while page["next_cursor"]:
            following = api.call(routes.list_threads(query | {"cursor": page["next_cursor"]}))
            page = following | {"threads": page["threads"] + following["threads"]}
        if finished_too:
            latest = api.call(routes.list_threads(query | {"all": True}))
            finished = [thread for thread in latest["threads"] if thread["state"] in ("done", "merged")]
            page = latest | {"threads": page["threads"] + finished}
    page["threads"].sort(key=lambda thread: thread["state"] != "blocked")
    if as_json:
        output.as_json(page)
        return
    newest = [thread["newest"] for thread in page["threads"]]
    found = seen_from(os.getcwd(), newest, page["project"] if project is None else None)
    show_board(page["threads"], found, with_projects=all_projects)
    if not (page["threads"] or page["notices"]):
        output.remark("No threads match." if finished_too else "No unfinished threads match. --all adds the finished.")
    output.remark(*page["notices"])
    if page["next_cursor"]:
        output.remark("Older finished threads are left out. --branch, --path and --person narrow the board.")
