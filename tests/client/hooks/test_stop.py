import pytest

LONG = "The cause is a race between the two workers. " * 12
AGENTS = ["claude-code", "codex", "cursor"]
REAL_CHANGE = "retry()\n" * 20


@pytest.mark.parametrize("agent", AGENTS)
def test_unsaved_work_is_asked_for_once_and_then_not_for_fifteen_minutes(desk, agent):
    session = desk.session(agent).in_terminal()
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
    session.edit(text=REAL_CHANGE)
    assert session.stop() is None, "it chose not to save"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_save_quiets_it_and_only_new_work_brings_it_back(desk, agent):
    session = desk.session(agent).in_terminal()
    session.edit()
    session.saved()
    desk.pass_minutes(20)
    assert session.stop(LONG) is None
    session.edit()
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
        ("codex", {"stop_hook_active": True}),
        ("codex", {"transcript_path": None}),
    ],
)
def test_a_continued_or_aborted_turn_and_a_codex_outside_its_terminal_are_never_asked(desk, agent, fields):
    session = desk.session(agent).in_terminal()
    session.edit()
    assert session.stop(LONG, **fields) is None


def test_a_look_around_or_an_edit_elsewhere_is_not_work_but_an_investigation_is(desk):
    session = desk.session()
    session.run("git status")
    session.edit("../.claude/plans/plan.md")
    assert session.stop() is None
    for number in range(8):
        session.run(f"cat part{number}.py")
    assert session.stop()


def answers(session):
    """Whether it was asked, in which case it saves."""
    if asked := session.stop():
        session.saved(project=asked.split('"')[1], summary="Saved")
        assert session.stop(stop_hook_active=True) is None
    session.prompt()
    return bool(asked)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_change_soon_after_a_save_is_asked_for_and_a_small_one_is_not(desk, agent):
    session = desk.session(agent).in_terminal()
    session.edit("README.md")
    assert answers(session)
    session.edit()
    assert not answers(session)
    session.edit(text=REAL_CHANGE)
    assert answers(session)


def test_an_agent_that_commits_every_small_turn_is_asked_twice_and_not_at_each(desk):
    session, asked = desk.session(), []
    for _ in range(4):
        session.edit()
        session.run("git commit -am Step")
        asked.append(answers(session))
    assert asked == [True, True, False, False]


def test_a_change_after_a_logged_typo_fix_is_asked_for_and_committing_what_was_saved_is_not(desk):
    desk.machine.git(desk.repository, "config", "user.name", "Test")
    desk.machine.git(desk.repository, "config", "user.email", "test@example.com")
    session = desk.session()
    session.start()
    session.shell("echo Shop > README.md")
    session.saved(project=desk.project, summary="Fixed a typo")
    assert session.shell("echo 'retry()' > app.py && git add app.py && git commit -m Retry").returncode == 0
    assert answers(session)
    assert session.shell("git add . && git commit -m Typo").returncode == 0
    for command in ("git status", "git diff", "git log", "git push", "gh pr create", "gh pr view", "gh pr checks"):
        session.run(command)
    desk.pass_minutes(20)
    assert session.stop(LONG) is None
    assert "README.md" not in desk.session().start()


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
