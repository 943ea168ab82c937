"""`cully status`."""

from typing import TYPE_CHECKING

import typer

from cully.cli import output
from cully.cli.inputs import Json
from cully.shared.text import one_line

if TYPE_CHECKING:
    from cully.cli.health.finding import Finding

_MARKS = {"ok": ("ok", "green"), "off": ("-", None), "warning": ("warn", "yellow"), "broken": ("FAIL", "red")}
_MARK_WIDTH = 6


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(as_json: Json = False) -> None:
    """Check the server, the sign-in, this project and each agent.

    Sends queued notes, too. Exits 1 when something is broken.
    """
    from cully.cli.health.report import examine

    findings = examine()
    well = all(finding.state != "broken" for finding in findings)
    if as_json:
        output.as_json({"ok": well} | {finding.key: finding.as_json() for finding in findings})
    else:
        _show(findings)
    if not well:
        raise typer.Exit(1)


def _show(findings: "list[Finding]") -> None:
    width = max(len(finding.title) for finding in findings) + 2
    indent = " " * (_MARK_WIDTH + width)
    for finding in findings:
        mark, color = _MARKS[finding.state]
        output.say(finding.title.ljust(width) + one_line(finding.detail), label=mark.ljust(_MARK_WIDTH), color=color)
        for line in filter(None, [*finding.more, finding.fix]):
            output.say(indent + one_line(line))
