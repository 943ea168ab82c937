"""The real Claude Code in a terminal, with the status line that `cully setup` installed."""

import json
import os
import re
from pathlib import Path

import pytest

from harness.machines import Machine
from tests.support.real_agents import ClaudeCode, connect, cully
from tests.support.scripted_model import Say, ScriptedModel
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow

# Claude Code's own figure, through a status line of the user's.
OWN_COMMAND = "grep -o 'used_percentage.:[0-9a-z]*' | sed 's/.*:/My own line: /; s/$/% used/'"
OWN_LINE = {"statusLine": {"type": "command", "command": OWN_COMMAND, "refreshInterval": 1}}


def test_the_status_line_agrees_with_claude_code_and_its_advice_appears_and_clears(tmp_path, ana, project):
    machine = Machine(tmp_path)
    clone = machine.repository("shop", project)
    (clone / "Makefile").write_text("test:\n\t@test -f refunds.py\n")
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude/settings.json").write_text(json.dumps(OWN_LINE))
    machine.login(ana)
    agent = connect(ClaudeCode, machine, clone)
    machine.cully("config", "stop_prompt", "off")
    steps = [
        *[ClaudeCode.shell("make test") for _ in range(3)],
        Say("The tests still fail.", input_tokens=150_000),
        ClaudeCode.write(clone / "refunds.py", "RETRY = True\n"),
        ClaudeCode.shell("make test"),
        Say("They pass now.", input_tokens=320_000),
        cully("cully_log", project=project, summary="Refunds are retried"),
        Say("Saved.", input_tokens=40_000),
    ]
    with ScriptedModel(*steps) as model:
        command = [agent.program, *agent.prepare_screen(model, clone), "--allowedTools", "Bash(make test)"]
        with Terminal(command, environment=agent.environment(model), folder=clone, columns=100, rows=24) as terminal:
            terminal.wait_for("Cully · context unavailable")
            terminal.submit("Run the tests")
            terminal.wait_for("Cully · context 38% used · checks failed · unsaved work · Stop repeating `make test`")
            assert "My own line: 38% used" in terminal.screen()
            if folder := os.environ.get("PICTURES"):
                Path(folder, "status-line.svg").write_text(terminal.svg("Claude Code"))

            terminal.submit("Mend the cause")
            terminal.wait_for("context 80% used · checks passed · 1 file unsaved · Save a handoff, then /compact")
            assert "My own line: 80% used" in terminal.screen()
            terminal.resize(56, 24)
            terminal.wait_for(re.escape("  context 80% used · Save a handoff, then /compact") + "$")

            terminal.submit("Save a handoff")
            terminal.wait_for(r"context 10% used · checks passed · saved\s*$")
    model.assert_followed()
