import pytest

from harness.servers import wait_for

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
REPLY = f"The refund job now retries three times. It signed in with {KEY}, and the suite passes."


def turn_on(desk):
    (desk.machine.cully_home / "config.toml").write_text('capture_turns = "on"\n')


def sent(desk):
    return bytes(desk.relay.received).decode(errors="replace")


def test_each_agents_reply_is_sent_masked_and_only_once_the_switch_is_on(desk):
    desk.session().stop(REPLY)
    assert "refund job" not in sent(desk)
    turn_on(desk)
    for agent in ("claude-code", "codex", "cursor"):
        desk.session(agent).stop(f"{agent}: {REPLY}", model="gpt-test" if agent == "codex" else None)
    notes = desk.notes()
    assert [(note["agent"], note["written_by"]) for note in notes] == [
        ("cursor", "cursor"),
        ("codex", "gpt-test"),
        ("claude-code", "claude-code"),
    ]
    assert {(note["type"], note["visibility"]) for note in notes} == {("turn", "private")}
    assert "refund job" in sent(desk) and KEY[:12] not in sent(desk)
    assert "refund job" not in desk.journal_path().read_text()
    assert "Your last captured turn" in desk.session().start()
    assert desk.faults() == []


def test_nothing_is_sent_from_another_repository_or_a_window_that_holds_one(desk):
    turn_on(desk)
    other = desk.machine.repository("diary", "github.com/else/diary")
    desk.session(folder=other).stop(REPLY)
    for roots in ([desk.repository, other], [other, desk.repository]):
        desk.session("cursor").send("afterAgentResponse", text=REPLY, workspace_roots=list(map(str, roots)))
        desk.session("cursor").send("stop", status="completed", loop_count=0, workspace_roots=list(map(str, roots)))
    assert "refund job" not in sent(desk)


@pytest.mark.parametrize("server_is_up", [True, False])
def test_the_ask_for_a_handoff_stands_and_the_repeated_answer_is_not_a_second_turn(desk, server_is_up):
    turn_on(desk)
    session = desk.session()
    session.edit()
    if not server_is_up:
        desk.relay.down()
    assert "cully_log" in session.stop(REPLY + " Then it went on." * 20_000)
    assert session.stop(f"Saved. {REPLY}", stop_hook_active=True) is None
    assert len(desk.notes()) == server_is_up
    assert desk.faults() == []


def test_a_turn_waits_for_a_server_that_is_away_unless_its_repository_is_switched_off(desk):
    turn_on(desk)
    other = desk.machine.repository("diary", "github.com/else/diary")
    desk.machine.cully("enable", cwd=other)
    desk.relay.down()
    desk.session(folder=other).stop(f"Dear diary. {REPLY}")
    desk.session().stop(REPLY)
    queued = sorted(desk.machine.cully_home.glob("servers/*/*/turns/hooks/*.json"))
    assert len(queued) == 2 and not any(KEY[:12] in path.read_text() for path in queued)
    desk.machine.cully("disable", cwd=other, check=False)
    desk.relay.up()
    desk.session().start()
    wait_for(lambda: not any(path.exists() for path in queued), "the queued turns")
    assert [note["type"] for note in desk.notes()] == ["turn"]
    assert "Dear diary" not in sent(desk)
