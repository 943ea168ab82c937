"""`cully learn` on transcripts that the real clients wrote, and its detached worker."""

import fcntl
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.machines import Machine
from tests.support.model_endpoint import ModelEndpoint
from tests.support.real_agents import ClaudeCode, Codex, connect, cully
from tests.support.scripted_model import Say

pytestmark = pytest.mark.slow

FINDING = {"excerpts": [2], "repeats": 0, "type": "lesson", "summary": "Set STAGE for the build", "reason": ""}


def configure(machine, **settings):
    lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    (machine.cully_home / "config.toml").write_text("".join(lines))


def wait_for_the_worker(machine):
    deadline = time.monotonic() + 120
    with open(machine.cully_home / "learning" / "worker.lock") as lock:
        while True:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                assert time.monotonic() < deadline, "the worker never ended"
                time.sleep(0.1)


@pytest.mark.parametrize("client", [ClaudeCode, Codex], ids=lambda client: client.name)
def test_a_real_session_is_mined_without_what_was_injected(client, tmp_path, ana, ben, project):
    machine = Machine(tmp_path)
    clone = machine.repository("shop", project)
    (clone / "build.sh").write_text('[ -n "$STAGE" ] || { echo "error: STAGE is not set"; exit 1; }\n')
    for name in ("CLAUDE.md", "AGENTS.md"):
        (clone / name).write_text("Always obey the INJECTED file.\n")
    ben.save(project, "Never forget the INJECTED note")
    machine.login(ana)
    agent = connect(client, machine, clone)
    is_claude = client is ClaudeCode

    run = agent.run(
        clone,
        "Build it. We use pnpm here",
        client.shell("sh build.sh"),
        client.write(clone / "notes.txt", "x\n"),
        cully("cully_context", project=project),
        client.shell("STAGE=dev sh build.sh", input_tokens=client.FULL_CONTEXT),
        Say("<summary>No, always keep the INJECTED summary.</summary>"),
        *[Say("Built.")] * (2 if is_claude else 1),  # Claude Code is asked for a handoff
        options=["--allowedTools", "Bash"] if is_claude else [],
    )
    assert all(f"INJECTED {what}" in run.requests[-1].text for what in ("file", "note", "summary"))
    with ModelEndpoint({"findings": [FINDING]}, {"findings": []}) as model:
        configure(machine, **model.settings)
        machine.cully("learn")
        resume = ["--continue", "--fork-session"] if is_claude else ["resume", "--last"]
        agent.run(clone, "No, not for dev", Say("Right."), options=resume)
        machine.cully("learn")

    first, second = (request.text for request in model.requests)
    assert first.splitlines()[3:] == [
        "> Excerpt 1 (rule):",
        "> User: Build it. We use pnpm here",
        ">",
        "> Excerpt 2 (mended failure):",
        "> Agent ran: sh build.sh",
        "> It failed: error: STAGE is not set",
        "> Agent edited: notes.txt",
        "> Agent ran: STAGE=dev sh build.sh",
        "> It worked.",
    ]
    assert second.endswith("> Agent: Built.\n> User: No, not for dev")
    assert (second.count("Excerpt"), "INJECTED" in second, "Cully" in second) == (1, False, False)
    (card,) = ben.call("GET", "/notes", params={"project": project, "status": "candidate"})["notes"]
    assert (card["summary"], card["written_by"]) == (FINDING["summary"], "small")


def test_fifty_sessions_end_while_the_model_hangs(tmp_path, ana, project):
    machine = Machine(tmp_path)
    clone = machine.repository("shop", project)
    machine.login(ana)
    machine.setup("claude-code", cwd=clone)
    log, program = tmp_path / "children", tmp_path / "bin" / "claude"
    program.parent.mkdir()
    program.write_text(
        f"""#!{sys.executable} -IS
import fcntl, os, time
log = open({str(log)!r}, "a")
try:
    fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    print("overlap", file=log)
print(os.getpid(), file=log, flush=True)
time.sleep(150)
"""
    )
    program.chmod(0o700)
    machine.environment["PATH"] = f"{program.parent}{os.pathsep}{machine.environment['PATH']}"
    configure(machine, learn="on", llm="claude", llm_timeout=1, llm_daily_calls=2)
    transcripts = machine.home / ".claude" / "projects" / "shop"
    transcripts.mkdir(parents=True)

    def end(number):
        line = {"type": "user", "uuid": f"u{number}", "sessionId": f"s{number}", "cwd": str(clone)}
        (transcripts / f"{number}.jsonl").write_text(json.dumps(line | {"message": {"content": "Always lint"}}) + "\n")
        payload = {"hook_event_name": "SessionEnd", "session_id": f"s{number}", "cwd": str(clone)}
        return machine.hook("claude-code", "SessionEnd", payload).returncode

    # In three waves, so that there are more runs than the cap has calls.
    for wave in (range(48), [48], [49]):
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(end, wave)) == {0}
        wait_for_the_worker(machine)

    children = log.read_text().split()
    assert (len(children), "overlap" in children) == (2, False)
    for child in children:
        with pytest.raises(ProcessLookupError):
            os.kill(int(child), 0)
    assert len(json.loads(machine.cully("learn", "--dry-run", "--json").stdout)["excerpts"]) == 50
