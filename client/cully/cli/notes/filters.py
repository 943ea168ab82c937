"""The options that narrow a search or a list."""

import os
import time
from typing import Annotated

import typer

from cully.cli.inputs import chosen_project
from cully.local.git.checkout import find_root
from cully.local.git.commands import Git

AllProjects = Annotated[bool, typer.Option("--all-projects", "-a", help="Every project that you can see.")]
Tag = Annotated[str | None, typer.Option(help="Only notes with this tag.")]
Person = Annotated[str | None, typer.Option(metavar="NAME", help="Only notes whose people include this name, or `me`.")]
Author = Annotated[str | None, typer.Option(metavar="NAME", help="Only notes that this member, or `me`, saved.")]
Branch = Annotated[str | None, typer.Option(metavar="NAME", help="Only notes that were saved on this branch.")]
Path = Annotated[
    str | None, typer.Option(metavar="PATH", help="Only notes that changed this file or folder, and cards for it.")
]
Session = Annotated[str | None, typer.Option(help="Only notes that this session saved, by its s_ id.")]
Conversation = Annotated[str | None, typer.Option(metavar="ID", help="Only the items of this conversation.")]
Since = Annotated[
    str | None, typer.Option(metavar="DATE", help="Only notes from this date on, or this age, such as 7d.")
]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Only notes up to this date or age.")]

_GIT_SECONDS = 5


def from_the_root(path: str | None) -> str | None:
    """A path that exists or once existed from here means that file, as in git. Any other is from the root."""
    root = find_root(os.getcwd())
    if not path or root is None or not _is_from_here(path, root):
        return path
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.relpath(os.path.join(os.path.realpath(folder), name), os.path.realpath(root))


def _is_from_here(path: str, root: str) -> bool:
    if os.path.lexists(path) or os.path.isabs(path) or path.startswith(("./", "../")):
        return True
    if os.path.samefile(".", root) or os.path.lexists(os.path.join(root, path)):
        return False
    history = Git(os.getcwd(), "--literal-pathspecs", "rev-list", "-1", "HEAD", "--", path)
    return bool(history.output(time.monotonic() + _GIT_SECONDS))


def project_or_all(project: str | None, all_projects: bool) -> str | None:
    if all_projects and project is not None:
        raise typer.BadParameter("Give --project or --all-projects, not both.")
    # The server would take a blank name, as from an unset variable, for every project.
    if project is not None and not project.strip():
        raise typer.BadParameter("It is empty. Name a project, or use --all-projects.", param_hint="--project")
    return None if all_projects else chosen_project(project)
