import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cully.local.journal import MOST_BYTES, Journal, prune_journals

STARTS = {"claude-code": "SessionStart", "codex": "SessionStart", "cursor": "sessionStart"}


def test_bad_input_gives_exit_zero_no_output_and_a_line_in_the_log(desk):
    for agent, event in STARTS.items():
        good = desk.session(agent).payload(event)
        gone = desk.session(agent, desk.machine.home / "gone").payload(event)
        wrong = {name: 7 if name != "cursor_version" else value for name, value in good.items()}
        for payload in (b"", b"\xff\x00secret", b"[]", b"[" * 100_000, {}, wrong, gone):
            before = len(desk.faults())
            done = desk.machine.hook(agent, event, payload)
            assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), payload
            assert len(desk.faults()) == before + 1, payload
        assert desk.machine.hook(agent, event, b"\xef\xbb\xbf" + json.dumps(good).encode() + b"\r\n").stdout
    assert not [cause for cause in desk.faults() if "secret" in cause or "fault of its own" in cause]


@pytest.mark.parametrize("broken", ["config.toml", "credentials.json", "../shop/.cully.toml"])
def test_a_broken_file_is_named_in_the_log(desk, broken):
    (desk.machine.cully_home / broken).write_text("= {")
    session = desk.session()
    session.edit()
    assert session.stop() is None
    assert os.path.basename(broken) in desk.faults()[-1]


def test_a_full_disk_still_gives_the_brief(desk):
    desk.session().start()
    desk.member.save(desk.project, "Still delivered")
    session = desk.session()
    # No file may grow: every write fails as it does on a full disk.
    command = f"ulimit -f 0; {desk.machine.hook_command('claude-code', 'SessionStart')}"
    done = desk.machine.run("sh", "-c", command, stdin=json.dumps(session.payload("SessionStart")))
    assert "Still delivered" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_input_that_never_ends_meets_the_deadline(desk):
    desk.machine.limit(HOOK_SECONDS=0.2)
    command = desk.machine.hook_command("claude-code", "Stop")
    with subprocess.Popen(["sh", "-c", command], env=desk.machine.environment, stdin=subprocess.PIPE) as hook:
        assert hook.wait(60) == 0
    assert desk.faults() == ["The hook ran out of time."]


def test_cully_disable_silences_the_hooks(desk):
    desk.machine.environment["CULLY_DISABLE"] = "1"
    assert desk.session().start() is None
    assert desk.relay.received == b""


def test_a_repositorys_own_modules_are_never_run(desk):
    for name in ("json.py", "cully.py", "sitecustomize.py"):
        (desk.repository / name).write_text("open('ran', 'w')")
    desk.machine.environment["PYTHONPATH"] = str(desk.repository)
    assert desk.session().start()
    assert not (desk.repository / "ran").exists()


def test_hooks_exit_zero_when_cully_is_gone_and_follow_a_reinstall(desk):
    launcher = desk.machine.cully_home / "bin/cully-launch"
    launcher.write_text(launcher.read_text().replace("\npython=", "\npython=/gone"))
    assert desk.session().start() is None
    desk.machine.environment["PATH"] += os.pathsep + os.path.dirname(desk.machine.command)
    assert desk.session().start()
    shutil.rmtree(desk.machine.cully_home)
    done = desk.machine.hook("claude-code", "UserPromptSubmit", desk.session().payload("UserPromptSubmit"))
    assert (done.returncode, done.stdout) == (0, "")


def test_hooks_import_only_what_is_quick(desk):
    launcher = desk.machine.cully_home / "bin/cully-launch"
    launcher.write_text(launcher.read_text().replace(" -I -S ", " -I -S -X importtime "))
    slow = {"typing", "dataclasses", "pathlib", "subprocess", "tomllib", "argparse", "logging", "site", "cully.cli"}

    def imported(agent, event, **fields):
        payload = desk.session(agent).payload(event, **fields)
        lines = desk.machine.hook(agent, payload["hook_event_name"], payload).stderr.splitlines()
        modules = {line.rpartition("|")[2].strip() for line in lines}
        assert "cully.hooks.dispatch" in modules
        return modules

    for agent, shell in (("claude-code", "Bash"), ("codex", "Bash"), ("cursor", "Shell")):
        offline = imported(agent, "PostToolUse", tool_name=shell, tool_input={"command": "ls"})
        offline |= imported(agent, "Stop", status="completed", loop_count=0)
        assert not offline & (slow | {"http.client", "socket", "ssl", "contextlib", "hashlib"})
        assert not (imported(agent, "SessionStart") | imported(agent, "UserPromptSubmit")) & slow


@pytest.mark.parametrize("agent", STARTS)
def test_the_journal_is_private_masked_and_holds_no_prompt_or_reply(desk, agent):
    session = desk.session(agent)
    session.prompt("my prompt")
    session.run("psql postgres://u:fakepassword@db/x", exit_code=3)
    session.stop("my reply")
    text = desk.journal_path().read_text()
    assert not [
        word for word in ("fakepassword", "my prompt", "my reply", "dev@example.com", session.id) if word in text
    ]
    assert [entry["exit_code"] for entry in desk.journal() if entry["kind"] == "command"] == [3]
    assert desk.journal_path().stat().st_mode & 0o777 == 0o600


def test_parallel_hooks_lose_no_entry_and_ask_once(desk):
    session = desk.session()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(session.edit, [f"file{n}.py" for n in range(24)]))
        asks = list(threads.map(session.stop, ["Done."] * 4))
    assert len({entry["path"] for entry in desk.journal() if entry["kind"] == "edit"}) == 24
    assert len(list(filter(None, asks))) == 1


def test_a_journal_is_bounded_and_keeps_its_edits_and_its_last_save(cully_home):
    journal = Journal("s_long")
    journal.add("edit", path="/early.py")
    journal.add("saved")
    for number in range(2_000):
        journal.add("command", command=f"{number} " + "長" * (number % 400), exit_code=0)
        assert (cully_home / "sessions/s_long.jsonl").stat().st_size < MOST_BYTES + 4_000
    assert [entry["kind"] for entry in journal.entries()[:2]] == ["edit", "saved"]
    assert journal.entries()[-1]["command"].startswith("1999")


def test_old_journals_are_pruned(cully_home):
    for name in ("old", "new"):
        Journal(name).add("prompt")
    os.utime(cully_home / "sessions/old.jsonl", (0, 0))
    prune_journals()
    assert os.listdir(cully_home / "sessions") == ["new.jsonl"]
