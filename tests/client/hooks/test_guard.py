"""The server as the guard of a direct connection, and a repository with several remotes."""

import hashlib
import json

import pytest

from cully.install.launcher import headers_command
from cully.local.credentials import current_sign_in
from cully.remote.enablement import Enablement
from cully.remote.queue import Queue
from cully.remote.queued_turns import TurnQueue
from harness.machines import log_through_the_bridge
from harness.servers import Member

DIARY = "github.com/ann/diary"


@pytest.fixture(autouse=True)
def in_the_machines_home(desk, monkeypatch):
    monkeypatch.setenv("CULLY_HOME", str(desk.machine.cully_home))


def agents(desk):
    """The agents' token, straight to the server."""
    return Member(desk.member.server, desk.member.name, current_sign_in().agent_token)


def saves(member, project):
    reply = member.http.post("/notes", json={"project": project, "summary": "Retries back off"})
    assert reply.is_success or "not enabled" in reply.text, reply.text
    return reply.is_success


def connect(desk, folder):
    """As an agent does with no hook running."""
    desk.machine.environment["CULLY_DISABLE"] = "1"
    helper = desk.machine.run("sh", "-c", headers_command("codex", desk.relay.url), cwd=folder)
    assert json.loads(helper.stdout) == agents(desk).headers


def derived(desk, origin, upstream):
    folder = desk.machine.repository("derived", origin)
    desk.machine.git(folder, "remote", "add", "upstream", f"https://{upstream}.git")
    return folder


def restrict(desk, project, *members):
    names = [member.name for member in members]
    desk.member.server.admin.call("POST", "/projects", json={"project": project, "members": names})


async def test_the_agents_token_saves_and_searches_only_where_cully_is_enabled(desk):
    async with agents(desk).agent() as agent:
        await agent.log(project=desk.project, summary="Retries back off")
        await agent.log(project=desk.project.rpartition("/")[2], summary="Under its short name")
        for name in (DIARY, "git@github.com:Ann/Diary.git", "diary"):
            for tool, words in {"cully_log": {"summary": "Dear diary"}, "cully_context": {"query": "dear"}}.items():
                assert "`cully enable " in await agent.refused(tool, project=name, **words)
        assert "not enabled" in await agent.refused("cully_list", project=DIARY)
    assert len(desk.notes()) == 2
    assert not desk.member.server.sql("SELECT FROM projects WHERE name IN ($1, 'diary')", DIARY)
    assert saves(desk.member.with_agent_token(), f"{desk.project}.by-hand".replace("acme", "ann"))


def test_the_token_follows_enable_and_disable_under_each_name_of_a_project(desk):
    mirror, short = desk.project.replace("acme", "mirror"), desk.project.rpartition("/")[2]
    assert saves(agents(desk), desk.project)
    desk.member.server.admin.call("POST", "/projects/alias", json={"project": desk.project, "name": mirror})
    desk.machine.cully("enable", "*")
    desk.machine.cully("disable", cwd=desk.repository)
    desk.machine.cully("disable", DIARY)
    assert not any(saves(agents(desk), name) for name in (desk.project, short, mirror, "diary"))
    desk.machine.cully("enable", cwd=desk.repository)
    assert all(saves(agents(desk), name) for name in (desk.project, short, mirror))


@pytest.mark.parametrize("client", ["connection", "hook"])
def test_a_change_that_could_not_be_sent_goes_with_the_next_call(desk, client):
    other = f"{desk.project}-other"
    desk.relay.down()
    assert "next call" in desk.machine.cully("disable", other).stderr
    desk.relay.up()
    connect(desk, desk.machine.home) if client == "connection" else desk.session().start()
    assert not saves(agents(desk), other)


def test_a_token_without_rules_gains_them_when_its_agent_connects(desk):
    personal = desk.project.replace("acme", "ann")
    desk.member.server.sql(
        "UPDATE tokens SET enablement = NULL FROM members m WHERE m.id = member_id AND m.name = $1", desk.member.name
    )
    next(desk.machine.cully_home.glob("servers/*/*/rules-sent")).unlink()
    assert saves(agents(desk), personal)
    connect(desk, desk.machine.home)
    assert not saves(agents(desk), personal)


def test_a_declared_name_is_enabled_by_its_repository_and_never_enables_it(desk):
    name = desk.project.rpartition("/")[2] + "-declared"
    personal = desk.machine.repository("diary", DIARY)
    for folder in (personal, desk.repository):
        (folder / ".cully.toml").write_text(f'project = "{name}"\n')
    connect(desk, personal)
    assert not saves(agents(desk), name) and b"diary" not in desk.relay.received
    connect(desk, desk.repository)
    assert saves(agents(desk), name)
    desk.machine.cully("disable", cwd=desk.repository)
    assert not saves(agents(desk), name)


def test_only_the_tokens_own_member_in_person_widens_its_rules(desk, ben):
    digest = hashlib.sha256(agents(desk).token.encode()).hexdigest()
    wider = {"token_sha256": digest, "rules": [{"pattern": "*", "enabled": True}]}
    statuses = [who.http.post("/tokens/enablement", json=wider).status_code for who in (agents(desk), ben)]
    assert statuses == [403, 404] and not saves(agents(desk), DIARY)


def test_a_disabled_remote_decides_and_enable_there_lifts_it(desk):
    origin = f"{desk.project}-secret"
    folder = derived(desk, origin, desk.project)
    desk.machine.cully("disable", origin)
    assert desk.session(folder=folder).start() is None
    for name in (desk.project, origin, "shop"):
        assert f"not enabled for {origin}" in str(Enablement(current_sign_in()).refusal(name, str(folder)))
    assert f"{origin}, not enabled" in desk.machine.cully("status", cwd=folder, check=False).stdout
    desk.machine.cully("log", "By a person", cwd=folder)
    assert (len(desk.notes(origin)), desk.notes()) == (1, [])
    desk.machine.cully("enable", cwd=folder)
    assert Enablement(current_sign_in()).project(str(folder)) == desk.project


def test_a_fork_that_no_rule_names_has_no_say(desk):
    folder = str(derived(desk, "github.com/ann/shop", desk.project))
    desk.machine.cully("disable", "*")
    desk.machine.cully("enable", desk.project)
    enablement = Enablement(current_sign_in(), 60)
    assert (enablement.project(folder), enablement.refusal(desk.project, folder)) == (desk.project, None)
    assert f"project is {desk.project}, not" in str(enablement.refusal("git@github.com:ann/shop.git", folder))


@pytest.mark.parametrize("declares_the_template", [False, True])
def test_a_restricted_remote_decides_from_the_moment_that_it_is_restricted(desk, declares_the_template):
    origin = desk.project.replace("acme/shop", "vault/secret")
    folder = derived(desk, origin, desk.project)
    if declares_the_template:
        (folder / ".cully.toml").write_text(f'project = "{desk.project}"\n')
    enablement = Enablement(current_sign_in(), 60)
    assert enablement.refusal(desk.project, str(folder)) is None
    restrict(desk, origin, desk.member)
    for name in (desk.project, desk.project.rpartition("/")[2]):
        assert f"project is {origin}" in str(enablement.refusal(name, str(folder)))
    assert enablement.refusal(origin, str(folder)) is None
    desk.machine.cully("log", "The merger closes on Friday", cwd=folder)
    assert "The merger closes" in desk.session(folder=folder).start()
    assert saves(agents(desk), origin) and desk.notes() == []
    desk.relay.down()
    assert f"project is {origin}" in str(enablement.refusal(desk.project, str(folder)))


def test_one_who_is_shut_out_of_a_remote_does_not_save_to_another(desk, ben):
    origin = f"{desk.project}-secret"
    restrict(desk, origin, ben)
    restrict(desk, desk.project, desk.member)
    folder = derived(desk, origin, desk.project)
    assert "not found" in desk.machine.cully("log", "The merger", cwd=folder, check=False).stderr
    assert desk.notes() == []


def test_until_the_server_has_answered_no_remote_is_taken_for_open(desk):
    folder = derived(desk, f"{desk.project}-secret", desk.project)
    desk.relay.down()
    assert Enablement(current_sign_in()).refusal(desk.project, str(folder)).code == "project_unsettled"


@pytest.mark.parametrize(("caller", "is_restricted"), [("bridge", True), ("bridge", False), ("hook", True)])
def test_a_note_waits_until_the_server_has_said_which_remote_is_the_project(desk, caller, is_restricted):
    origin = desk.project.replace("acme/shop", "vault/secret")
    folder, note = derived(desk, origin, desk.project), {"project": desk.project, "summary": "The merger"}
    if is_restricted:
        restrict(desk, origin, desk.member)
    desk.relay.down()
    if caller == "bridge":
        told = log_through_the_bridge(desk.machine, folder, **note)
    else:
        call = {"session_id": "one", "cwd": str(folder), "hook_event_name": "PreToolUse"}
        call |= {"tool_name": "mcp__cully__cully_log", "tool_input": note}
        told = desk.machine.hook("claude-code", "PreToolUse", call).stdout
        assert json.loads(told)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "queued, not saved" in told
    desk.relay.up()
    Queue(current_sign_in()).deliver(60)
    assert len(desk.notes(origin if is_restricted else desk.project)) == 1
    assert not is_restricted or desk.notes() == []


def test_status_asks_for_a_repositorys_project_on_a_link_too_slow_for_a_hook(desk):
    folder = derived(desk, f"{desk.project}-fork", desk.project)
    desk.machine.limit(PROJECT_SECONDS=0.05)
    desk.relay.connect_seconds = 0.1
    desk.machine.cully("status", cwd=folder, check=False)
    assert Enablement(current_sign_in()).refusal(desk.project, str(folder)) is None


def test_status_counts_the_turns_that_wait(desk):
    for owner in ("hooks", "gateway"):
        TurnQueue(current_sign_in(), owner).add({"project": desk.project}, "codex", [])
    desk.relay.down()
    assert "2 turns queued, not saved" in desk.machine.cully("status", check=False).stdout


def test_a_queued_note_goes_to_a_remote_that_was_restricted_meanwhile(desk):
    origin = desk.project.replace("acme/shop", "vault/secret")
    folder = derived(desk, origin, desk.project)
    desk.relay.down()
    assert "queued" in desk.machine.cully("log", "By a person", cwd=folder, check=False).stderr
    queue = Queue(current_sign_in())
    queue.add({"project": desk.project, "summary": "By an agent"}, agent="codex", folder=str(folder))
    restrict(desk, origin, desk.member)
    desk.relay.up()
    assert queue.deliver(60) == 2
    assert (len(desk.notes(origin)), desk.notes()) == (2, [])


def test_cards_are_imported_into_a_restricted_remote(desk):
    origin = f"{desk.project}-secret"
    folder = derived(desk, origin, desk.project)
    restrict(desk, origin, desk.member)
    (folder / "AGENTS.md").write_text("# Rules\n\n## The merger\n\nNever name the buyer in a commit message.\n")
    desk.machine.cully("cards", "import", "AGENTS.md", "--yes", cwd=folder)
    assert (len(desk.notes(origin)), desk.notes()) == (1, [])
