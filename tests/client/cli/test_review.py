import os
import termios

import pytest

from cully.cli.cards.review_draft import as_text, parse
from cully.shared.errors import CullyError
from tests.support.terminal import Terminal

RULE = "Always squash commits before merging"
CARD = {
    "task": "Fix a total\nAdd a fee",
    "type": "rule",
    "paths": ["src/*.{ts,tsx}", "[a]/**"],
    "summary": "Größe\nin two lines",
    "approach": "# Why\n---",
}


@pytest.fixture
def member(server, sign_in, project):
    """Bound to the project, so that no global candidate of another test is in the queue."""
    person = server.add_member()
    person.save(project, "A first note")
    token = person.call("POST", "/tokens", json={"kind": "person", "projects": [project]})["token"]
    bound = type(person)(server, person.name, token)
    sign_in(server, bound)
    bound.helper = person.with_agent_token()
    return bound


def test_without_a_terminal_it_lists_and_flags_decide(cully, member, project):
    assert cully("review", "-p", project).err == f"Nothing waits for review in {project}.\n"
    card = member.save(project, RULE, type="rule")
    rival = member.helper.save(project, "Never squash commits before merging", type="rule")["id"]
    listed = cully("review", "-p", project, stdin="a")
    assert listed.out == f"{rival}\trule\t1\t{member.name}\tmay contradict {card['id']}\tNever{RULE[6:]}\n"
    assert "1 in other projects: `cully review --all-projects`" in cully("review").err
    assert cully("review", "--all-projects", "--json").json["entries"][0]["beside"]["id"] == card["id"]
    assert "has changed since" in cully("review", rival, "--approve", "--revision", 9).failure
    assert cully("review", rival, "--replace").out == f"Approved {rival} in place of {card['id']}.\n"
    assert cully("review", rival, "--undo").code == 0
    note = cully("review", rival, "--approve", "--summary", "Rebase", "--path", "src/**", "--json").json["note"]
    assert (note["summary"], note["paths"], note["approved_by"]) == ("Rebase", ["src/**"], member.name)
    assert member.get(card)["status"] == "active"


@pytest.mark.parametrize("words", [["n_1"], ["--approve"], ["n_1", "--approve", "--reject"], ["--summary", "x"]])
def test_a_verdict_needs_one_note_and_one_flag(cully, words):
    result = cully("review", *words)
    assert (result.code, "Give a note's id and one of --approve" in result.err) == (2, True)


@pytest.mark.parametrize("saved", [str, lambda text: text.replace("\n", "\r\n"), lambda text: f"\n{text}\n\n"])
def test_a_draft_reads_back_as_it_was_written(saved):
    assert parse(saved(as_text(CARD))) == CARD


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("--- details ---", "", "is missing"), ("type: rule", "tpye: rule", "Line 4"), (CARD["summary"], "", "empty")],
)
def test_a_broken_draft_names_the_cause(old, new, cause):
    with pytest.raises(CullyError, match=cause):
        parse(as_text(CARD).replace(f"\n{old}\n", f"\n{new}\n"))


def reads_keys(terminal):
    """A key that comes any earlier is dropped."""
    tty = os.open(terminal.tmux("display-message", "-p", "#{pane_tty}").strip(), os.O_RDONLY | os.O_NOCTTY)
    try:
        return not termios.tcgetattr(tty)[3] & termios.ICANON
    finally:
        os.close(tty)


@pytest.mark.slow
def test_single_keys_decide_edit_and_undo(program, member, project, tmp_path):
    card = member.save(project, RULE, type="rule")
    rival = member.helper.save(project, "Never squash commits before merging", type="rule", source="a [bold]review")
    money = member.helper.save(project, "Money is kept in integer cents", type="pattern")
    editor = tmp_path / "my editor"
    editor.write_text('#!/bin/sh\nsed s/integer/whole/ "$1" > "$1.new" && mv "$1.new" "$1"\n')
    editor.chmod(0o755)
    environment = {name: os.environ[name] for name in ("PATH", "CULLY_HOME")}
    environment |= {"EDITOR": f"'{editor}'", "LANG": "C.UTF-8", "TMPDIR": str(tmp_path)}
    with Terminal([program, "review", "-p", project], environment=environment, folder=tmp_path, rows=150) as terminal:

        def press(key):
            terminal.until(lambda: reads_keys(terminal), "It never asked")
            asked = terminal.screen().count("quit")
            terminal.press(key)
            terminal.until(lambda: terminal.screen().count("quit") > asked, f"{key} did nothing")

        terminal.wait_for(r"Never squash .* Always squash[\s\S]*quit")
        assert "Source: a [bold]review" in terminal.screen()
        assert "\x1b[32mNever" in terminal.screen(colours=True)
        press("f")
        assert member.get(card)["sightings"] == 2
        press("u")
        press("s")
        press("u")
        press("r")
        assert member.get(card)["superseded_by"] == rival["id"]
        press("x")
        assert member.get(money)["status"] == "retired"
        press("u")
        press("e")
        assert member.get(money)["status"] == "candidate"
        press("a")
        terminal.until(lambda: reads_keys(terminal), "It never asked")
        terminal.press("q")
        assert terminal.exit_code() == 0
        assert "Nothing waits for review" in terminal.screen(history=True)
    assert member.get(money).items() >= {"summary": "Money is kept in whole cents", "status": "active"}.items()
    assert list(tmp_path.glob("cully-*")) == []
