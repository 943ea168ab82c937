"""What each hook costs, as the whole installed command line, against a bare Python start in the same run."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.hardware import hardware
from harness.machines import Machine
from harness.servers import Server
from harness.sessions import Session

ROUNDS = 41
TARGET = 1.6
PROJECT = "github.com/acme/shop"
OFFLINE, ONLINE = "import json", "import json, http.client"
STATUS_LINE = "Claude Code's status line, with advice"
PUSHES = ("Prompt, with a push", "After a read that brings a card")
CARDS = [
    {"type": "rule", "summary": "Database migrations never drop a column in the release that stops using it"},
    {"type": "style", "summary": "Components are functions with named exports", "paths": ["web/**/*.tsx"]},
    *({"type": "rule", "summary": f"Service {n} logs as JSON", "paths": [f"services/s{n}/**"]} for n in range(20)),
]
CHECK = "After a check, with the fingerprint (no target: it starts git)"
CHANGES = "After a command that may write (no target: it starts git)"


def cases(machine: Machine, repository: Path) -> dict[str, tuple[str, Callable[[], tuple[str, dict]]]]:
    """Each case's baseline, and a function that prepares one run and gives its agent and payload."""
    claude, codex, cursor = (Session(machine, agent, repository) for agent in ("claude-code", "codex", "cursor"))
    for session in (claude, codex, cursor):
        for number in range(30):
            session.edit(f"src/file{number}.py")
            session.run("pytest -q")
    claude.saved()

    def plain(session: Session, event: str, **fields: object) -> Callable[[], tuple[str, dict]]:
        return lambda: (session.agent, session.payload(event, **fields))

    def after_an_edit(event: str, **fields: object) -> Callable[[], tuple[str, dict]]:
        def prepare() -> tuple[str, dict]:
            session = Session(machine, "claude-code", repository)
            session.edit()
            return session.agent, session.payload(event, **fields)

        return prepare

    def after_a_start(event: str, **fields: object) -> Callable[[], tuple[str, dict]]:
        def prepare() -> tuple[str, dict]:
            session = Session(machine, "claude-code", repository)
            session.start()
            return session.agent, session.payload(event, **fields)

        return prepare

    shell = {"tool_name": "Bash", "tool_input": {"command": "grep -rn API_TOKEN=abc123xyz ."}, "tool_use_id": "exec-1"}
    check = {"tool_name": "Bash", "tool_input": {"command": "uv run pytest -q"}}
    log = {"tool_name": "mcp__cully__cully_log", "tool_input": {"project": PROJECT, "summary": "Done"}}
    get = {"tool_name": "mcp__cully__cully_get", "tool_input": {"id": "n_000000000000"}}
    read = {"tool_name": "Read", "tool_input": {"file_path": str(repository / "app.py")}}
    failure = shell | {"tool_input": {"command": "gh run view"}, "error": "Exit code 1\nError: the bucket is not there"}
    watched = Session(machine, "claude-code", repository)
    watched.start()
    for number in range(30):
        watched.edit(f"src/file{number}.py")
        watched.run("pytest -q")
    return {
        "Session start, with the brief": (ONLINE, plain(claude, "SessionStart")),
        "Before cully_log, reporting the session": (ONLINE, after_an_edit("PreToolUse", **log)),
        "Before cully_get": (OFFLINE, plain(claude, "PreToolUse", **get)),
        "Prompt, an acknowledgement": (ONLINE, plain(claude, "UserPromptSubmit", prompt="ok, go ahead")),
        "Prompt, with nothing to push": (
            ONLINE,
            plain(claude, "UserPromptSubmit", prompt="Why is the newsletter late?"),
        ),
        PUSHES[0]: (ONLINE, after_a_start("UserPromptSubmit", prompt="Write a migration that drops the legacy column")),
        PUSHES[1]: (ONLINE, after_a_start("PostToolUse", **read | {"tool_input": {"file_path": "web/Cart.tsx"}})),
        "After an edit (Cursor)": (OFFLINE, plain(cursor, "afterFileEdit", file_path=str(repository / "app.py"))),
        "After a reading command with a secret (Codex)": (OFFLINE, plain(codex, "PostToolUse", **shell)),
        "After a read": (OFFLINE, plain(claude, "PostToolUse", **read)),
        "After a reading command that failed": (OFFLINE, plain(claude, "PostToolUseFailure", **failure)),
        STATUS_LINE: (OFFLINE, plain(watched, "Status", context_window={"used_percentage": 80})),
        CHANGES: (OFFLINE, plain(claude, "PostToolUse", tool_name="Bash", tool_input={"command": "./generate"})),
        CHECK: (OFFLINE, plain(claude, "PostToolUse", **check)),
        "Stop, with nothing to ask": (OFFLINE, plain(claude, "Stop", last_assistant_message="Done.")),
        "Stop, asking for a handoff": (OFFLINE, after_an_edit("Stop", last_assistant_message="Done.")),
    }


def status_line(machine: Machine) -> str:
    return json.loads((machine.home / ".claude/settings.json").read_text())["statusLine"]["command"]


def timed(machine: Machine, command: list[str], stdin: bytes = b"", expected: bytes = b"") -> float:
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, env=machine.environment, capture_output=True, check=True)
    milliseconds = (time.perf_counter() - started) * 1000
    if expected not in done.stdout:
        sys.exit(f"A hook pushed no card, so its time means nothing: {stdin.decode()}")
    return milliseconds


def measure(machine: Machine, repository: Path) -> None:
    hooks = cases(machine, repository)
    times: dict[str, list[float]] = {name: [] for name in (OFFLINE, ONLINE, *hooks)}
    # In turns, so that a busy moment slows the baselines and the hooks alike.
    for _ in range(ROUNDS):
        for baseline in (OFFLINE, ONLINE):
            times[baseline].append(timed(machine, [sys.executable, "-c", baseline]))
        for name, (_, prepare) in hooks.items():
            agent, payload = prepare()
            event = payload["hook_event_name"]
            line = status_line(machine) if name == STATUS_LINE else machine.hook_command(agent, event)
            expected = b"approved by" if name in PUSHES else b""
            times[name].append(timed(machine, ["sh", "-c", line], json.dumps(payload).encode(), expected))
    if (faults := machine.cully_home / "hooks/faults.log").exists():
        sys.exit(f"A hook failed, so its time means nothing:{faults.read_text()}")
    median = {name: statistics.median(runs) for name, runs in times.items()}
    print(f"{hardware()}. Medians of {ROUNDS}; the target is {TARGET}.\n")
    print("| Hook | ms | Baseline | Ratio |\n| --- | --- | --- | --- |")
    for name, (baseline, _) in hooks.items():
        ratio = median[name] / median[baseline]
        verdict = "" if ratio <= TARGET or name in (CHECK, CHANGES) else " MISSED"
        print(f"| {name} | {median[name]:.0f} | `{baseline}`, {median[baseline]:.0f} ms | {ratio:.2f}{verdict} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder, "server"))
        try:
            server.start()
            notes = [{"summary": f"Handoff {n} on refunds", "next_step": "Add jitter"} for n in range(200)]
            server.admin.import_notes(PROJECT, notes + CARDS)
            server.wait_indexed()
            machine = Machine(Path(folder, "machine"), real_time=True)
            repository = machine.repository("shop", PROJECT)
            machine.login(server.add_member())
            machine.setup("claude-code", "codex", "cursor", cwd=repository)
            measure(machine, repository)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
