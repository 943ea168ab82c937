"""`cully threads` and `cully brief`."""

import contextlib
import os
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json, Project
from cully.cli.notes import filters
from cully.cli.notes.board import show_board
from cully.cli.notes.queued import deliver_queue
from cully.hooks.on_session_started import brief_for
from cully.local import hook_log
from cully.local.credentials import current_sign_in
from cully.local.git.location import seen_from
from cully.local.journal import Journal, session_ref
from cully.remote.api import Api
from cully.remote.enablement import Enablement
from cully.session.agents import installed_agents
from cully.session.client import SessionClient
from cully.session.merges import brief_after_merges
from cully.session.repos import repo_of
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.wire import routes
from cully.shared.wire.notes import Thread, ThreadQuery

_FINISHED = ("done", "merged")


def register(app: typer.Typer) -> None:
    app.command()(brief)
    app.command()(threads)


def brief(
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Leave out the cards that this agent reads from its own files. Default: the one that ran last.",
        ),
    ] = None,
) -> None:
    """Print the brief that a session would get if it started here.

    Nothing in it counts as given, so the next session is still told all of it.

    A brief has at most 1,200 estimated tokens. It gives this checkout's thread, your interrupted session, your other
    threads and actions, open blockers, pinned cards, others' threads in the same files, and the latest of the rest,
    in that order. It counts what does not fit.
    """
    names = [each.name for each in installed_agents()]
    if agent is not None and agent not in names:
        raise typer.BadParameter(f"Name one of {', '.join(names)}.", param_hint="--agent")
    agent = agent or max(names, key=lambda name: hook_log.last_run(name) or 0)
    deliver_queue()
    ref = session_ref(agent, "cully brief")
    client = SessionClient(agent, ref, Journal(ref), os.getcwd(), current_sign_in())
    client.is_probe = True
    if not ((answer := brief_for(client)) and answer.context):
        raise CullyError("Cully is not enabled here, so a session would be told nothing.", "Run `cully enable`.")
    output.say(answer.context)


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
    """Show each unfinished thread, who holds it and what comes next.

    This is the board. Blocked threads come first.

    Merges are looked for on the trunks as you last fetched them, which in a fork are those of `upstream`. Cully
    misses a squash whose work was largely rewritten after its last handoff, or whose file was renamed more than 40
    commits before this machine looked. Close such a thread with `cully update ID --status resolved`.
    """
    name = filters.project_or_all(project, all_projects)
    query = ThreadQuery(
        project=name, person=person, branch=branch, path=filters.from_the_root(path), limit=limits.MAX_PAGE
    )
    deliver_queue()
    with Api() as api:
        _report_merges(api, name)
        page = api.call(routes.list_threads(query))
        while page["next_cursor"]:
            following = api.call(routes.list_threads(query | {"cursor": page["next_cursor"]}))
            page = following | {"threads": page["threads"] + following["threads"]}
        if finished_too:
            latest = api.call(routes.list_threads(query | {"all": True}))
            finished = [thread for thread in latest["threads"] if thread["state"] in _FINISHED]
            page = latest | {"threads": page["threads"] + finished}
    page["threads"].sort(key=lambda thread: thread["state"] != "blocked")
    if as_json:
        output.as_json(page)
        return
    newest = [thread["newest"] for thread in page["threads"]]
    found = seen_from(os.getcwd(), newest, page["project"] if project is None else None)
    for thread in page["threads"]:
        if (where := found.get(thread["newest"]["id"])) and where.merged_into and thread["state"] not in _FINISHED:
            _show_as_merged(thread)
    page["threads"] = [thread for thread in page["threads"] if finished_too or thread["state"] not in _FINISHED]
    show_board(page["threads"], found, with_projects=all_projects)
    if not (page["threads"] or page["notices"]):
        output.remark("No threads match." if finished_too else "No unfinished threads match. --all adds the finished.")
    output.remark(*page["notices"])
    if page["next_cursor"]:
        output.remark("Older finished threads are left out. --branch, --path and --person narrow the board.")


def _show_as_merged(thread: Thread) -> None:
    """The server does not remember a merge that only a viewer has seen."""
    thread["state"], thread["standing"] = "merged", []
    if its := thread["newest"]["thread"]:
        its["state"], its["current"] = "merged", its["current"] and its["holder"] == current_sign_in().member


def _report_merges(api: Api, project: str | None) -> None:
    """As a session's start does, so that the board shows no merged thread as open. Its own call reports any fault."""
    sign_in = current_sign_in()
    with contextlib.suppress(CullyError):
        repo = repo_of(Enablement(sign_in), os.getcwd())
        if repo and repo.checkout and (project is None or repo.is_named(project)):
            name = repo.project
            brief_after_merges(
                sign_in, name, repo.checkout, lambda seen: api.call(routes.get_brief({"project": name, "seen": seen}))
            )
