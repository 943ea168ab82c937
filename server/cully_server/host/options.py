"""What the server's commands share: their options, and the settings that follow from them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cully.local.installation import has_server
from cully.shared.errors import CullyError

if TYPE_CHECKING:
    from cully_server.base.settings import Settings

DataDir = Annotated[
    Path | None, typer.Option(help="The embedded database's folder.", show_default="`server` in Cully's home")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def server_settings(**flags: object) -> "Settings":
    if not has_server():
        raise CullyError(
            "This is Cully's client alone; the server's libraries are not installed.",
            'In a clone of Cully, run `make serve`, which finds a suitable Python, or `pip install ".[server]"`.',
        )
    from cully_server.base.settings import load_settings

    return load_settings(**flags)
