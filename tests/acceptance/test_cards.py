"""Cards reach the real Claude Code's and Codex's model when they apply, and once. Only the model is scripted."""

import pytest

from tests.support.handoffs import both_clients
from tests.support.real_agents import ClaudeCode, Codex
from tests.support.scripted_model import COMPACTED, Call, Say

pytestmark = pytest.mark.slow

MIGRATIONS = "Database migrations must be reversible, and never drop a column in the release that stops using it"
COMPONENTS = "Components are functions with named exports"
ON_SUBJECT = "Write a database migration that drops the legacy column from orders"
CONTINUE = {ClaudeCode: ["--continue"], Codex: ["resume", "--last"]}


@both_clients
def test_a_card_comes_for_its_subject_or_its_file_and_once_until_a_compaction(client, desk, server, ana, ben, project):
    ana.save(project, MIGRATIONS, type="rule")
    ana.save(project, COMPONENTS, type="style", paths=["web/**/*.tsx"])
    server.wait_indexed()
    place = desk(ben, client)
    cart = place.clone / "web/Cart.tsx"
    cart.parent.mkdir()
    cart.write_text("export function Cart() {}\n")

    def read(**usage):
        if client is Codex:
            return Codex.shell("cat web/Cart.tsx", **usage)
        return Call("Read", {"file_path": str(cart)}, **usage)

    def counts(prompt, *steps, options=CONTINUE[client]):
        """How often each card is in each request. A request holds the whole conversation."""
        run = place.agent.run(place.clone, prompt, *steps, Say("Done."), options=options)
        return [(request.text.count(MIGRATIONS), request.text.count(COMPONENTS)) for request in run.requests]

    assert counts("Why is the newsletter landing in spam folders?", options=()) == [(0, 0)]
    assert counts("ok, go ahead") == [(0, 0)]
    assert counts(ON_SUBJECT, read()) == [(1, 0), (1, 1)]
    again = counts(ON_SUBJECT, read(), client.shell("ls", input_tokens=client.FULL_CONTEXT), COMPACTED, read())
    assert again[:2] == [(1, 1), (1, 1)]
    assert again[-1][1] == again[-2][1] + 1
