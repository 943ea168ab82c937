"""`cully run`."""

import os
import shutil
import signal
import subprocess
import sys
from typing import Annotated, NoReturn

import typer

from cully.cli import output
from cully.session.agents import installed_agents
from cully.shared.errors import CullyError

_RUNNABLE = {agent.run_as: agent for agent in installed_agents() if agent.run_as}
_CHOICES = " or ".join(f"`{program}`" for program in _RUNNABLE)


def register(app: typer.Typer) -> None:
    # Whatever follows the agent's name is the agent's, `--help` and `--` included.
    app.command(context_settings={"allow_interspersed_args": False})(run)


def run(
    name: Annotated[str, typer.Argument(metavar="AGENT", help=f"{_CHOICES}.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="ARGS", help="Passed on to the agent.")] = None,
) -> None:
    """Run a coding agent with a panel of advice below it.

    F9 or a click expands the panel. It needs the hooks of `cully setup`, the `panel` extra, tmux 3.2 or later and a
    terminal of ten rows. Without the last three, the agent runs plainly.

    Each run has a tmux of its own, which ignores your tmux settings and also works inside your tmux. Every key but F9
    goes to the agent, Ctrl-Z suspends it, and its exit code is the command's. Closing the terminal ends it. Inline
    images do not show, and Shift-Enter needs a terminal that sends extended keys, but Ctrl-J gives a new line
    everywhere.

    The panel shows only the session that this terminal's agent names, so two agents in one repository each see their
    own. Otherwise it says `session not identified`, and why. That is always so for a session whose hooks run on
    another machine.
    """
    from cully.advisor.run.tmux import NoPanel, run_above_panel

    agent = _RUNNABLE.get(name)
    if agent is None:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(map(repr, _RUNNABLE))}.", param_hint="'AGENT'")
    program, words = shutil.which(name), arguments or []
    if program is None:
        raise CullyError(f"`{name}` is not on PATH.", "Install it, or add its folder to PATH.")
    if os.isatty(0) and os.isatty(1) and os.isatty(2):
        try:
            _end_as(run_above_panel(agent.name, [program, *agent.run_arguments(words)]))
        except NoPanel as reason:
            output.remark(" ".join(filter(None, [reason.message, reason.hint, f"Running {name} plainly."])))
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
