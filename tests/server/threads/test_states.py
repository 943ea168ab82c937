import pytest

from harness.servers import unique
from tests.support.threads import apart, state, together, told


def test_only_the_second_handoffs_step_is_to_do(ana, team):
    first, second = team.log(ana, "refunds", blocker="No keys"), team.log(ana, "refunds")
    assert (state(ana, first), state(ana, second)) == (("open", False), ("open", True))
    assert ana.get(first)["thread"]["newest"] == second["id"]


@pytest.mark.parametrize(
    ("branch", "fields", "expected"),
    [
        ("main", {}, "open"),
        ("main", {"next_step": None}, "done"),
        ("fix", {"next_step": None}, "open"),
        ("fix", {"next_step": None, "checkout": {"work": {}}}, "done"),
        ("fix", {"done": True}, "done"),
        ("fix", {"blocker": "No keys"}, "blocked"),
        ("fix", {"days_ago": 13.9}, "open"),
        ("fix", {"days_ago": 14.1}, "idle"),
        ("fix", {"days_ago": 30, "blocker": "No keys"}, "blocked"),
        ("fix", {"valid_until": "2020-01-01"}, "done"),
    ],
)
def test_a_threads_state_follows_from_its_newest_handoff(ana, team, branch, fields, expected):
    note = team.log(ana, branch, **fields)
    assert note["thread"]["state"] == expected
    assert [each["state"] for each in team.board(ana)] == ([] if expected == "done" else [expected])


def test_anothers_step_stands_until_a_session_that_was_shown_it_hands_off(ana, ben, team, session):
    unaware, anas = session(ben), team.log(ana, "refunds")
    bens = team.log(ben, "refunds", session=unaware, next_step=None)
    assert f"{ana.name}'s next step in {anas['id']} still stands" in told(bens)
    assert [note["id"] for note in team.board(ben)[0]["standing"]] == [anas["id"]]
    ben.context(team.project, "Handoff", session_ref=unaware.ref, limit=5)
    ben.change(bens, outcome="An edit is not the next handoff")
    assert state(ben, anas) == ("open", True)
    following = team.log(ben, "refunds", session=unaware)
    assert "stands" not in told(following)
    assert state(ben, anas) == ("open", False)
    ben.change(following, status="retracted", reason="Wrong")
    assert state(ben, anas) == ("open", True)


def test_done_leaves_an_unseen_step_to_its_author(ana, ben, team):
    anas = team.log(ana, "refunds")
    team.log(ben, "refunds", done=True)
    assert (state(ana, anas), state(ben, anas)) == (("done", True), ("done", False))


def test_the_holder_is_the_member_whom_people_names(ana, ben, team):
    team.log(ana, "refunds")
    handed = team.log(ana, "refunds", people=["A customer", ben.name.upper()])
    assert f"{ben.name} holds it" in told(handed)
    stray = ana.change(handed, people=["Nobody here"])
    assert stray["thread"]["holder"] == ana.name


def test_a_teammate_closes_a_thread_and_its_holder_is_told_once(ana, ben, team, session):
    note, running, other = team.log(ana, "refunds", task="Retry refunds"), session(ana), session(ana)
    closed = ben.with_agent_token().change(note, status="resolved", reason="We dropped refunds")
    assert f"is closed; {ana.name}, who held it, will be told." in told(closed)
    assert state(ana, note) == ("done", False)
    assert session(ben).prompt()["text"] == ""
    text = running.prompt(call=1)["text"]
    assert f"[{note['id']}] closed by {ben.name}\n> Retry refunds\n> dropped step: Step 0\n> reason: We dropped" in text
    assert running.prompt(call=2, missed=[1])["text"] == text
    ana.change(note, outcome="An edit does not close it again")
    assert running.prompt()["text"] == other.prompt()["text"] == ""


async def test_a_holder_with_no_hooks_is_told_once_at_a_call_about_that_project(ana, ben, team):
    note = team.log(ana, "refunds")
    ben.change(note, status="resolved")
    async with ana.agent() as agent:
        replies = [await agent.context(project=name) for name in (unique("other"), team.project, team.project)]
    assert [f"[{note['id']}] closed by {ben.name}" in reply for reply in replies] == [False, True, False]


def test_the_holder_is_told_when_a_teammates_handoff_says_done(ana, ben, team, session):
    finishing = team.log(ben, continues=team.log(ana, task="Retry refunds")["id"], done=True)
    told_ana = session(ana).prompt()["text"]
    assert f"[{finishing['id']}] closed by {ben.name}\n> Retry refunds\n> reason: Handoff 1" in told_ana
    assert "is open" in told(ana.change(finishing, status="active"))
    assert state(ana, finishing) == ("open", True)


def test_nobody_is_told_of_their_own_closing_or_of_one_that_was_undone(ana, ben, team, session):
    own, reopened = team.log(ana, "one"), team.log(ana, "two")
    ana.change(own, status="resolved")
    ben.change(reopened, status="resolved")
    assert "is open" in told(ben.change(reopened, status="active"))
    assert state(ana, reopened) == ("open", True)
    assert session(ana).prompt()["text"] == ""
    assert ben.http.patch(f"/notes/{own['id']}", json={"status": "active", "summary": "Mine"}).status_code == 403


def test_the_session_that_heard_of_a_closing_hears_once_that_it_is_undone(ana, ben, team, session):
    def after(member, status):
        member.change(note, status=status)
        assert status == "resolved" or other.prompt()["text"] == ""
        text = running.prompt()["text"]
        assert running.prompt()["text"] == ""
        return text

    note, running, other = team.log(ana, "refunds"), session(ana), session(ana)
    assert "closed by" in after(ben, "resolved")
    assert f"open again: {note['id']}" in after(ben, "active")
    assert "closed by" in after(ben, "resolved")
    assert after(ana, "active") == ""


def test_resolving_an_earlier_handoff_closes_only_its_step(ana, ben, team):
    earlier, newest = team.log(ana, "refunds"), team.log(ben, "refunds")
    assert f"at the later handoff {newest['id']}" in told(ben.change(earlier, status="resolved"))
    assert (state(ana, earlier), state(ana, newest)) == (("open", False), ("open", True))


@pytest.mark.parametrize(
    "change",
    [
        {"status": "retracted", "reason": "Wrong"},
        {"visibility": "private"},
        {"type": "fact"},
        {"project": unique("elsewhere")},
        {"date": "2020-01-01"},
        None,
    ],
)
def test_taking_the_newest_handoff_away_brings_back_the_state_before(ana, ben, team, change):
    first = team.log(ana, "refunds", task="First goal", blocker="No keys")
    second = team.log(ana, "refunds", task="Second goal")
    ana.change(second, **change) if change else ana.call("DELETE", f"/notes/{second['id']}")
    assert state(ben, first) == ("blocked", True)
    assert [each["goal"] for each in team.board(ben)] == ["First goal"]


def test_a_handoff_that_comes_back_is_in_its_thread_again(ana, team):
    first, second = team.log(ana, "refunds"), team.log(ana, "refunds", visibility="private")
    assert together(first, ana.change(second, visibility="team"))
    for note in (first, second):
        ana.change(note, status="retracted", reason="Wrong")
    assert team.board(ana, all=True) == []
    assert together(first, ana.change(first, status="active"))
    assert state(ana, first) == ("open", True)


def test_a_link_to_a_handoff_that_became_private_is_hidden(ana, ben, team):
    first = team.log(ana)
    second = team.log(ben, continues=first["id"])
    ana.change(first, visibility="private")
    assert first["id"] not in str([ben.change(second, outcome="Edited"), team.board(ben)])
    assert ana.get(second)["continues"] == first["id"]


def test_an_edit_changes_the_state_and_retiring_the_newest_brings_back_no_older_step(ana, team):
    first, second = team.log(ana, "refunds"), team.log(ana, "refunds")
    assert ana.change(second, blocker="No keys")["thread"]["state"] == "blocked"
    ana.change(second, status="retired")
    assert state(ana, first) == state(ana, second) == ("done", False)


def test_a_successor_takes_its_place_in_the_thread(ana, ben, team):
    first = team.log(ana, task="Retry refunds")
    successor = team.log(ben, supersedes=first["id"])
    assert together(first, successor)
    assert (state(ana, first), state(ana, successor)) == (("open", False), ("open", True))
    ben.save(team.project, "We do not retry", type="decision", supersedes=successor["id"])
    assert team.board(ana) == []


def test_the_same_words_with_done_are_a_new_handoff(ana, project):
    for done in (False, True):
        note = ana.save(project, "Refunds retry", task="Refunds", next_step="Ship", done=done)
    assert (note["saved"], note["thread"]["state"]) == ("created", "done")


def test_merged_projects_keep_their_threads_and_a_branch_has_one(server, ana, team, project):
    kept = team.log(ana, "refunds")
    team.project = unique("old")
    moved, other = team.log(ana, "refunds"), team.log(ana, "search")
    server.admin.call("POST", "/projects/merge", json={"project": team.project, "into": project})
    assert together(ana.get(kept), ana.get(moved))
    assert together(other, ana.get(other))
    assert apart(ana.get(kept), other)
    assert [state(ana, note)[1] for note in (kept, moved, other)] == [False, True, True]


@pytest.mark.parametrize("briefed", [True, False])
def test_a_holder_who_was_told_of_a_handed_step_ends_it_with_no_session(ana, ben, team, session, briefed):
    handed = team.log(ana, "refunds", blocker="Waits for legal", people=[ben.name])
    if briefed:
        session(ben).brief()
    team.log(ben, "refunds")
    assert state(ben, handed) == ("open", not briefed)


def test_a_session_that_starts_a_thread_beside_the_one_in_its_brief_is_told_so(ana, team, session):
    earlier, agent = team.log(ana, "main", task="Rename tax"), ana.with_agent_token()
    briefed, other = session(ana, branch="main"), session(ana, branch="main")
    briefed.brief()
    assert earlier["id"] not in told(team.log(agent, "main", session=other, done=True))
    assert f"The step of {earlier['id']} is still to do" in told(team.log(agent, "main", session=briefed, done=True))
