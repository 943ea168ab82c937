"""An option for each of a note's declared texts."""

import inspect
from collections.abc import Callable
from typing import Annotated

import typer

from cully.shared.note_fields import TEXTS, NoteField


def with_text_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads options from a signature. These follow `summary` there, and arrive in the command's `**texts`."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    added = [_option(text) for text in TEXTS if text.name not in signature.parameters]
    place = own.index(signature.parameters["summary"]) + 1
    command.__signature__ = signature.replace(parameters=[*own[:place], *added, *own[place:]])  # type: ignore[attr-defined]
    return command


def _option(text: NoteField) -> inspect.Parameter:
    option = typer.Option(text.option, *text.other_options, help=text.option_help or text.description)
    return inspect.Parameter(
        text.name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=Annotated[str | None, option]
    )
