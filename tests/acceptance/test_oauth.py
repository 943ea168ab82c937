"""Real MCP clients sign in through a real OIDC provider, and then call a tool."""

import asyncio
import json
import os
import pty
import re
import subprocess
from urllib.parse import urljoin

import httpx2
import pytest

from harness.browsing import Browser
from harness.machines import Machine
from harness.servers import Agent, unique
from tests.support.provider import running_provider
from tests.support.real_agents import ClaudeCode, Codex, cully
from tests.support.scripted_model import Say, ScriptedModel

pytestmark = pytest.mark.slow

SUMMARY = "Refunds are retried three times"


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with running_provider(tmp_path_factory.mktemp("provider")) as running:
        yield running


@pytest.fixture(scope="module")
def company(new_module_server, provider):
    return new_module_server(**provider.settings).start()


@pytest.fixture
def person(company, provider):
    return Person(company, provider)


class Person:
    """An employee who has never used Cully."""

    def __init__(self, company, provider):
        self.name, self._company, self._provider = unique("person-"), company, provider

    def allow(self, address):
        browser = Browser(self._company.url, also=[self._provider.url])
        self._provider.sign_in(browser, browser.get(address), self.name)
        assert "A program on this computer" in browser.page.words
        browser.submit("Allow")
        callback = browser.page.refresh
        assert httpx2.URL(callback).host in ("127.0.0.1", "localhost")
        httpx2.get(callback, trust_env=False, timeout=60)

    def summaries(self, project):
        notes = self._company.admin.call("GET", "/notes", params={"project": project})["notes"]
        return [note["summary"] for note in map(self._company.admin.get, notes) if note["author"] == self.name]

    def expire_access_token(self):
        assert self._company.sql(
            """UPDATE tokens SET lapses_at = now() FROM members m
               WHERE m.id = member_id AND name = $1 AND origin = 'oauth' RETURNING true""",
            self.name,
        )


def add_server(client, home, url):
    if client is ClaudeCode:
        (home / ".claude.json").write_text(json.dumps({"mcpServers": {"cully": {"type": "http", "url": url}}}))
        return ["--allowedTools", "mcp__cully"]
    (home / ".codex").mkdir()
    settings = f'mcp_oauth_credentials_store = "file"\n[mcp_servers.cully]\nurl = "{url}"\n'
    (home / ".codex" / "config.toml").write_text(settings)
    return []


def printed_address(lines):
    said = ""
    for line in lines:
        if found := re.search(r"http://\S+/authorize\?\S+", line):
            return found[0]
        said += line
    raise AssertionError(f"it printed no address: {said}")


def log_in(client, home, person):
    """`mcp login` in a terminal with no screen: the person opens the address that it prints."""
    agent, (keyboard, terminal) = client(home, BROWSER="true"), pty.openpty()
    streams = {"stdin": terminal, "stderr": subprocess.STDOUT}
    try:
        with ScriptedModel() as model, agent._process(model, home, ["mcp", "login", "cully"], **streams) as process:
            person.allow(printed_address(process.stdout))
            said, _ = process.communicate()
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert process.returncode == 0, said


@pytest.mark.parametrize("client", [ClaudeCode, Codex], ids=lambda client: client.name)
def test_an_agent_signs_in_calls_a_tool_and_refreshes(client, company, person, project, tmp_path):
    machine = Machine(tmp_path)
    clone = machine.repository("shop", project)
    options = add_server(client, machine.home, f"{company.url}/mcp")
    log_in(client, machine.home, person)

    agent = client(machine.home)
    run = agent.run(clone, "Save", cully("cully_log", project=project, summary=SUMMARY), Say("Saved."), options=options)
    assert project in run.requests[-1].tool_result
    assert person.summaries(project) == [SUMMARY]

    person.expire_access_token()
    run = agent.run(clone, "Recall", cully("cully_context", project=project), Say("Found."), options=options)
    assert SUMMARY in run.requests[-1].tool_result


async def test_the_sdks_client_signs_in_calls_a_tool_and_refreshes(company, person, project):
    from mcp import Client
    from mcp.client.oauth import BrowserAuth
    from mcp.client.streamable_http import streamable_http_client

    def visit(address):
        person.allow(urljoin(address, httpx2.get(address, trust_env=False).headers["location"]))

    visits = []

    async def open_url(address):
        visits.append(asyncio.create_task(asyncio.to_thread(visit, address)))

    auth = BrowserAuth("SDK client", open_url=open_url)
    async with (
        asyncio.timeout(120),
        httpx2.AsyncClient(auth=auth, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{company.url}/mcp", http_client=http)) as client,
    ):
        await Agent(client).log(project=project, summary=SUMMARY)
        await asyncio.to_thread(person.expire_access_token)
        assert SUMMARY in await Agent(client).context(project=project)

    assert len(await asyncio.gather(*visits)) == 1
    assert person.summaries(project) == [SUMMARY]
