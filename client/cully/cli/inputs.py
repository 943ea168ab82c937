"""Options that several commands take, and text that comes from a file or a pipe."""

import os
import sys
from typing import Annotated

import typer

from cully.hooks.enablement import persons_project
from cully.shared.errors import CullyError

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
AllowHttp = Annotated[
    bool, typer.Option("--allow-http", help="Accept plain HTTP to another machine, on a network that you trust.")
]
NoteId = Annotated[str, typer.Argument(metavar="ID", help="The note's id, such as n_4f7k2m9q1xzc.")]
Project = Annotated[
    str | None,
    typer.Option("--project", "-p", help="A git remote or a plain name. Default: the current repository."),
]


def chosen_project(project: str | None) -> str:
    return persons_project(os.getcwd()) if project is None else project


def decoded(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CullyError(
            f"Line {line}: {source} is not UTF-8 text.",
            "Save it as UTF-8, not as UTF-16 or a Windows code page, and try again.",
        ) from error


def stdin_text() -> str:
    return decoded(sys.stdin.buffer.read(), "standard input")
