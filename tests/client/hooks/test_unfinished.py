import pytest

from tests.support.desks import Desk

RECORDED = "recorded automatically"
RUNNING = "may still be running"


@pytest.fixture
def working(desk):
    """A Claude Code session in mid-task. It has sent no Stop and no end."""
    session = desk.session()
    session.start()
    session.prompt("my own words")
    desk.machine.git(desk.repository, "switch", "--create", "retry-refunds")
    session.edit("refunds.py")
    session.run("make test", exit_code=2)
    return session


@pytest.fixture
def elsewhere(desk, tmp_path, installation):
    return lambda member: Desk(tmp_path / "elsewhere", member, desk.project, desk.relay, installation)


def assert_shows_the_work(brief):
    facts = (RECORDED, "claude-code · last worked", "branch: retry-refunds", "edited: refunds.py", "failed: make test")
    assert [fact for fact in facts if fact not in brief] == [], brief


def test_the_next_session_in_any_agent_starts_with_it_and_needs_no_server(desk, working):
    for agent in ("codex", "cursor"):
        assert_shows_the_work(brief := desk.session(agent).start())
        assert RUNNING in brief
    assert RECORDED not in working.start("resume"), "not its own work"
    working.send("SessionEnd")
    assert RUNNING not in desk.session().start()
    desk.relay.down()
    assert_shows_the_work(brief := desk.session().start())
    assert brief.count(RECORDED) == 1
    assert not desk.relay.target.tables_holding("my own words")


def test_after_a_stop_it_follows_the_member_to_another_machine(desk, working, elsewhere):
    working.stop("my own reply")
    other = elsewhere(desk.member)
    assert "> branch: retry-refunds · edited: refunds.py" in other.session("codex").start()
    other.machine.git(other.repository, "switch", "--create", "retry-refunds")
    local = other.session()
    local.prompt("Log each attempt")
    local.edit("logs.py")
    assert_shows_the_work(brief := other.session("codex").start())
    assert "request: Log each attempt" in brief
    assert "my own" not in brief
    assert b"my own reply" not in desk.relay.received
    desk.relay.received.clear()
    working.stop()
    assert desk.relay.received == b"", "nothing new to tell"


def test_a_teammate_never_sees_it_even_on_the_same_machine(desk, working, ben):
    assert_shows_the_work(desk.session().start())
    desk.machine.cully("login", desk.relay.url, "--token-stdin", stdin=ben.token)
    desk.machine.setup("claude-code", cwd=desk.repository)
    assert "refunds" not in desk.session().start()


def test_a_successors_handoff_covers_it_until_it_works_again(desk, working):
    successor = desk.session("codex")
    successor.start()
    desk.member.call("POST", "/notes", json=successor.rewritten("cully_log", project=desk.project, summary="Done"))
    successor.saved()
    assert RECORDED not in desk.session().start()
    desk.relay.down()
    assert RECORDED not in desk.session().start()
    desk.relay.up()
    working.edit("more.py")
    assert "more.py" in desk.session().start()


def test_its_own_handoff_covers_it(desk, working):
    working.prompt()
    desk.member.call("POST", "/notes", json=working.rewritten("cully_log", project=desk.project, summary="Half done"))
    working.saved()
    assert RECORDED not in desk.session().start()


def test_it_goes_after_a_week(desk, working):
    desk.pass_minutes(7 * 24 * 60 + 1)
    assert RECORDED not in desk.session().start()


def test_reading_a_passing_check_and_another_repositorys_work_leave_nothing(desk):
    session = desk.session()
    session.start()
    session.run("grep -r refund .", exit_code=1)
    session.run("make test")
    desk.machine.repository("diary", "github.com/me/diary")
    session.edit("../diary/secret.md")
    session.run("cd ../diary && pytest secret.py", exit_code=1)
    session.prompt()
    assert RECORDED not in desk.session().start()
    assert b"secret" not in desk.relay.received


def test_nothing_is_sent_of_a_repository_that_shares_the_project_and_was_disabled_since(desk):
    other = desk.machine.repository("private")
    desk.machine.git(other, "config", "remote.origin.url", "https://example.com/acme/private.git")
    (other / ".cully.toml").write_text(f'project = "{desk.project}"\n')
    desk.machine.cully("enable", "example.com/acme/private")
    session = desk.session()
    session.folder = other
    session.start()
    session.edit("merger.py")
    desk.relay.down()
    assert "merger.py" in desk.session().start()
    desk.relay.up()
    desk.machine.cully("disable", "example.com/acme/private")
    assert "merger.py" not in desk.session().start()
    assert b"merger.py" not in desk.relay.received
