"""`cully admin project`."""

import shlex
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json
from cully.remote.api import Api
from cully.shared.wire import routes
from cully.shared.wire.call import Call
from cully.shared.wire.projects import ChangedProject, Merge, ProjectView

# A merge rewrites every index row of the project.
_MERGE_SECONDS = 3_600

Project = Annotated[str, typer.Argument(metavar="PROJECT", help="Its git remote, its name or an alias.")]
TakeName = Annotated[
    bool, typer.Option("--confirm", help="Take the name even if a restricted project's notes may be saved under it.")
]


def register(admin: typer.Typer) -> None:
    project = typer.Typer(help="List, add, restrict, rename and merge projects.", no_args_is_help=True)
    project.command("list")(list_projects)
    project.command()(add)
    project.command()(restrict)
    project.command("open")(open_project)
    for command in (rename, alias, merge):
        project.command()(command)
    admin.add_typer(project, name="project")


def list_projects(as_json: Json = False) -> None:
    """List the projects, with their aliases and who can see them.

    Any member can list those that they see. A project that holds only private notes is in nobody else's list, until
    an admin adds or restricts it by that name.
    """
    with Api() as api:
        reply = api.call(routes.list_projects())
    if as_json:
        output.as_json(reply)
        return
    rows = (
        (each["name"], "-" if each["notes"] is None else str(each["notes"]), _readers(each), ", ".join(each["aliases"]))
        for each in reply["projects"]
    )
    output.table(("Project", "Notes", "Open to", "Aliases"), rows)


def add(
    project: Project,
    member: Annotated[list[str] | None, typer.Option(help="Restrict it to this member. Repeat for more.")] = None,
    confirm: TakeName = False,
    as_json: Json = False,
) -> None:
    """Add a project before its first note.

    You can then restrict it, or bind a token to it.
    """
    _change(routes.add_project({"project": project, "members": member or None, "confirm": confirm}), "Added", as_json)


def restrict(
    project: Project,
    members: Annotated[
        list[str], typer.Argument(metavar="MEMBER", help="All who may see it. This replaces the earlier list.")
    ],
    as_json: Json = False,
) -> None:
    """Close a project to all but the named members, even to admins.

    To everyone else it is not found, under its short name too, and their own notes in it are closed to them. An admin
    can still list it and change its members, which the audit log records.
    """
    _change(routes.restrict_project({"project": project, "members": members}), "Restricted", as_json)


def open_project(project: Project, as_json: Json = False) -> None:
    """Open a restricted project to every member.

    They can then see all of its team notes.
    """
    _change(routes.open_project({"project": project}), "Opened", as_json)


def rename(
    project: Project,
    name: Annotated[str, typer.Argument(metavar="NEW_NAME", help="A git remote or a plain name.")],
    confirm: TakeName = False,
    as_json: Json = False,
) -> None:
    """Rename a project.

    The old name stays as an alias, so old checkouts keep working. `global` cannot be renamed.
    """
    _change(routes.rename_project({"project": project, "name": name, "confirm": confirm}), "Renamed to", as_json)


def alias(
    project: Project,
    name: Annotated[str, typer.Argument(metavar="ALIAS", help="A git remote or a plain name.")],
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove the alias. A restricted project's stays closed.")
    ] = False,
    confirm: TakeName = False,
    as_json: Json = False,
) -> None:
    """Give a project another name.

    An alias is often the remote of a mirror or a fork.

    A checkout that reaches its repository through `insteadOf`, Gerrit or CodeCommit needs none: it gets the same
    project as its teammates'. A leading `a/` in an HTTP address is taken for Gerrit's, unless the host is named after
    another forge. `codecommit://NAME` takes its region from AWS_DEFAULT_REGION or the AWS profile. Where that gives
    the wrong project, name the right one in `.cully.toml`.
    """
    if not remove:
        _change(routes.alias_project({"project": project, "name": name, "confirm": confirm}), "Updated", as_json)
    elif _change(routes.unalias_project({"project": project, "name": name}), "Updated", as_json)["members"]:
        output.remark(f"{name} stays closed: a save under it is refused, and starts no open project.")


def merge(
    project: Project,
    into: Annotated[str, typer.Argument(metavar="INTO", help="The project that stays, with its name and members.")],
    confirm: Annotated[bool, typer.Option("--confirm", help="Merge even if someone gains access to notes.")] = False,
    previewed: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The code from --dry-run. Merge only if access still changes as it showed."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say who would gain and lose access.")] = False,
    as_json: Json = False,
) -> None:
    """Move all of a project's notes into another.

    It cannot be undone. Notes keep their ids and history, and private notes stay private. The first project's names
    become aliases of the second. Saves to either wait for the merge, or are told to try again.

    If a member or a token would gain access, the merge needs --previewed or --confirm. A token that was bound to
    either project then reaches the whole. Members who could see only the first project lose access.

    Where an author used one key in both projects, the note that was changed last keeps it. `global` cannot be merged.
    """
    asked: Merge = {"project": project, "into": into, "confirm": confirm, "previewed": previewed, "dry_run": dry_run}
    with Api(seconds=_MERGE_SECONDS) as api:
        reply = api.call(routes.merge_projects(asked))
    if as_json:
        output.as_json(reply)
        return
    label, names = ("Merged", " Both names mean it.") if reply["merged"] else ("Would merge", "")
    output.say(f" {reply['project']} into {reply['into']}.{names}", label=label, color="green")
    for gain in reply["gains"]:
        token = f"'s token {gain['token_id']} ({gain['token_label']})" if gain["token_id"] else ""
        output.say(f"Gains the notes of {gain['notes_of']}: {gain['member'] or 'everyone who joins later'}{token}")
    if not reply["gains"]:
        output.say("Nobody gains access.")
    if reply["loses"]:
        output.say(f"Loses access, since {reply['into']} is restricted: {', '.join(reply['loses'])}")
    if reply["keys_dropped"]:
        output.say(f"Kept without its key, which a newer note has too: {', '.join(reply['keys_dropped'])}")
    if not reply["merged"]:
        command = shlex.join(["cully", "admin", "project", "merge", reply["project"], reply["into"]])
        output.say(f"To do just this: {command} --previewed {reply['preview']}")


def _change(call: Call[ChangedProject], label: str, as_json: bool) -> ChangedProject:
    with Api() as api:
        project = api.call(call)
    if as_json:
        output.as_json(project)
        return project
    label = label if project["changed"] else "Unchanged:"
    output.say(f" {project['name']}, open to {_readers(project)}.", label=label, color="green")
    if project["gains"]:
        output.say(f"Gains access: {', '.join(project['gains'])}")
    if project["loses"]:
        output.say(f"Loses access: {', '.join(project['loses'])}")
    if project["aliases"]:
        output.say(f"Also known as {', '.join(project['aliases'])}.")
    if project["notes"] is None:
        output.remark("It does not name you, so you cannot read its notes. You can still change its members.")
    return project


def _readers(project: ProjectView | ChangedProject) -> str:
    return ", ".join(project["members"] or ["every member"])
