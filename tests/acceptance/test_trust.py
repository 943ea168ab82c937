"""How far a handoff can be trusted, with the real Claude Code and Codex. Only the model is scripted."""

import os
import queue
import shutil
import signal
import subprocess

import pytest

from tests.support.handoffs import only_note
from tests.support.programs import required
from tests.support.real_agents import ClaudeCode, Codex, connect, cully
from tests.support.scripted_model import Say, ScriptedModel

pytestmark = pytest.mark.slow

MAY_RUN_MAKE = ["--allowedTools", "Bash(make test)"]


@pytest.fixture
def failing(desk):
    """A desk whose `make test` fails and whose `make lint` passes."""
    required(shutil.which("make"), "make is not installed.")

    def make(member, client):
        place = desk(member, client)
        (place.clone / "Makefile").write_text("test:\n\t@echo 1 failed; exit 1\nlint:\n\t@true\n")
        place.machine.git(place.clone, "add", "Makefile")
        place.machine.git(place.clone, "commit", "--message=Add the checks")
        return place

    return make


def handoff(project, **results):
    checks = [{"command": f"make {target}", "result": result} for target, result in results.items()]
    summary, next_step = "Failed refunds are now retried", "Cap the retries at three"
    return cully("cully_log", project=project, summary=summary, next_step=next_step, checks=checks)


def test_a_failure_that_claude_code_logs_as_passed_is_contradicted_in_a_teammates_codex(failing, ana, ben, project):
    first, second = failing(ana, ClaudeCode), failing(ben, Codex)
    first.machine.git(first.clone, "switch", "--create", "retry-refunds")

    run = first.agent.run(
        first.clone,
        "Retry failed refunds",
        ClaudeCode.write(first.clone / "refunds.py", "RETRY = True\n"),
        ClaudeCode.shell("make test"),
        handoff(project, test="passed"),
        Say("Refunds now retry."),
        options=MAY_RUN_MAKE,
    )

    assert "1 failed" in run.requests[2].tool_result
    assert "Contradicted: " in run.requests[3].tool_result
    second.machine.git(second.clone, "fetch", first.clone, "retry-refunds:retry-refunds")
    second.machine.git(second.clone, "switch", "retry-refunds")
    (request,) = second.agent.run(second.clone, "Carry on", Say("On it.")).requests
    assert "checks contradicted" in request.conversation
    assert "passed (contradicted): make test" in second.machine.cully("get", only_note(ben, project)["id"]).stdout


def test_codexs_own_commands_are_labelled_by_their_exit_codes(failing, ana, project):
    place = failing(ana, Codex)
    steps = Codex.shell("make lint"), Codex.shell("make test"), handoff(project, lint="passed", test="passed")

    place.agent.run(place.clone, "Run the checks", *steps, Say("Done."))

    labels = {check["command"]: check["evidence"] for check in only_note(ana, project)["checks"]}
    assert labels == {"make lint": "observed", "make test": "contradicted"}


def test_a_claude_code_that_is_killed_in_mid_task_is_picked_up_by_codex(failing, ana, project):
    place = failing(ana, ClaudeCode)
    codex = connect(Codex, place.machine, place.clone)
    place.machine.git(place.clone, "switch", "--create", "retry-refunds")
    started = queue.Queue()

    def kill(_request):
        os.killpg(started.get().pid, signal.SIGKILL)
        return Say("Never heard.")

    steps = ClaudeCode.write(place.clone / "refunds.py", "RETRY = True\n"), ClaudeCode.shell("make test"), kill
    with ScriptedModel(*steps) as model:
        arguments = place.agent.arguments(model, "My own words", MAY_RUN_MAKE)
        with place.agent._process(model, place.clone, arguments, stdin=subprocess.DEVNULL) as process:
            started.put(process)
            process.communicate()
    assert process.returncode == -signal.SIGKILL

    first = codex.run(place.clone, "Carry on", handoff(project), Say("Handed off.")).requests[0].conversation

    facts = ("recorded automatically", "claude-code · ", "branch: retry-refunds", "refunds.py", "failed: make test")
    assert [fact for fact in facts if fact not in first] == []
    assert "> request: My own words" in first
    (later,) = codex.run(place.clone, "Carry on", Say("On it.")).requests
    assert "recorded automatically" not in later.conversation
