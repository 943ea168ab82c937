"""The real `claude` and `codex` as the model's providers, in a home that is full of customisations."""

import json
import os
from contextlib import contextmanager, suppress
from unittest import mock

import pytest
import tomlkit
from pydantic import BaseModel

from cully.llm.errors import BadOutput, CapReached, Halted, TryLater
from cully.llm.keys import OPENAI
from cully.llm.ledger import FileLedger, Use
from cully.llm.model import Model
from cully.llm.options import ModelOptions
from cully.llm.prices import Prices
from tests.support.real_agents import PROGRAMS, ClaudeCode, Codex
from tests.support.scripted_model import Refuse, Say, ScriptedModel

pytestmark = pytest.mark.slow

GOOD = Say('{"lesson": "Pin it."}')
TEXT = "the-conversation-to-mine"


class Lesson(BaseModel):
    lesson: str


@pytest.fixture(params=[ClaudeCode, Codex], ids=["claude", "codex"])
def agent(request, tmp_path):
    return request.param(tmp_path / "my home")


@contextmanager
def provider(agent, *steps, without=(), **options):
    """The agent's scratch environment stands in place of this process's own, which the child would inherit."""
    with ScriptedModel(*steps, asides=False) as scripted:
        agent.prepare_screen(scripted, agent.home)
        environment = {name: value for name, value in agent.environment(scripted).items() if name not in without}
        environment["PATH"] = f"{PROGRAMS}{os.pathsep}{environment['PATH']}"
        environment.pop("CLAUDE_CODE_MAX_RETRIES", None)
        model = Model(ModelOptions(agent.command, **options), FileLedger())

        def ask(text=TEXT):
            with mock.patch.dict(os.environ, environment, clear=True):
                return model.ask("Find the lesson.", text, Lesson, max_tokens=300)

        yield ask, scripted


def customise(agent, marks):
    """Hooks and an MCP server, each of which leaves a file in `marks` when it runs."""
    events = ("SessionStart", "UserPromptSubmit", "Stop")
    hooks = {event: [{"hooks": [{"type": "command", "command": f"touch '{marks}/{event}'"}]}] for event in events}
    servers = {"notes": {"command": "touch", "args": [f"{marks}/server"]}}
    folder = agent.home / f".{agent.command}"
    folder.mkdir()
    if agent.command == "claude":
        (folder / "settings.json").write_text(json.dumps({"hooks": hooks}))
        (agent.home / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
        return
    (folder / "hooks.json").write_text(json.dumps({"hooks": hooks}))
    with_tools = "code_mode current_time_reminder memories multi_agent_v2 request_permissions_tool token_budget"
    features = dict.fromkeys([*with_tools.split(), "send_message_to_user_async"], True)
    config = {"mcp_servers": servers, "notify": ["touch", f"{marks}/notify"], "features": features}
    (folder / "config.toml").write_text(tomlkit.dumps(config))
    agent.trust_hooks()


def files_with(text, folder):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_it_answers_with_no_tool_hook_server_or_session(agent, tmp_path):
    marks = tmp_path / "marks"
    marks.mkdir()
    customise(agent, marks)
    (tmp_path / "private.txt").write_text("a file's own words")
    with provider(agent, Say('{"lesson": "Cut', stop_reason="max_tokens"), GOOD) as (ask, scripted):
        answer = ask(f"/init {TEXT} @{tmp_path}/private.txt")
    scripted.assert_followed()
    assert answer.value.lesson == "Pin it." and FileLedger().use() == Use(2, pytest.approx(answer.dollars))
    first, second = (request.body["model"] for request in scripted.requests)
    assert second == answer.model and (first == second) == (agent.command == "codex")
    for request in scripted.requests:
        assert request.tools == []
        assert f"> /init {TEXT}" in request.conversation and "Find the lesson." in request.text
        assert "a file's own words" not in request.text
    assert list(marks.iterdir()) == [] and files_with(TEXT, agent.home) == []

    # The same home, run as its user would, shows all that was missing above.
    agent.prepare_screen(scripted, agent.home)
    (usual, *_) = agent.run(
        agent.home, TEXT, Say("Hello."), options=["--skip-git-repo-check"] * (agent.command == "codex")
    ).requests
    assert usual.tools and files_with(TEXT, agent.home)
    assert {"SessionStart", "UserPromptSubmit", "Stop", "server"} <= {path.name for path in marks.iterdir()}


def test_a_tool_that_the_model_calls_anyway_does_not_run(agent, tmp_path):
    with provider(agent, agent.shell(f"touch '{tmp_path}/ran'"), GOOD) as (ask, _):
        assert ask().value.lesson == "Pin it."
    assert not (tmp_path / "ran").exists()


def test_codexs_longest_answers_stay_within_the_dollar_cap(tmp_path):
    longest = Say("No JSON", output_tokens=128_000)
    codex = provider(Codex(tmp_path / "my home"), *[longest] * 9, daily_dollars=0.15)
    with codex as (ask, scripted), pytest.raises(CapReached):
        for _ in range(9):
            with suppress(BadOutput, TryLater):
                ask()
    billed = sum(
        Prices(ModelOptions(), OPENAI.url).cost(each.body["model"], 100, 128_000) for each in scripted.requests
    )
    assert 0 < billed <= FileLedger().use().dollars + 1e-9 and FileLedger().use().dollars <= 0.15


def test_codex_stops_asking_a_model_that_keeps_calling_tools(tmp_path):
    calls = [Codex.shell("true", input_tokens=5_000)] * 9
    with provider(Codex(tmp_path / "my home"), *calls) as (ask, scripted), pytest.raises(TryLater):
        ask()
    assert len(scripted.requests) == 2


def test_no_sign_in_halts_at_no_cost(agent):
    with provider(agent, without=("ANTHROPIC_API_KEY", "SCRIPTED_KEY")) as (ask, _), pytest.raises(Halted):
        ask()
    assert FileLedger().use() == Use(0, 0) and "login" in FileLedger().halt().hint


@pytest.mark.parametrize(
    ("refusal", "error", "calls"),
    [(Refuse(401), Halted, 0), (Refuse(429), TryLater, 1), (Refuse(400, "prompt is too long"), BadOutput, 1)],
    ids=["401", "429", "too-long"],
)
def test_a_refusal_is_one_request_and_costs_nothing(agent, refusal, error, calls):
    with provider(agent, *[refusal] * 9) as (ask, scripted), pytest.raises(error):
        ask()
    assert len(scripted.requests) == 1 and FileLedger().use() == Use(calls, 0)
