import fcntl
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.servers import wait_for


def label(desk, session):
    checks = [{"command": "pytest", "result": "passed"}]
    summary = f"Done after {len(desk.notes())} notes"
    arguments = session.rewritten("cully_log", project=desk.project, summary=summary, checks=checks)
    return desk.member.get(desk.member.call("POST", "/notes", json=arguments))["checks"][0]["evidence"]


def failure(session, **fields):
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": "Exit code 1"}
    return json.dumps(session.payload("PostToolUseFailure", **call | fields)).encode()


def sent(payload):
    return lambda desk, session: desk.machine.hook("claude-code", "PostToolUseFailure", payload(session))


def timed_out(desk, session):
    """The hook's time runs out once it has reached its journal, and it ends once it has recorded that."""
    deadline, end = desk.machine.folder / "deadline", desk.machine.folder / "end"
    os.mkfifo(deadline)
    os.mkfifo(end)
    desk.machine.limit(HOOK_SECONDS=str(deadline), LATE_FAULT_SECONDS=str(end))
    with ThreadPoolExecutor(1) as thread, desk.journal_path().open() as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        hook = thread.submit(session.run, "pytest", 1)
        wait_for(lambda: any(desk.machine.cully_home.glob("gaps/*")), "the hook to reach its journal")
        deadline.write_text("")
        wait_for(desk.faults, "the fault's record")
        end.write_text("")
        hook.result()
    desk.machine.limit()


def disabled(desk, session):
    desk.machine.environment["CULLY_DISABLE"] = "1"
    session.run("pytest", 1)
    del desk.machine.environment["CULLY_DISABLE"]


MISSES = {
    "cut off": sent(lambda session: failure(session)[:-9]),
    "not UTF-8": sent(lambda session: failure(session).replace(b"code 1", b"code 1\xff")),
    "unknown shape": sent(lambda session: failure(session, tool_input={"command": ["pytest"]})),
    "oversized": sent(lambda session: failure(session, error="x" * 33 * 2**20)),
    "timed out": timed_out,
    "disabled": disabled,
}


@pytest.mark.parametrize("miss", MISSES)
def test_a_pass_before_a_missed_call_is_claimed_until_the_check_runs_again(desk, miss):
    session = desk.session()
    session.run("pytest")
    MISSES[miss](desk, session)
    assert label(desk, session) == "claimed"
    session.run("pytest")
    assert label(desk, session) == "observed"


def test_another_sessions_miss_and_an_unreadable_prompt_cost_no_label(desk):
    session, other = desk.session(), desk.session()
    session.run("pytest")
    other.run("ls")
    timed_out(desk, other)
    desk.machine.hook("claude-code", "UserPromptSubmit", b"{")
    assert label(desk, session) == "observed"
