"""The newest statement wins, and a call that is sent again arrives once."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

GREEN, RED = "CI is green", "CI is red"


def summaries(member, project):
    return [note["summary"] for note in member.call("GET", "/notes", params={"project": project})["notes"]]


def post(member, call, project, summary, **fields):
    note = {"project": project, "summary": summary, **fields}
    return member.http.post("/notes", json=note, headers={"Idempotency-Key": call})


def on_branch(member, project, branch):
    ref = f"s_{secrets.token_hex(8)}"
    member.call("POST", "/sessions", json={"project": project, "session_ref": ref, "branch": branch})
    return {"session_ref": ref}


@pytest.mark.parametrize("apart", [None, 0, 1, 3_600], ids=["online", "one second", "seconds", "hours"])
def test_green_red_green_is_three_notes_and_ends_on_green(ana, project, apart):
    start = datetime.now(UTC) - timedelta(days=1)
    for step, summary in enumerate((GREEN, RED, GREEN)):
        dated = {} if apart is None else {"date": (start + timedelta(seconds=step * apart)).isoformat()}
        assert ana.save(project, summary, **dated)["saved"] == "created"
    assert summaries(ana, project) == [GREEN, RED, GREEN]


def test_a_repeat_after_a_teammates_note_is_one_note_and_the_newest(ana, ben, project):
    first = ana.save(project, GREEN)
    ben.save(project, RED)
    assert ana.save(project, GREEN)["id"] == first["id"]
    assert summaries(ben, project) == [GREEN, RED]


def test_equal_text_on_another_branch_is_another_note(ana, project):
    main, fix = (on_branch(ana, project, branch) for branch in ("main", "fix"))
    saved = [ana.save(project, GREEN, **session) for session in (main, fix, fix)]
    assert [(note["saved"], note["branch"]) for note in saved] == [
        ("created", "main"),
        ("created", "fix"),
        ("unchanged", "fix"),
    ]


@pytest.mark.parametrize("status", ["resolved", "retired", "retracted", "superseded"])
def test_a_blocker_that_comes_back_is_open_and_the_old_one_stays_closed(ana, ben, project, status):
    old = ana.save(project, "Staging is down", type="blocker")
    if status == "superseded":
        ben.save(project, "Staging is up", supersedes=old["id"])
    else:
        ana.change(old, status=status, reason="It is up")
    new = ana.save(project, "Staging is down", type="blocker")
    assert [note["id"] for note in ana.call("GET", "/actions", params={"project": project})["notes"]] == [new["id"]]
    assert ana.get(old)["status"] == status


def test_a_retried_call_has_its_first_result_after_later_notes_and_an_edit(ana, project):
    first = post(ana, "call-1", project, GREEN)
    ana.save(project, RED)
    ana.change(first.json(), summary="CI was green")
    again = post(ana.with_agent_token(), "call-1", project, GREEN, date=datetime.now(UTC).isoformat())
    assert again.status_code == first.status_code == 201
    assert [again.json()[name] for name in ("id", "notices")] == [first.json()[name] for name in ("id", "notices")]
    assert summaries(ana, project) == [RED, "CI was green"]


def test_a_retried_call_does_not_bring_back_an_erased_note(server, ana, project):
    word = secrets.token_hex(4)
    ana.call("DELETE", f"/notes/{post(ana, 'call-1', project, f'Oops {word}').json()['id']}")
    assert post(ana, "call-1", project, f"Oops {word}").status_code == 409
    assert server.tables_holding(word) == []


def test_a_calls_id_belongs_to_its_member_and_swallows_no_other_note(ana, ben, project):
    replies = [post(member, "call_0", project, text) for member, text in ((ana, GREEN), (ben, GREEN), (ana, RED))]
    assert len({reply.json()["id"] for reply in replies}) == 3


def test_a_refused_call_does_not_use_up_its_id(ana, project):
    assert post(ana, "call-1", project, GREEN, supersedes="n_000000000000").status_code == 400
    assert post(ana, "call-1", project, GREEN).status_code == 201


def test_calls_that_race_their_own_retries_arrive_once_each(ana, project):
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda n: post(ana, f"call-{n % 3}", project, f"Run {n % 3}"), range(18)))
    assert {reply.status_code for reply in replies} == {201}
    assert sorted(summaries(ana, project)) == ["Run 0", "Run 1", "Run 2"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("header", [True, False], ids=["header", "tool use id"])
async def test_a_tool_call_and_its_queued_copy_are_one_note(ana, project, mode, header):
    ana.headers = ana.headers | ({"Idempotency-Key": "toolu_1"} if header else {})
    meta = {"claudecode/toolUseId": "other" if header else "toolu_1"}
    async with ana.agent(mode=mode) as agent:
        await agent.client.call_tool("cully_log", {"project": project, "summary": GREEN}, meta=meta)
    ana.save(project, RED)
    assert post(ana, "toolu_1", project, GREEN).is_success
    assert summaries(ana, project) == [RED, GREEN]


def test_a_retried_edit_does_not_undo_a_later_one(ana, project):
    note = ana.save(project, "Draft")
    edit = {"json": {"summary": RED}, "headers": {"Idempotency-Key": "edit-1"}}
    ana.call("PATCH", f"/notes/{note['id']}", **edit)
    ana.change(note, summary=GREEN)
    ana.call("PATCH", f"/notes/{note['id']}", **edit)
    assert summaries(ana, project) == [GREEN]
