import os
import subprocess

import pytest

REQUEST = "Retry failed refunds. Do not change the default timeout."
CODE = "".join(f"attempt_{number} = refund(order, wait={number})\n" for number in range(8))


@pytest.fixture
def cut_off(desk):
    desk.machine.git(desk.repository, "switch", "--create", "refunds")
    session = desk.session()
    session.prompt(REQUEST)
    (desk.repository / "refunds.py").write_text(CODE)
    session.edit("refunds.py")
    todos = [{"content": text, "status": "pending"} for text in ("Add the jitter", "Document it")]
    session.send("PostToolUse", tool_name="TodoWrite", tool_input={"todos": todos})
    session.run("make test", exit_code=2)
    session.send("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")
    return session


def handoff(desk, *arguments, **options):
    return desk.machine.cully("handoff", *arguments, cwd=desk.repository, **options)


def test_it_is_saved_for_a_teammate_with_its_branch_checks_and_marks_and_then_is_covered(desk, cut_off, ben):
    done = handoff(desk, "--to", ben.name.upper(), "--yes")
    (note,) = desk.notes()
    assert REQUEST in done.stdout
    assert "not committed, so nobody else can have it" in done.stderr
    assert (note["task"], note["next_step"]) == (REQUEST, "Add the jitter; Document it")
    assert (note["branch"], note["files"], note["people"]) == ("refunds", ["refunds.py"], [ben.name])
    assert [(check["command"], check["result"], check["evidence"]) for check in note["checks"]] == [
        ("make test", "failed", "observed")
    ]
    assert note["work"]["added"]["refunds.py"]
    assert note["thread"]["holder"] == ben.name
    assert "recorded automatically" not in desk.session().start()
    assert "No session on this machine" in handoff(desk, "--yes", check=False).stderr


def test_nothing_is_saved_or_sent_without_a_persons_word_or_for_a_stranger(desk, cut_off):
    assert "Add --yes" in handoff(desk, check=False).stderr
    assert "is no member" in handoff(desk, "--to", "nobody-here", "--yes", check=False).stderr
    agents = desk.member.call("POST", "/tokens", json={"kind": "agent"})["token"]
    desk.machine.environment["CULLY_TOKEN"] = agents
    assert "An agent cannot" in handoff(desk, "--yes", check=False).stderr
    del desk.machine.environment["CULLY_TOKEN"]
    assert answered(desk, "n") == 1
    assert desk.notes() == []
    assert b"jitter" not in desk.relay.received
    assert answered(desk, "y") == 0
    assert len(desk.notes()) == 1


def answered(desk, answer):
    keyboard, terminal = os.openpty()
    with open(keyboard, "w") as keys, open(terminal) as stdin:
        print(answer, file=keys, flush=True)
        command = [desk.machine.command, "handoff"]
        return subprocess.run(command, stdin=stdin, cwd=desk.repository, env=desk.machine.environment).returncode


def test_it_says_what_keeps_the_work_from_a_teammate(desk, cut_off):
    def git(*words):
        desk.machine.git(desk.repository, *words)

    git("update-ref", "refs/remotes/origin/main", "main")
    git("add", "refunds.py")
    git("commit", "--message", "Retry")
    assert "not pushed" in handoff(desk, check=False).stderr
    git("update-ref", "refs/remotes/origin/refunds", "refunds")
    assert "nobody else" not in handoff(desk, check=False).stderr
    git("switch", "main")
    assert "nobody else" not in handoff(desk, "--yes").stderr
    (note,) = desk.notes()
    assert (note["branch"], note["work"]["pushed"], list(note["work"]["added"])) == ("refunds", True, ["refunds.py"])


def test_it_takes_no_marks_when_uncommitted_work_was_carried_to_another_branch(desk, cut_off):
    desk.machine.git(desk.repository, "switch", "main")
    assert "cannot tell from here" in handoff(desk, "--yes").stderr
    (note,) = desk.notes()
    assert (note["branch"], note["work"]) == ("refunds", None)


def test_a_session_that_was_only_told_to_continue_hands_on_the_request_that_it_took_over(desk, cut_off):
    successor = desk.session("codex")
    successor.start()
    successor.prompt("continue")
    successor.edit("jitter.py")
    handoff(desk, "--yes")
    assert [note["task"] for note in desk.notes()] == [REQUEST]
    assert "recorded automatically" not in desk.session().start()
