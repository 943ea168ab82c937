import json
import os
from datetime import UTC, datetime

import pytest

from cully.shared.limits import BRIEF_TOKENS
from cully.shared.text import estimated_tokens

REQUEST = "Retry failed refunds with a backoff. Do not change the default timeout."
WORDS = "The retry loop is in; the jitter is still missing."
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def writes(session, **line):
    with session.transcript.open("a") as transcript:
        print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **line}), file=transcript)


def says(session, text, **marks):
    if session.agent == "codex":
        item = {"type": "AgentMessage", "content": [{"type": "Text", "text": text}]}
        writes(session, type="event_msg", payload={"type": "item_completed", "item": item})
    else:
        message = {"content": [{"type": "text", "text": text}]}
        writes(session, type="assistant", cwd=str(session.folder), message=message, **marks)


def hits_the_limit(session):
    says(session, "API Error: 429", isApiErrorMessage=True, error="rate_limit")
    session.send("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")


def uses(session, tool, response=None, **arguments):
    session.send("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=response)


def hands_off(desk, session):
    desk.member.call("POST", "/notes", json=session.rewritten("cully_log", project=desk.project, summary="Half done"))
    session.saved(project=desk.project)


def at_work(desk, agent="claude-code", request=REQUEST, file="refunds.py"):
    session = desk.session(agent)
    session.prompt(request)
    session.edit(file)
    return session


def kept(desk):
    return "".join(path.read_text() for path in desk.machine.cully_home.glob("records/*"))


def test_another_agent_continues_from_the_request_after_a_rate_limit_and_none_of_it_is_sent(desk):
    desk.machine.cully("config", "push", "off")
    session = desk.session()
    session.prompt("hello")
    session.prompt(f"Retry failed refunds, as {TOKEN}.\n{'Some background. ' * 2_000}Do not change the default.")
    for number, subject in enumerate(("Write the loop", "Add the jitter", "Document the backoff"), start=1):
        uses(session, "TaskCreate", {"task": {"id": str(number)}}, subject=subject, description="")
    session.edit("refunds.py")
    uses(session, "TaskUpdate", taskId="1", status="completed")
    uses(session, "TaskUpdate", taskId="2", status="in_progress")
    session.prompt("Cap it at five attempts")
    session.prompt("ok, go on")
    says(session, WORDS)
    hits_the_limit(session)

    brief = desk.session("codex").start()
    desk.relay.down()
    for text in (brief, desk.session("cursor").start()):
        assert "claude-code · last worked less than a minute ago · stopped by a rate limit\n" in text
        assert "> request: Retry failed refunds, as [masked]." in text
        assert (
            f"Do not change the default.\n> latest request: Cap it at five attempts\n> last words: {WORDS}\n"
            "> to do: Add the jitter (begun)\n> to do: Document the backoff\n> branch: main\n> edited: refunds.py"
        ) in text
        assert estimated_tokens(text) <= BRIEF_TOKENS
    assert TOKEN not in kept(desk)
    assert b"refunds.py" in desk.relay.received
    private = (b"Retry failed", b"background", b"five attempts", b"jitter", b"backoff", b"rate limit", b"rate_limit")
    assert [words for words in private if words in desk.relay.received] == []


@pytest.mark.parametrize(
    ("agent", "tool", "items", "text"),
    [("claude-code", "TodoWrite", "todos", "content"), ("codex", "update_plan", "plan", "step")],
)
def test_a_killed_session_leaves_its_latest_list_and_the_last_words_of_its_transcript(desk, agent, tool, items, text):
    session = at_work(desk, agent)
    uses(session, tool, **{items: [{text: "Dropped idea", "status": "pending"}] * 3})
    uses(session, tool, **{items: [{text: "Loop", "status": "completed"}, {text: "Jitter", "status": "pending"}]})
    says(session, "Starting.")
    says(session, f"{WORDS} I used {TOKEN}")
    with session.transcript.open("a") as transcript:
        transcript.write('{"type":"assistant","AgentMessage')
    brief = desk.session().start()
    assert "why it stopped is unknown · that session may still be running" in brief
    assert f"> request: {REQUEST}\n> last words: {WORDS} I used [masked]\n> to do: Jitter\n> branch" in brief


def test_a_turn_that_ended_leaves_its_reply_and_the_request_that_began_the_work(desk):
    session = desk.session("cursor")
    for prompt in ("What does refunds.py do?", "And who calls it?", REQUEST):
        session.prompt(prompt)
    session.edit("refunds.py")
    session.prompt("Name it retry_refund")
    session.prompt(session.stop(WORDS) or "Cully: unsaved work.")
    session.send("SessionEnd")
    assert (
        f" · ended\n> request: What does refunds.py do?\n> then: {REQUEST}\n"
        f"> latest request: Name it retry_refund\n> last words: {WORDS}\n"
    ) in desk.session().start()


def test_a_request_that_fails_before_any_edit_is_kept_until_a_successor_hands_off(desk):
    answered, session = desk.session(), desk.session("codex")
    answered.prompt("What does the ledger do?")
    answered.stop()
    session.prompt(REQUEST)
    writes(session, payload={"type": "task_complete", "error": {"codex_error_info": "usage_limit_exceeded"}})
    successor = desk.session()
    brief = successor.start()
    assert f"stopped by a rate limit\n> request: {REQUEST}" in brief
    assert "ledger" not in brief
    hands_off(desk, successor)
    assert REQUEST not in desk.session().start() + kept(desk)


def test_after_a_compaction_its_own_work_comes_first_and_another_branchs_gets_a_line(desk):
    desk.machine.git(desk.repository, "switch", "--create", "invoices")
    at_work(desk, "codex", "Number the invoices", "invoices.py")
    desk.machine.git(desk.repository, "switch", "--create", "refunds")
    desk.member.save(desk.project, "An earlier handoff")
    session = at_work(desk)
    uses(session, "TodoWrite", todos=[{"content": "Add the jitter", "status": "pending"}])
    session.send("PreCompact")
    own = f"This session · its context was compacted\n> request: {REQUEST}\n> to do: Add the jitter\n"
    brief = session.start("compact")
    assert brief.split("\n", 2)[2].startswith(own)
    assert "On another branch: codex" in brief
    assert "> branch: invoices · request: Number the invoices\n" in brief
    assert "invoices.py" not in brief
    desk.machine.git(desk.repository, "switch", "invoices")
    brief = desk.session().start()
    assert "> request: Number the invoices\n> branch: invoices\n> edited: invoices.py" in brief
    assert "On another branch: claude-code · last worked less than a minute ago · its context was compacted" in brief


def test_it_stands_after_this_branchs_thread_also_offline_and_in_the_printed_brief(desk):
    desk.machine.git(desk.repository, "switch", "--create", "refunds")
    desk.member.save(desk.project, "Retries are designed", next_step="Build them", checkout={"branch": "refunds"})
    at_work(desk)
    briefs = [desk.machine.cully("brief", cwd=desk.repository).stdout, desk.session("codex").start()]
    desk.relay.down()
    for brief in (*briefs, desk.session("codex").start()):
        assert brief.index("Build them") < brief.index(f"> request: {REQUEST}")


def test_its_own_handoff_clears_it_and_the_next_request_is_the_first(desk):
    session = at_work(desk)
    for number, subject in enumerate(("Add the jitter", "Document it")):
        uses(session, "TaskCreate", {"task": {"id": str(number)}}, subject=subject)
    says(session, WORDS)
    hands_off(desk, session)
    assert REQUEST not in kept(desk)
    session.prompt("Log each attempt")
    session.edit("logs.py")
    assert "> request: Log each attempt\n> branch" in desk.session().start()
    uses(session, "TaskUpdate", taskId="0", status="completed")
    assert "> request: Log each attempt\n> to do: Document it\n> branch" in desk.session().start()


def test_a_successors_handoff_clears_it_even_if_the_session_goes_on_before_the_next_start(desk):
    session = at_work(desk)
    session.prompt("Cap it at five attempts")
    hits_the_limit(session)
    successor = desk.session("codex")
    successor.start()
    hands_off(desk, successor)
    session.prompt("Log each attempt")
    session.edit("logs.py")
    for _ in range(2):
        assert "> request: Log each attempt\n> branch" in desk.session().start()
    assert "five attempts" not in kept(desk)


def test_nothing_is_kept_where_cully_is_off_nor_read_from_a_transcript_of_such_a_time(desk):
    outside = desk.session(folder=desk.machine.repository("diary", "github.com/me/diary"))
    session = at_work(desk)
    for each in (outside, session):
        each.prompt("My private plan")
        each.edit("plan.md")
        uses(each, "TodoWrite", todos=[{"content": "A private step", "status": "pending"}])
        each.stop("A private reply")
        desk.machine.environment["CULLY_DISABLE"] = "1"
    says(session, "Some private words")
    del desk.machine.environment["CULLY_DISABLE"]
    brief = desk.session().start()
    assert REQUEST in brief
    assert "private" not in brief + kept(desk)


def test_a_record_is_its_members_alone_and_goes_after_a_week_or_with_the_sign_in(desk):
    at_work(desk)
    (path,) = desk.machine.cully_home.glob("records/*")
    assert path.stat().st_mode & 0o077 == 0
    os.utime(path, (0, path.stat().st_mtime - 7 * 86_400 - 1))
    desk.session().start()
    assert not path.exists()
    at_work(desk)
    assert REQUEST in kept(desk)
    desk.machine.cully("logout", "--keep-token")
    assert kept(desk) == ""


NO_PERSONS = {
    "claude-code": [
        '<teammate-message teammate_id="lead">Rename the ledger</teammate-message>',
        'Another Claude session sent a message:\n<cross-session-message from="a">The ledger</cross-session-message>',
        '\n<cross-session-message from="a">Rename the ledger</cross-session-message>',
        "<system-reminder>The ledger was changed</system-reminder>",
        "<task-notification>The ledger is built</task-notification>\nRead the ledger's output.",
        "[SYSTEM NOTIFICATION - NOT USER INPUT]\nThe ledger is built",
        "Stop hook feedback:\nCully: unsaved work in the ledger",
    ],
    "codex": ['<hook_prompt hook_run_id="1">The ledger</hook_prompt>', "<turn_aborted>The ledger</turn_aborted>"],
    "cursor": ["<system_reminder>The ledger was changed</system_reminder>"],
}


@pytest.mark.parametrize("agent", NO_PERSONS)
def test_text_that_no_person_wrote_is_no_request_and_is_not_sent(desk, agent):
    session = at_work(desk, agent)
    for text in (*NO_PERSONS[agent], session.stop()):
        session.prompt(text)
    assert kept(desk).count('"request"') == 1 and b"ledger" not in desk.relay.received
    assert f"> request: {REQUEST}\n" in desk.session().start()


def test_a_persons_words_are_kept_without_the_reminders_around_them(desk):
    words, reminder = "Cully: why is <system-reminder> in the log?", "<system-reminder>\nPlan mode\n</system-reminder>"
    at_work(desk, request=f"{reminder}\n{words}\n{reminder}")
    assert [json.loads(line)["text"] for line in kept(desk).split("\n") if line] == [words]
