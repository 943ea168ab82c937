"""Lays out `--help`. The groups and the examples are loaded only when help is shown."""

from collections.abc import Iterable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from cully.cli.help.parameters import is_argument, meaning, spelling
from cully.cli.help.wrapping import columns, paragraphs

# Contexts and formatters are `Any`, since Typer keeps their classes private.


def lay_out(app: typer.Typer) -> None:
    """Give this help to every command under `app`, whoever registered it."""
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            lay_out(group.typer_instance)


def by_job(group: Any, name: str) -> dict[str, dict[str, Any]]:
    """A group's visible commands under their headings. One that has no heading is still listed, at the end."""
    from cully.cli.help.jobs import JOBS

    left = {word: command for word, command in group.commands.items() if not command.hidden}
    jobs = JOBS.get(name, {})
    listed = {job: {word: left.pop(word) for word in words.split() if word in left} for job, words in jobs.items()}
    return {job: commands for job, commands in {**listed, "Other commands": left}.items() if commands}


def summary(command: Any) -> str:
    """The whole first paragraph of a command's help, where Typer would cut it to the line."""
    return " ".join((command.help or "").partition("\n\n")[0].split())


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(spelling(parameter) for parameter in self.params if is_argument(parameter))]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_command(self, ctx, formatter)
        _write_examples(_name(ctx), formatter)


class _Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_command(self, ctx, formatter)
        jobs = by_job(self, _name(ctx))
        widest = max((len(word) for commands in jobs.values() for word in commands), default=0)
        for job, commands in jobs.items():
            _write_rows(job, [(word.ljust(widest), summary(command)) for word, command in commands.items()], formatter)
        _write_examples(_name(ctx), formatter)
        formatter.write_paragraph()
        _write(
            paragraphs(f"Run `{_name(ctx)} COMMAND --help` for its options and examples.", formatter.width), formatter
        )


def _name(ctx: Any) -> str:
    return f"{_name(ctx.parent)} {ctx.info_name}" if ctx.parent else "cully"


def _write_command(command: Any, ctx: Any, formatter: Any) -> None:
    command.format_usage(ctx, formatter)
    formatter.write_paragraph()
    with formatter.indentation():
        _write(paragraphs(command.help or "", formatter.width - formatter.current_indent), formatter)
    shown = [parameter for parameter in command.get_params(ctx) if not parameter.hidden]
    for heading, arguments in (("Arguments", True), ("Options", False)):
        if rows := [(spelling(each), meaning(each)) for each in shown if is_argument(each) == arguments]:
            _write_rows(heading, rows, formatter)


def _write_rows(heading: str, rows: list[tuple[str, str]], formatter: Any) -> None:
    with formatter.section(heading):
        _write(columns(rows, formatter.width - formatter.current_indent), formatter)


def _write_examples(name: str, formatter: Any) -> None:
    from cully.cli.help.examples import EXAMPLES

    if examples := EXAMPLES.get(name):
        with formatter.section("Examples" if len(examples) > 1 else "Example"):
            # Never wrapped, so that each can be pasted.
            _write(examples, formatter)


def _write(lines: Iterable[str], formatter: Any) -> None:
    for line in lines:
        formatter.write(f"{' ' * formatter.current_indent}{line}".rstrip() + "\n")
