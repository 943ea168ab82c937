"""A real agent is cut off, and the other one continues from its request."""

import pytest

from tests.support.real_agents import ClaudeCode, Codex, connect
from tests.support.scripted_model import Call, Refuse, Say

pytestmark = pytest.mark.slow

REQUEST = "Retry failed refunds. Do not change the default timeout."
WORDS = "I will begin with the retry loop."


def test_codex_continues_from_the_request_at_which_claude_code_met_a_rate_limit(desk, ana):
    place = desk(ana, ClaudeCode)
    place.agent.variables["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    codex = connect(Codex, place.machine, place.clone)
    place.machine.git(place.clone, "switch", "--create", "retry-refunds")
    place.agent.run(place.clone, REQUEST, Say(WORDS))
    place.agent.run(
        place.clone,
        "Go ahead",
        *(Call("TaskCreate", {"subject": step, "description": step}) for step in ("Write the loop", "Add the jitter")),
        ClaudeCode.write(place.clone / "refunds.py", "RETRY = True\n"),
        Call("TaskUpdate", {"taskId": "1", "status": "completed"}),
        Refuse(429),
        options=["--continue"],
        exit_code=1,
    )

    (request,) = codex.run(place.clone, "Carry on", Say("On it.")).requests

    assert (
        f"stopped by a rate limit\n> request: {REQUEST}\n> last words: {WORDS}\n> to do: Add the jitter\n"
        "> branch: retry-refunds\n> edited: refunds.py"
    ) in request.text


def test_claude_code_continues_from_the_request_at_which_codex_met_a_rate_limit(desk, ana):
    place = desk(ana, Codex)
    claude = connect(ClaudeCode, place.machine, place.clone)
    place.agent.run(place.clone, REQUEST, Say(WORDS))
    place.agent.run(
        place.clone,
        "Go ahead",
        Call("update_plan", {"plan": [{"step": "Add the jitter", "status": "in_progress"}]}),
        Codex.write("refunds.py", "RETRY = True\n"),
        Refuse(429),
        options=["-c", "tools.update_plan.enabled=true", "resume", "--last"],
        exit_code=1,
    )

    (request,) = claude.run(place.clone, "Carry on", Say("On it.")).requests

    assert (
        f"stopped by a rate limit\n> request: {REQUEST}\n> last words: {WORDS}\n> to do: Add the jitter (begun)\n"
    ) in request.text
