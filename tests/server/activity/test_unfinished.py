from hypothesis import given, seed, settings
from hypothesis import strategies as st

from cully.shared import unfinished
from cully.shared.limits import UNFINISHED_TOKENS
from cully.shared.text import estimated_tokens
from harness.servers import Member

FAILED = [{"command": "make test", "result": "failed"}]


def test_the_next_session_of_the_same_member_starts_with_it_and_nobody_else_does(server, ana, ben, session):
    session(ana, "claude-code", branch="refunds").working_on("pay/refund.py", ago=600, checks=FAILED).report()
    brief = session(ana, branch="refunds").brief()
    assert brief["text"].startswith("Cully: your unfinished work, recorded automatically")
    assert "claude-code · last worked 10 minutes ago · that session may still be running" in brief["text"]
    assert "> branch: refunds\n> edited: pay/refund.py\n> last checks: failed: make test" in brief["text"]
    assert "refund" not in brief["lasting_text"]
    other = ana.save("elsewhere-" + ana.name, "Another project")["project"]
    bound = Member(server, ana.name, ana.call("POST", "/tokens", json={"projects": [other]})["token"])
    for outsider in (ben, server.admin, bound):
        assert "refund" not in session(outsider).brief()["text"]


def test_it_says_running_only_without_an_end_and_goes_after_a_week(ana, session):
    session(ana).working_on("old.py", ago=8 * 86_400).report()
    text = session(ana).brief(earlier=[session(ana).working_on("new.py", ended=True).place])["text"]
    assert "new.py" in text
    assert "old.py" not in text
    assert "running" not in text


def test_only_a_handoff_that_covers_it_takes_it_away(ana, session):
    parallel = session(ana, branch="main")
    parallel.report()
    crashed = session(ana, branch="main").working_on("pay/refund.py", ago=60)
    crashed.report()
    parallel.save("Reworded the docs")
    elsewhere = session(ana, branch="docs")
    assert "refund.py" in elsewhere.brief()["text"]
    elsewhere.save("Drew a logo")
    taking_over = session(ana, branch="main")
    assert "refund.py" in taking_over.brief()["text"]
    taking_over.save("Finished the retry")
    after = session(ana).brief(earlier=[crashed.place])
    assert ("no handoff was left" in after["text"], after["covered"]) == (False, [crashed.ref])
    crashed.working_on("pay/refund.py").report()
    ana.save(crashed.project, "prepay/refund.py, pay/refund.pyi and pay/refund_py are done")
    assert "no handoff was left" in session(ana).brief()["text"]
    ana.save(crashed.project, "Done: ./pay/refund.py.")
    assert "no handoff was left" not in session(ana).brief()["text"]


TEXT = st.text(min_size=1, max_size=300) | st.just("漢" * 300)
WORK = st.fixed_dictionaries(
    {
        "agent": st.just("codex"),
        "branch": st.none() | TEXT,
        "files": st.lists(TEXT, min_size=1, max_size=9),
        "requests": st.lists(TEXT, max_size=3),
        "words": TEXT,
        "todos": st.lists(TEXT, max_size=12),
        "checks": st.lists(st.fixed_dictionaries({"command": TEXT, "result": st.just("failed")}), max_size=4),
        "worked_at": st.floats(0, 1e6),
        "ended": st.booleans(),
    }
)


@seed(1)
@settings(max_examples=30, deadline=None)
@given(st.lists(WORK, min_size=1, max_size=4))
def test_any_work_is_shown_within_its_budget(sessions):
    assert 0 < estimated_tokens(unfinished.render(sessions, 1e6, sessions[0]["branch"])) <= UNFINISHED_TOKENS
