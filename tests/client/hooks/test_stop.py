import pytest

LONG = "The cause is a race between the two workers. " * 12


@pytest.mark.parametrize("agent", ["claude-code", "cursor"])
def test_unsaved_work_is_asked_for_once_and_then_not_for_fifteen_minutes(desk, agent):
    session = desk.session(agent)
    assert session.stop(LONG) is None
    session.edit()
    ask = session.stop()
    assert f'cully_log with project "{desk.project}"' in ask and "your last answer again" in ask
    desk.pass_minutes(20)
    session.edit()
    assert session.stop() is None, "never twice in a row"
    session.edit()
    assert session.stop()
    session.stop()
    desk.pass_minutes(14)
    session.edit()
    assert session.stop() is None


@pytest.mark.parametrize("agent", ["claude-code", "cursor"])
def test_a_save_quiets_it_and_only_new_work_brings_it_back(desk, agent):
    session = desk.session(agent)
    session.edit()
    session.saved()
    desk.pass_minutes(20)
    assert session.stop(LONG) is None
    session.saved()
    session.edit()
    assert session.stop() is None
    desk.pass_minutes(16)
    session.prompt("thanks")
    assert session.stop("You're welcome.") is None, "a short routine reply"
    session.prompt("why did that happen?")
    assert session.stop(LONG)


@pytest.mark.parametrize(
    ("agent", "fields"),
    [
        ("claude-code", {"stop_hook_active": True}),
        ("cursor", {"status": "aborted"}),
        ("cursor", {"loop_count": 1}),
        ("codex", {}),
    ],
)
def test_a_continued_or_aborted_turn_and_codex_are_never_asked(desk, agent, fields):
    session = desk.session(agent)
    session.edit()
    assert session.stop(LONG, **fields) is None


def test_a_look_around_or_an_edit_elsewhere_is_not_work_but_a_commit_is(desk):
    session = desk.session()
    session.run("git status")
    session.edit("../.claude/plans/plan.md")
    assert session.stop() is None
    session.run("git commit -am Fix")
    assert session.stop()


@pytest.mark.parametrize(
    "config", [b'stop_prompt = "off"\n', b'\xef\xbb\xbf\r\nStop_Prompt = "OFF"\r\n', b"stop_prompt = false"]
)
def test_it_can_be_turned_off(desk, config):
    (desk.machine.cully_home / "config.toml").write_bytes(config)
    session = desk.session()
    session.edit()
    assert session.stop() is None
    assert desk.faults() == []


def test_twenty_stops_with_the_server_away_ask_at_most_once(desk):
    desk.relay.down()
    session, asked = desk.session(), 0
    for _ in range(20):
        session.edit()
        asked += bool(session.stop())
    assert asked == 1
    assert desk.faults() == []


def test_an_agent_that_started_without_the_server_is_asked_for_a_handoff_that_its_bridge_will_queue(desk):
    for direct in (True, False):
        desk.machine.setup("claude-code", direct=direct)
    desk.relay.down()
    session = desk.session()
    session.start()
    session.edit()
    assert session.stop()


def test_an_agent_with_no_bridge_that_started_without_the_server_is_not_asked_to_call_a_tool_that_it_lacks(desk):
    desk.machine.setup("claude-code", direct=True)
    desk.relay.down()
    session = desk.session()
    session.start()
    session.edit()
    assert session.stop() is None
    desk.relay.up()
    session.start("resume")
    session.edit()
    assert session.stop()
