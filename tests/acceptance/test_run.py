"""The real agents under `cully run`, read from the screen. With PICTURES=FOLDER, the docs' picture is saved there."""

import os
import shutil
import subprocess
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil
import pytest

from harness.machines import Machine
from harness.servers import CULLY
from tests.support.real_agents import PROGRAMS, ClaudeCode, Codex, connect, cully
from tests.support.scripted_model import Say, ScriptedModel
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow


class Desk:
    def __init__(self, folder, member, project):
        self.machine = Machine(folder)
        self.clone = self.machine.repository("shop", project)
        self.machine.login(member)

    def open(self, agent, model, *command):
        environment = agent.environment(model)
        environment["PATH"] = os.pathsep.join([str(PROGRAMS), environment["PATH"]])
        return Terminal(command, environment=environment, folder=self.clone, rows=32)

    def processes(self, holding=""):
        """Those that were started with this scratch home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.machine.home) and holding in " ".join(process.cmdline()):
                    found.append(process)
        return found

    @contextmanager
    def daemon(self, agent, model):
        start = [agent.program, "app-server", "daemon", "start"]
        try:
            subprocess.run(start, env=agent.environment(model), input="", capture_output=True, text=True, check=True)
            yield
        finally:
            for process in self.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            shutil.rmtree(self.machine.home / ".codex" / "packages", ignore_errors=True)  # 400 MB


@pytest.fixture
def desk(tmp_path_factory, ana, project):
    return Desk(tmp_path_factory.mktemp("run"), ana, project)


def turn(terminal, prompt, reply):
    terminal.submit(prompt)
    terminal.wait_for(reply)
    terminal.wait_until_gone("esc to interrupt")


def agreed_context(terminal):
    """Waits until Codex's footer and the panel give one figure, below 100."""
    return int(terminal.wait_for(r"Context (\d\d?)% left(?s:.*)Cully · .* \1% context left")[1])


def test_two_codexes_in_one_repository_each_see_their_own_session_with_the_daemon_running(desk, project):
    codex = connect(Codex, desk.machine, desk.clone)
    steps = [
        Codex.write("refunds.py", "RETRIES = 3\n"),
        Say("Failed refunds are now retried three times.", input_tokens=205_000),
        Say("Failed refunds are now retried three times. I will save that later.", input_tokens=205_000),
        Say("It is a shop.", input_tokens=150_000),
        cully("cully_log", project=project, summary="Refunds are retried", next_step="Test the retries"),
        Say("The handoff is saved.", input_tokens=40_000),
        Say("Nobody knows me."),
    ]
    with ScriptedModel(*steps) as model:
        codex.prepare_screen(model, desk.clone, daemon=True)
        config = desk.machine.home / ".codex" / "config.toml"
        settings = config.read_text() + '\n[tui]\nstatus_line = ["model-name", "context-remaining"]\n'
        config.write_text(settings)
        with desk.daemon(codex, model), desk.open(codex, model, CULLY, "run", "codex") as first:
            first.wait_for(r"Context \d+% left(?s:.*)session not identified")
            turn(first, "Retry failed refunds", "save that later")
            assert agreed_context(first) == 22
            first.wait_for(r"1 file unsaved.*\n.*▸ .*/compact")
            first.press("F9")
            first.wait_for("Evidence")
            if folder := os.environ.get("PICTURES"):
                Path(folder, "run.svg").write_text(first.svg("cully run codex"))
            first.press("F9")

            # With this setting `cully run` adds no argument, so the session is the daemon's.
            config.write_text(settings + 'terminal_title = ["project-name", "thread-id"]\n')
            with desk.open(codex, model, CULLY, "run", "codex") as second:
                second.wait_for(r"Context \d+% left(?s:.*)session not identified")
                turn(second, "What is this repository?", "It is a shop")
                assert (agreed_context(second), agreed_context(first)) == (44, 22)
                second.wait_for(r"nothing to save.*\n No advice")
                (daemon,) = desk.processes("--managed-daemon")
                assert len({file.path for file in daemon.open_files() if "rollout-" in file.path}) == 1

                turn(first, "Save a handoff", "The handoff is saved")
                first.wait_for(r"89% context left.* saved")
                first.wait_until_gone("/compact")

                second.submit("/new")
                second.wait_for("Use current Git worktree")
                second.press("Enter")
                second.wait_for("session not identified")

            config.write_text(settings)
            with desk.open(codex, model, CULLY, "run", "codex", "--remote", "unix://") as unknown:
                unknown.wait_for(r"Context \d+% left")
                turn(unknown, "Who are you?", "Nobody knows me")
                unknown.wait_for(r"session not identified.*\n Codex names no single session")

            first.submit("/quit")
            assert first.exit_code() == 0
            assert "codex resume" in first.screen(history=True)
            first.until(lambda: not desk.processes("cully.advisor"), "Something was left running")
    model.assert_followed()


def test_claude_code_keeps_its_panel_when_it_starts_another_and_a_clear_starts_afresh(desk):
    claude = connect(ClaudeCode, desk.machine, desk.clone)
    steps = [
        ClaudeCode.write(desk.clone / "refunds.py", "RETRIES = 3\n"),
        ClaudeCode.shell("claude -p hello"),
        Say("Hello from the other one."),
        Say("Refunds now retry.", input_tokens=150_000),
        Say("No handoff is needed.", input_tokens=150_000),
    ]
    with ScriptedModel(*steps) as model:
        arguments = [*claude.prepare_screen(model, desk.clone), "--allowedTools=Bash", "Retry failed refunds"]
        with desk.open(claude, model, CULLY, "run", "claude", *arguments) as terminal:
            terminal.wait_for("No handoff is needed")
            terminal.wait_for(r"Cully · .* 62% context left.*1 file unsaved.*F9 more")
            terminal.submit("/clear")
            terminal.wait_for("nothing to save.*F9 more")
            terminal.submit("/exit")
            assert terminal.exit_code() == 0
            terminal.until(lambda: not desk.processes(), "Something was left running")
    model.assert_followed()


@pytest.mark.parametrize("daemon", [False, True])
def test_codex_in_its_terminal_is_asked_once_for_the_handoff_of_a_shell_edit(desk, ana, project, daemon):
    codex = connect(Codex, desk.machine, desk.clone)
    steps = [
        Codex.shell("echo 'RETRIES = 3' > refunds.py"),
        Say("Refunds are retried."),
        cully("cully_log", project=project, summary="Refunds are retried", next_step="Test the retries"),
        Say("Refunds are retried, and that is saved."),
    ]
    with ScriptedModel(*steps) as model:
        codex.prepare_screen(model, desk.clone, daemon=daemon)
        with desk.daemon(codex, model) if daemon else nullcontext(), desk.open(codex, model, "codex") as terminal:
            terminal.wait_for("shop")
            turn(terminal, "Retry failed refunds", "that is saved")
            assert "Cully: unsaved work" in terminal.screen(history=True)
    model.assert_followed()
    (note,) = ana.call("GET", "/notes", params={"project": project})["notes"]
    assert ana.call("GET", f"/notes/{note['id']}")["files"] == ["refunds.py"]
