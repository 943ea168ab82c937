"""What the tests of the real agents have them save, and how they read it back."""

import pytest

from tests.support.real_agents import ClaudeCode, Codex, cully

NEXT_STEP = "Cap the refund retries at three"
both_clients = pytest.mark.parametrize("client", [ClaudeCode, Codex], ids=lambda client: client.name)


def handoff(project):
    return cully("cully_log", project=project, summary="Refunds are retried", next_step=NEXT_STEP)


def only_note(member, project):
    (listed,) = member.call("GET", "/notes", params={"project": project})["notes"]
    return member.get(listed)
