import json
from itertools import permutations

import pytest

from harness.servers import unique
from tests.support.threads import apart, state, together, told


def test_a_work_branch_has_one_thread_whoever_writes_and_its_goal_is_the_latest_task(ana, ben, team):
    first = team.log(ana.with_agent_token(), "refunds", task="Retry refunds")
    other = team.log(ana, "search", task="Retry refunds")
    second, third = team.log(ben, "refunds", task="Retry twice"), team.log(ben, "refunds")
    assert together(first, second, third)
    assert apart(first, other)
    (thread,) = team.board(ana, branch="refunds")
    assert (thread["goal"], thread["count"], thread["holder"]) == ("Retry twice", 3, ben.name)
    assert f"It starts thread {thread['id']}, which is open." in told(first)
    assert f"It joins thread {thread['id']} (3 handoffs), which is open." in told(third)


def test_two_forks_have_two_branches_and_the_projects_own_remote_is_no_fork(ana, ben, team, project):
    own, named = team.log(ana, "fix"), team.log(ana, "fix", checkout={"remote": project})
    forks = [team.log(ben, "fix", checkout={"remote": f"github.com/{name}/shop"}) for name in ("one", "two")]
    assert together(own, named)
    assert apart(own, *forks)


@pytest.mark.parametrize(
    ("branch", "on_trunk", "shared"),
    [("main", None, False), ("release/2", None, False), ("stable", True, False), ("main", False, True)],
)
def test_a_trunk_is_what_the_client_says_or_else_a_usual_name(ana, ben, team, branch, on_trunk, shared):
    assert together(*(team.log(each, branch, checkout={"on_trunk": on_trunk}) for each in (ana, ben))) == shared


def test_on_a_trunk_a_session_keeps_its_thread_until_its_task_differs(ana, team, session):
    at = {"session": session(ana), "checkout": {"files": ["a.py"]}}
    first, second = team.log(ana, "main", task="Speed up search", **at), team.log(ana, "main", **at)
    third, fourth = team.log(ana, "main", task="Fix the footer", **at), team.log(ana, "main", **at)
    assert together(first, second, team.log(ana, "main", task="speed up  search.", **at))
    assert together(third, fourth)
    assert apart(first, third)


def test_on_a_trunk_an_authors_open_thread_is_found_by_task_or_by_most_files(ana, ben, team):
    def on_main(member, *files, **fields):
        return team.log(member, "main", checkout={"files": files}, **fields)

    first = on_main(ana, "a.py", "b.py", "c.py", task="Speed up search")
    assert together(first, on_main(ana, "a.py", "b.py", "d.py"), on_main(ana, "a.py", task="Speed up search"))
    assert apart(first, on_main(ana, "a.py", "x.py", "y.py"), on_main(ben, "a.py", task="Speed up search"))
    assert together(first, on_main(ana, task="Speed up search", done=True))
    assert apart(first, on_main(ana, task="Speed up search"), team.log(ana), team.log(ana))


def test_other_work_in_the_same_file_leaves_a_threads_step_standing(ana, team):
    at = {"checkout": {"files": ["rdb.c"]}}
    leak = team.log(ana, "main", task="Close the file handle that leaks", **at)
    assert apart(leak, team.log(ana, "main", task="Correct a log message", done=True, **at))
    assert together(leak, team.log(ana, "main", task="Stop leaking file handles", **at))


def test_a_hotfix_on_a_trunk_leaves_the_branchs_thread_alone(ana, team, session):
    working = session(ana)
    feature = team.log(ana, "refunds", session=working, checkout={"files": ["pay.py"]})
    same_session = team.log(ana, "main", session=working, checkout={"files": ["footer.html"]})
    assert apart(feature, same_session, team.log(ana, "main", checkout={"files": ["pay.py"]}))
    assert state(ana, feature) == ("open", True)


def test_continues_joins_from_anywhere_and_the_work_stays_on_its_branch(ana, ben, team):
    first = team.log(ana, "refunds")
    review = team.log(ben, "main", continues=first["id"])
    assert together(first, review)
    assert (ben.get(review)["continues"], state(ana, first)) == (first["id"], ("open", False))
    assert team.to_check(ana) == [(first["id"], False)]
    assert together(first, team.log(ana, "refunds"))


def test_stacked_branches_are_threads_of_their_own(ana, team, session):
    working = session(ana)
    base, top = team.log(ana, "part-1", session=working), team.log(ana, "part-2", session=working)
    team.report(ana, base)
    assert (state(ana, base)[0], state(ana, top)) == ("merged", ("open", True))


def test_a_thread_that_went_on_to_another_branch_is_not_pulled_back(ana, team):
    base = team.log(ana, "part-1")
    top = team.log(ana, "part-2", continues=base["id"])
    assert apart(top, team.log(ana, "part-1"))
    assert state(ana, top) == ("open", True)


def test_private_handoffs_change_nothing_that_others_see(ana, ben, team):
    shared = team.log(ana, "refunds")
    before = team.board(ben, all=True), ben.get(shared), team.to_check(ben)
    private = team.log(ana, "refunds", visibility="private", continues=shared["id"], people=[ben.name], blocker="Mine")
    assert apart(shared, private)
    assert private["thread"]["holder"] == ana.name
    assert together(private, team.log(ana, "refunds", visibility="private", done=True))
    assert (team.board(ben, all=True), ben.get(shared), team.to_check(ben)) == before


def test_continues_and_done_are_refused_where_they_mean_nothing(ana, ben, team, project):
    private, fact = team.log(ana, visibility="private"), ana.save(project, "A fact", type="fact")
    elsewhere = ana.save(unique("other"), "Elsewhere")
    for member, fields, words in [
        (ana, {"continues": private["id"]}, "cannot continue a private handoff"),
        (ben, {"continues": private["id"]}, "was not found"),
        (ana, {"continues": fact["id"]}, "is not a handoff"),
        (ana, {"continues": elsewhere["id"]}, f"names a handoff of {elsewhere['project']}"),
        (ana, {"done": True, "type": "fact"}, "is for a handoff"),
    ]:
        reply = member.http.post("/notes", json={"project": project, "summary": "Next"} | fields)
        assert reply.is_client_error
        assert words in reply.text


async def test_an_agent_continues_and_finishes_a_thread(ana, ben, team, project):
    first = team.log(ana)
    async with ben.agent() as agent:
        reply = await agent.call("cully_log", project=project, summary="Shipped", continues=first["id"], done=True)
    assert f"It joins thread {first['thread']['id']} (2 handoffs), which is done." in reply


def test_a_note_that_arrives_late_takes_its_place_by_date(ana, team):
    newest = team.log(ana, "refunds", done=True)
    late = team.log(ana, "refunds", days_ago=1)
    assert together(newest, late)
    assert state(ana, late) == ("done", False)
    assert f"A later handoff, {newest['id']}, says where the work stands." in told(late)


@pytest.mark.parametrize("place", [{"branch": "fix"}, {"branch": "main", "task": "Fix it"}])
def test_an_import_makes_the_same_threads_in_any_order(ana, team, place):
    lines = [
        {"summary": name, "date": f"2025-01-0{day}", "next_step": "Go on", "done": name == "b"} | place
        for day, name in enumerate("abc", start=1)
    ]
    for order in permutations(lines):
        team.project = unique("imported")
        ana.import_notes(team.project, order)
        assert team.lines(ana) == [["a", "b"], ["c"]], order


def test_threads_survive_an_export(fresh_server, server, ana, ben, team, project, session):
    team.log(ana, "refunds", task="Retry refunds")
    (reading := session(ben)).brief()
    team.log(ben, "refunds", session=reading, blocker="No keys", checkout={"remote": "github.com/ben/shop"})
    team.log(ana, "search"), team.log(ben, "search")
    team.report(ana, team.log(ben, "fix"), "reverted")
    team.log(ana, continues=team.log(ben, "fix")["id"], done=True)
    _, *lines = map(json.loads, ana.http.get("/export", params={"project": project}).text.splitlines())
    importer, _ = (fresh_server.add_member(name=each.name) for each in (ana, ben))
    importer.import_notes(project, lines)
    names = ("thread", "work", "remote", "on_trunk", "continues", "done")
    for line in lines:
        assert [importer.get(line)[name] for name in names] == [ana.get(line)[name] for name in names]


def test_the_board_filters_and_pages(ana, ben, team, project):
    billing = team.log(ana, "refunds", checkout={"files": ["services/billing/pay.py"]}, people=[ben.name])
    app, finished = team.log(ana, "ios", checkout={"files": ["services/bill.py"]}), team.log(ana, done=True)

    def newest(member, **filters):
        return [each["newest"]["id"] for each in team.board(member, **filters)]

    assert newest(ana) == [app["id"], billing["id"]]
    assert newest(ana, path="./services/billing/") == newest(ben, person="me") == [billing["id"]]
    assert newest(ana, path="services/bill") == []
    page = ana.call("GET", "/threads", params={"project": project, "all": True, "limit": 2})
    assert [each["newest"]["id"] for each in page["threads"]] == [finished["id"], app["id"]]
    assert newest(ana, all=True, cursor=page["next_cursor"]) == [billing["id"]]
