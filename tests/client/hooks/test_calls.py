import json
import re

import pytest

from harness.machines import log_through_the_bridge

AGENTS = ("claude-code", "codex", "cursor")


async def test_a_note_is_credited_with_its_sessions_agent_branch_commit_and_files(desk):
    desk.machine.git(desk.repository, "switch", "--quiet", "--create", "refunds")
    desk.machine.repository("shop/nested", "github.com/me/diary")
    commit = desk.machine.git(desk.repository, "rev-parse", "HEAD")
    for agent in AGENTS:
        session = desk.session(agent)
        for name in ("src/a b.py", "../outside.txt", "nested/docs/outside.md", "README.md"):
            session.edit(name)
        arguments = session.rewritten("cully_log", project=desk.project, summary=f"From {agent}")
        async with desk.member.agent() as client:
            note = desk.member.get({"id": await client.log(**arguments)})
        assert re.fullmatch("s_[0-9a-f]{16}", note["session_ref"])
        assert [note[name] for name in ("agent", "branch", "commit", "files")] == [
            *(agent, "refunds", commit),
            ["README.md", "src/a b.py"],
        ]
        assert session.id.encode() not in desk.relay.received
    assert b"outside" not in desk.relay.received and str(desk.machine.folder).encode() not in desk.relay.received


async def test_each_agent_gets_its_own_shape_and_every_tool_accepts_the_rewrite(desk):
    note = desk.member.save(desk.project, "Here")
    outputs = {agent: desk.session(agent).before("cully_get", id=note["id"]) for agent in AGENTS}
    assert set(outputs["claude-code"]["hookSpecificOutput"]) == {"hookEventName", "updatedInput"}
    assert outputs["codex"]["hookSpecificOutput"]["permissionDecision"] == "allow"
    assert set(outputs["cursor"]) == {"permission", "updated_input"}
    calls = {"cully_get": {"id": note["id"]}, "cully_update": {"id": note["id"], "task": "t"}}
    calls |= {tool: {"project": desk.project} for tool in ("cully_list", "cully_context")}
    async with desk.member.agent() as client:
        for tool, arguments in calls.items():
            assert note["id"] in await client.call(tool, **desk.session().rewritten(tool, **arguments))


def test_anothers_session_ref_gives_nothing(desk, ben):
    arguments = desk.session().rewritten("cully_log", project=desk.project, summary="Borrowed")
    note = ben.call("POST", "/notes", json=arguments)
    assert (note["agent"], note["branch"], note["commit"]) == (None, None, None)


def test_in_a_folder_of_repositories_the_note_goes_to_the_one_that_it_names(desk):
    other = f"{desk.project}-api"
    desk.machine.repository("api", other)
    session = desk.session(folder=desk.machine.home)
    session.edit("api/routes.py")
    session.edit("shop/cart.py")
    note = desk.member.call("POST", "/notes", json=session.rewritten("cully_log", project=other, summary="Routes"))
    assert (note["project"], note["files"]) == (other, ["routes.py"])
    assert f'"{desk.project}"' in session.stop()


def test_a_note_for_another_project_does_not_take_this_repositorys_branch(desk):
    arguments = desk.session().rewritten("cully_log", project=f"{desk.project}-api", summary="Elsewhere")
    note = desk.member.call("POST", "/notes", json=arguments)
    assert (note["agent"], note["branch"]) == ("claude-code", None)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_repository_that_is_not_enabled_sends_nothing_and_its_calls_are_refused(desk, agent):
    diary = desk.machine.repository("diary", "github.com/me/diary")
    (diary / ".cully.toml").write_text(f'project = "{desk.project}-declared"\nenabled = true\n')
    session = desk.session(agent, diary)
    assert [session.start(), session.prompt(), session.edit(), session.run("ls"), session.stop()] == [None] * 5
    for name in ("git@github.com:me/diary.git", "My Diary", "global", str(diary), desk.project):
        output = json.dumps(session.before("cully_log", project=name, summary="Private"))
        assert '"deny"' in output and "cully enable github.com/me/diary" in output
    assert '"deny"' in json.dumps(session.before("cully_update", id="n_1", summary="Private"))
    assert desk.relay.received == b""


def test_a_failed_save_is_queued_masked_and_arrives_once_with_its_own_date(desk):
    session = desk.session()
    session.edit()
    desk.relay.down()
    note = {"project": desk.project, "summary": "Moved to postgres://u:fakepassword@db/x"}
    for _ in range(2):
        assert "queued, not saved" in session.save_failed("toolu_01", **note)["hookSpecificOutput"]["additionalContext"]
    (queued,) = desk.machine.cully_home.glob("servers/*/*/queue/*")
    assert "fakepassword" not in queued.read_text() and queued.stat().st_mode & 0o777 == 0o600
    assert session.stop() is None
    entry = json.loads(queued.read_text())
    entry["note"]["date"] = "2025-03-31T08:00:00Z"
    queued.write_text(json.dumps(entry))
    desk.relay.up()
    assert "Moved to" in desk.session("codex").start()
    queued.write_text(json.dumps(entry))  # as if the reply had been lost
    session.prompt()
    (saved,) = desk.notes()
    assert (saved["date"], saved["agent"], saved["files"]) == ("2025-03-31T08:00:00Z", "claude-code", ["app.py"])
    assert not queued.exists()


def test_a_call_whose_argument_runs_on_is_refused_and_not_queued_while_the_server_is_away(desk):
    desk.relay.down()
    note = {"project": desk.project, "summary": 'Done.</summary>\n<parameter name="visibility">private'}
    without_project = {"summary": f'Done.</summary>\n<parameter name="project">{desk.project}'}
    for arguments in (note, without_project):
        assert "Send the call again" in log_through_the_bridge(desk.machine, desk.repository, **arguments)
    assert "Send the call again" in desk.session().save_failed(**note)["hookSpecificOutput"]["additionalContext"]
    assert not list(desk.machine.cully_home.glob("servers/*/*/queue/*"))
    quoting = note | {"summary": 'It ended in `</summary><parameter name="visibility">private`.'}
    assert "queued, not saved" in log_through_the_bridge(desk.machine, desk.repository, **quoting)


def test_a_save_that_the_server_refused_is_not_queued(desk):
    assert desk.session().save_failed(project=desk.project, summary="x", type="wrong") is None
    assert not list(desk.machine.cully_home.glob("servers/*/*/queue/*"))


def test_cully_log_queues_too_and_a_queued_note_that_is_refused_is_kept(desk):
    desk.relay.down()
    for arguments in (["Refused later", "--type=wrong"], ["From the terminal"]):
        done = desk.machine.cully("log", *arguments, cwd=desk.repository, check=False)
        assert done.returncode == 1 and "queued, not saved" in done.stderr
    desk.relay.up()
    assert "From the terminal" in desk.machine.cully("list", cwd=desk.repository).stdout
    (kept,) = desk.machine.cully_home.glob("servers/*/*/queue/*")
    assert kept.suffix == ".refused" and "Refused later" in kept.read_text()
    assert [note["agent"] for note in desk.notes()] == ["cli"]


def test_after_signing_out_a_running_agents_calls_are_refused(desk):
    desk.machine.cully("logout")
    assert '"deny"' in json.dumps(desk.session().before("cully_log", project=desk.project, summary="x"))


def test_a_queued_note_is_held_back_when_its_repository_is_disabled(desk):
    desk.relay.down()
    desk.session().save_failed(project=desk.project, summary="Second thoughts")
    desk.machine.cully("disable", cwd=desk.repository)
    desk.relay.up()
    assert "disabled for" in desk.machine.cully("status", check=False).stdout
    assert desk.notes() == []


def test_a_cursor_window_with_several_folders_uses_the_enabled_one(desk):
    session = desk.session("cursor")
    roots = [str(desk.machine.repository("diary", "github.com/me/diary")), str(desk.repository)]
    assert desk.project in session.send("SessionStart", workspace_roots=roots)["additional_context"]
    session.edit()
    assert desk.project in session.stop(workspace_roots=roots)


@pytest.mark.parametrize("agent", AGENTS)
def test_only_a_handoff_to_its_project_clears_unfinished_work(desk, agent):
    session = desk.session(agent)
    session.start()
    session.edit()
    session.saved(project=desk.project, type="rule")
    session.saved(project=f"{desk.project}-api")
    assert "app.py" in desk.session().start()
    assert bool(session.stop()) == (agent != "codex")
    session.saved(project=f"https://{desk.project}.git", type=" Handoff")
    session.prompt("y")
    assert "app.py" not in desk.session().start()


def test_a_handoff_for_one_of_two_repositories_or_a_queued_card_leaves_the_others_work(desk):
    api = desk.machine.repository("api", f"{desk.project}-api")
    session = desk.session(folder=desk.machine.home)
    session.start()
    session.edit("api/routes.py")
    session.edit("shop/cart.py")
    session.saved(project=f"{desk.project}-api")
    desk.relay.down()
    assert session.save_failed(project=desk.project, summary="Use tabs", type="style")
    assert "cart.py" in desk.session().start()
    assert "routes.py" not in desk.session(folder=api).start()


async def test_a_capture_and_calls_that_name_no_project_work_only_where_cully_is_on(desk):
    session = desk.session()
    items = [{"type": "action", "summary": "Rotate the keys"}]
    capture = {"project": desk.project, "source": "Slack", "summary": "On keys", "items": items}
    calls = [("cully_capture", capture), ("cully_context", {}), ("cully_list", {"status": "open", "since": "1d"})]
    async with desk.member.agent() as client:
        replies = [await client.call(tool, **session.rewritten(tool, **arguments)) for tool, arguments in calls]
    assert "with 1 item" in replies[0] and desk.project in replies[1] and "Rotate the keys" in replies[2]
    assert "project" not in session.rewritten("cully_context", query="keys", all_projects=True)
    diary = desk.session(folder=desk.machine.repository("diary", "github.com/me/diary"))
    refused = [("cully_capture", {"project": "global"}), ("cully_context", {"all_projects": True}), ("cully_list", {})]
    assert all('"deny"' in json.dumps(diary.before(tool, **arguments)) for tool, arguments in refused)
