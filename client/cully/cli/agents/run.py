"""`cully run`."""

import os
import shutil
import signal
import subprocess
import sys
from enum import StrEnum
from typing import Annotated, NoReturn

import typer

from cully.cli import output
from cully.shared.errors import CullyError


class Agent(StrEnum):
    CODEX = "codex"
    CLAUDE = "claude"


def register(app: typer.Typer) -> None:
    # Whatever follows the agent's name is the agent's, `--help` and `--` included.
    app.command(context_settings={"allow_interspersed_args": False})(run)


def run(
    agent: Annotated[Agent, typer.Argument(metavar="AGENT", help="`codex` or `claude`.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="Passed on to the agent.", show_default=False)] = None,
) -> None:
    """Run Codex or Claude Code above the advisor's panel.

    F9 expands the panel. It needs tmux, and without it the agent runs plainly.
    """
    from cully.advisor.run.identity import codex_arguments
    from cully.advisor.run.tmux import NoPanel, run_above_panel

    program, words = shutil.which(agent.value), arguments or []
    if program is None:
        raise CullyError(f"`{agent.value}` is not on PATH.", "Install it, or add its folder to PATH.")
    if os.isatty(0) and os.isatty(1) and os.isatty(2):
        try:
            _end_as(
                run_above_panel(agent.value, [program, *(codex_arguments(words) if agent is Agent.CODEX else words)])
            )
        except NoPanel as reason:
            output.remark(" ".join(filter(None, [reason.message, reason.hint, f"Running {agent.value} plainly."])))
    if sys.platform == "win32":
        _end_as(subprocess.call([program, *words]))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [program, *words])


def _end_as(code: int) -> NoReturn:
    """Not by `SystemExit`, where 130 would be reported as an interruption of Cully's."""
    if code < 0:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    os._exit(code)
