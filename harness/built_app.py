"""The `cully` command's tree, built once. Building it costs more than most commands do."""

from functools import cache

import typer

from cully.cli.main import build_app


@cache
def built_app():
    return typer.main.get_command(build_app())
