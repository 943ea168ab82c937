import re
import shlex

import pytest
import typer

from cully.cli.help.examples import EXAMPLES
from cully.cli.help.jobs import JOBS
from cully.cli.help.layout import lay_out, summary
from cully.cli.main import build_app

ROOT = typer.main.get_command(build_app())


def children(command):
    return {word: child for word, child in getattr(command, "commands", {}).items() if not child.hidden}


def walk(command, name):
    yield name, command
    for word, child in children(command).items():
        yield from walk(child, f"{name} {word}")


COMMANDS = dict(walk(ROOT, "cully"))


@pytest.fixture
def help_of(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")

    def show(name, root=ROOT):
        assert root.main([*name.split()[1:], "--help"], prog_name="cully", standalone_mode=False) == 0
        return capsys.readouterr().out.splitlines()

    return show


def parsed(example):
    """The command that the real parser reaches with this line. Nothing is run."""
    name, *words = shlex.split(example, comments=True)
    command, context = ROOT, None
    while True:
        context = command.make_context(name.split()[-1], list(words), parent=context)
        if not (children(command) and words):
            return name
        word, command, words = command.resolve_command(context, words)
        name += f" {word}"


def test_every_command_stands_under_one_heading():
    listed = {name: sorted(" ".join(jobs.values()).split()) for name, jobs in JOBS.items()}
    assert listed == {name: sorted(children(group)) for name, group in COMMANDS.items() if children(group)}


def test_every_command_ends_its_help_with_examples_that_the_parser_takes(help_of):
    assert set(EXAMPLES) == set(COMMANDS)
    for name, examples in EXAMPLES.items():
        assert examples, name
        lines = help_of(name)
        for example in examples:
            assert f"{parsed(example)} ".startswith(f"{name} "), example
            assert f"  {example}" in lines


def test_help_fits_80_columns_with_each_description_whole_on_one_line(help_of):
    for name, command in COMMANDS.items():
        lines = help_of(name)
        assert [line for line in lines if len(line) > 80] == []
        rows = [line.split(maxsplit=1) for line in lines]
        for word, child in children(command).items():
            assert [word, summary(child)] in rows, f"shorten the first line of `{name} {word}`"


def test_help_breaks_no_option_or_command_and_shows_no_python_type(help_of):
    for name in COMMANDS:
        lines = help_of(name)
        assert [line for line in lines if re.search(r"\w-$|<\w.*>|x>=", line) or line.count("`") % 2] == []


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("cully get", "ID"),
        ("cully login", "[URL]"),
        ("cully share", "[ID]..."),
        ("cully why", "PATH[:LINE]"),
        ("cully admin project restrict", "PROJECT MEMBER..."),
    ],
)
def test_the_usage_line_shows_what_to_type(help_of, name, arguments):
    assert help_of(name)[0] == f"Usage: {name} [OPTIONS] {arguments}"


def test_an_option_names_its_value_and_says_its_default_or_that_it_is_required(help_of):
    text = " ".join(" ".join(help_of("cully gateway") + help_of("cully serve")).split())
    assert "localhost:11434. Required. --port PORT The port to listen on; 0 picks a free one. Default: 8766." in text
    assert "-p, --project PROJECT A git remote" in text
    assert "--at-login / --no-at-login Run in the background" in text


def test_a_narrow_terminal_loses_no_word(help_of, monkeypatch):
    wide = {name: " ".join(help_of(name)).split() for name in COMMANDS}
    monkeypatch.setenv("COLUMNS", "40")
    assert {name: " ".join(help_of(name)).split() for name in COMMANDS} == wide


def test_the_daily_commands_come_first(help_of):
    lines = help_of("cully")
    headings = [line for line in lines if line.endswith(":")]
    assert headings[:2] == ["Options:", "Daily work:"]
    assert lines[lines.index("Daily work:") + 1].split()[0] == "threads"


def test_a_command_that_another_package_adds_is_listed_whole(help_of):
    app = build_app()
    description = "Do a thing that takes many words to tell, " * 3 + "and stop."
    app.command("extra", help=description)(lambda: None)
    lay_out(app)
    text = " ".join(" ".join(help_of("cully", typer.main.get_command(app))).split())
    assert f"Other commands: extra {description}" in text
