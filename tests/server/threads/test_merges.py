import pytest

from tests.support.threads import apart, state, together


def test_a_merge_and_then_a_revert_are_remembered_and_nothing_undoes_them(ana, ben, team):
    note = team.log(ana, "refunds", next_step="Open the PR")
    assert team.to_check(ben) == [(note["id"], False)]
    team.report(ben, note)
    assert (team.board(ben), team.to_check(ben)) == ([], [(note["id"], True)])
    assert (state(ben, note), state(ana, note)) == (("merged", False), ("merged", True))
    team.report(ben, note, "reverted")
    team.report(ben, note)
    thread = ben.get(note)["thread"]
    assert (thread["state"], thread["merged_into"], thread["reverted"]) == ("merged", "main", True)
    assert (team.to_check(ben), ben.get(note)["revision"]) == ([(note["id"], 2)], 1)


def test_work_that_comes_back_is_not_reverted_whatever_a_stale_checkout_reports(ana, ben, team):
    def after(state, reverts):
        team.report(ben, note, state, reverts)
        return ben.get(note)["thread"]["reverted"]

    note = team.log(ana, "refunds")
    assert [after("reverted", 1), after("merged", 1), after("reverted", 1)] == [True, False, False]
    assert [after("reverted", 2), after("merged", 1), after("merged", 2)] == [True, True, False]


def test_a_viewers_report_and_one_about_a_trunk_change_nothing(server, ana, team):
    on_branch, on_trunk = team.log(ana, "refunds"), team.log(ana, "main")
    team.report(server.add_member("viewer"), on_branch)
    team.report(ana, on_trunk)
    assert state(ana, on_branch) == state(ana, on_trunk) == ("open", True)


def test_a_stale_report_about_an_older_handoff_does_not_merge_newer_work(ana, ben, team):
    older, newer = team.log(ana, "refunds"), team.log(ana, "refunds")
    team.report(ben, older)
    assert state(ben, newer) == ("open", True)
    ana.change(newer, status="retracted", reason="Never happened")
    assert state(ben, older) == ("merged", False)


def test_a_name_that_is_reused_after_a_merge_starts_a_new_thread(ana, ben, team):
    first = team.log(ana, "fix")
    team.report(ben, first)
    reused = team.log(ben, "fix", checkout={"work": {}})
    assert apart(first, reused)
    assert (state(ana, first), state(ana, reused)) == (("merged", True), ("open", True))


@pytest.mark.parametrize("seen_first", [True, False])
def test_a_handoff_that_only_says_that_the_branch_was_merged_is_merged_too(ana, ben, team, seen_first):
    work = team.log(ana, "refunds", next_step="Open the PR")
    if seen_first:
        team.report(ben, work)
    after = team.log(ana, "refunds", next_step="Turn the flag on", checkout={"work": {"own_commits": True}})
    assert team.to_check(ben) == [(work["id"], seen_first)]
    team.report(ben, work)
    assert together(work, after)
    assert [state(ana, work), state(ana, after), state(ben, after)] == [("merged", each) for each in (0, 1, 0)]


def test_queued_work_from_before_the_merge_was_seen_is_checked_by_itself(ana, team):
    first = team.log(ana, "refunds", days_ago=2)
    team.report(ana, first)
    late = team.log(ana, "refunds", days_ago=1)
    assert together(first, late)
    assert team.to_check(ana) == [(late["id"], False)]


def test_work_that_goes_on_after_its_merge_is_open_again(ana, ben, team):
    first = team.log(ana, "refunds")
    team.report(ana, first)
    assert state(ben, team.log(ana, "main", continues=first["id"])) == ("open", True)


def test_new_work_under_the_same_key_is_not_merged(ana, team):
    team.report(ana, note := team.log(ana, "refunds", key="refunds"))
    assert ana.change(note, outcome="Reviewed")["thread"]["state"] == "merged"
    assert team.log(ana, "refunds", key="refunds")["thread"]["state"] == "open"


@pytest.mark.parametrize("end", ["kept", "dismissed", "old"])
def test_a_merged_threads_step_is_its_holders_until_kept_dismissed_or_old(server, ana, ben, team, end):
    note = team.log(ana, "refunds", next_step="Turn the flag on", people=[ben.name], days_ago=20)
    team.report(ana, note)
    assert (state(ana, note), state(ben, note)) == (("merged", False), ("merged", True))
    if end == "kept":
        ben.save(team.project, "Turn the flag on", type="action", continues=note["id"])
    elif end == "dismissed":
        ben.change(note, status="resolved")
    else:
        aged = "UPDATE handoffs SET current_until = current_until - interval '14 days' WHERE thread_id = $1"
        server.sql(aged, note["thread"]["id"])
    assert state(ben, note) == ("merged", False)


def test_dismissing_a_merged_step_leaves_another_authors_to_them(ana, ben, team):
    anas, bens = team.log(ana, "refunds"), team.log(ben, "refunds")
    team.report(ben, bens)
    ben.change(bens, status="resolved")
    assert [state(ana, anas)[1], state(ben, anas)[1], state(ben, bens)[1]] == [True, False, False]
