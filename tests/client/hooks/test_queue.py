import fcntl
import json
import re
import uuid

import pytest


def queued(desk):
    return sorted(desk.machine.cully_home.glob("servers/*/*/queue/*.json"))


def call_ids(desk):
    return re.findall(r"(?i)idempotency-key: (\S+)", desk.relay.received.decode())


def test_each_queued_call_is_sent_in_order_under_its_own_id(desk):
    session = desk.session()
    desk.relay.down()
    for number, colour in (1, "green"), (2, "red"), (2, "red"), (3, "green"):
        session.save_failed(f"toolu_{number}", project=desk.project, summary=f"CI is {colour}")
    entry = json.loads(queued(desk)[0].read_text())
    del entry["call_id"]
    queued(desk)[0].with_name("1-0123456789abcdef.json").write_text(json.dumps(entry))
    desk.relay.up()
    desk.machine.cully("list", cwd=desk.repository)
    assert call_ids(desk) == ["1-0123456789abcdef", "toolu_1", "toolu_2", "toolu_3"]


def summaries(desk):
    return [note["summary"] for note in desk.notes()]


def wait_for_the_sender(desk):
    (lock,) = desk.machine.cully_home.glob("servers/*/*/sender.lock")
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)


def test_on_a_slow_link_one_start_sends_the_queue_in_the_background_and_says_what_waits(desk):
    desk.relay.down()
    for step in ("First", "Second", "Third"):
        desk.session().save_failed(project=desk.project, summary=f"{step} step")
    desk.relay.up()
    desk.machine.limit(QUEUE_SECONDS=0.1)
    desk.relay.connect_seconds = 0.25
    brief = desk.session().start()
    assert re.search(r"[123] queued notes? on this machine, not saved yet", brief) and "> Third step" in brief
    wait_for_the_sender(desk)
    assert (summaries(desk), queued(desk)) == (["Third step", "Second step", "First step"], [])
    desk.relay.connect_seconds = 0
    assert "queued" not in desk.session().start()


def test_a_brief_without_the_server_counts_all_that_waits_and_quotes_only_its_own_project(desk):
    desk.relay.down()
    desk.machine.cully("log", "Ours", cwd=desk.repository, check=False)
    desk.machine.cully("log", "Theirs", "--project=other", check=False)
    brief = desk.session().start()
    assert "2 queued notes" in brief and "> Ours" in brief and "Theirs" not in brief


def test_a_refused_note_is_named_by_the_command_and_in_the_brief_and_holds_up_no_other(desk):
    desk.relay.down()
    desk.session().save_failed(project=desk.project, summary="Refused", type="wrong")
    desk.session().save_failed(project=desk.project, summary="Saved")
    desk.relay.up()
    assert ".refused" in desk.machine.cully("list", cwd=desk.repository).stderr
    assert "Tell the user: 1 queued note could not be saved" in desk.session().start()
    assert summaries(desk) == ["Saved"]


@pytest.mark.parametrize("writer", ["agent", "person"])
def test_a_note_is_held_back_when_its_repository_is_disabled_whatever_its_project_is_called(desk, writer):
    name = f"shop-{uuid.uuid4().hex}"
    (desk.repository / ".cully.toml").write_text(f'project = "{name}"\n')
    desk.session().start()
    desk.relay.down()
    if writer == "agent":
        desk.session().save_failed(project=name, summary="Second thoughts")
    else:
        desk.machine.cully("log", "Second thoughts", cwd=desk.repository, check=False)
    desk.machine.cully("disable", cwd=desk.repository)
    desk.relay.up()
    assert "disabled for" in desk.machine.cully("status", check=False).stdout
    assert b"Second thoughts" not in desk.relay.received


def test_a_persons_queued_rule_is_saved_as_it_would_have_been_at_once(desk):
    desk.machine.cully("disable", cwd=desk.repository)
    desk.relay.down()
    desk.machine.cully("log", "Use pnpm", "--type=rule", cwd=desk.repository, check=False)
    desk.relay.up()
    desk.machine.cully("status", check=False)
    assert [(note["status"], note["approved_by"]) for note in desk.notes()] == [("active", desk.member.name)]


def test_a_note_is_never_sent_as_another_member(desk, ben):
    desk.relay.down()
    desk.session().save_failed(project=desk.project, summary="Under the first sign-in")
    desk.relay.up()
    desk.machine.cully("login", desk.relay.url, "--token-stdin", stdin=ben.token)
    desk.session().start()
    desk.machine.cully("status", check=False)
    assert desk.notes() == [] and len(queued(desk)) == 1


@pytest.mark.parametrize("offline", [("green", "red", "green"), ("green", "red"), ()])
def test_green_red_green_are_three_notes_in_order_however_many_were_queued(desk, offline):
    desk.relay.down()
    for colour in offline:
        desk.machine.cully("log", f"CI is {colour}", cwd=desk.repository, check=False)
    desk.relay.up()
    for colour in ("green", "red", "green")[len(offline) :]:
        desk.machine.cully("log", f"CI is {colour}", cwd=desk.repository)
    desk.machine.cully("status", check=False)
    assert summaries(desk) == ["CI is green", "CI is red", "CI is green"]


def test_a_note_on_which_the_server_keeps_failing_is_set_aside_for_the_next(desk, server):
    name = f"poison_{uuid.uuid4().hex}"
    desk.relay.down()
    for summary in (name, "Next"):
        desk.session().save_failed(project=desk.project, summary=summary)
    desk.relay.up()
    server.sql(f"ALTER TABLE notes ADD CONSTRAINT {name} CHECK (summary <> '{name}') NOT VALID")
    try:
        said = [desk.machine.cully("list", cwd=desk.repository).stderr for _ in range(3)]
    finally:
        server.sql(f"ALTER TABLE notes DROP CONSTRAINT {name}")
    assert [".refused" in words for words in said] == [False, False, True]
    assert summaries(desk) == ["Next"]
