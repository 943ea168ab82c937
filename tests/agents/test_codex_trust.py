import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from cully.install.agents import hook_group
from cully_codex.trust import check
from harness.servers import wait_for
from tests.support.real_agents import Codex
from tests.support.scripted_model import ScriptedModel

THEIRS = {"hooks": [{"type": "command", "command": "echo theirs"}]}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "o'hara home" / ".codex").mkdir(parents=True)
    return tmp_path / "o'hara home"


@pytest.fixture
def codex(home, monkeypatch):
    """The real one. `check` starts it with this process's environment, so that is replaced whole."""
    real = Codex(home)
    with ScriptedModel() as model:
        environment = real.environment(model)
        environment["PATH"] = os.pathsep.join([str(Path(real.program).parent), environment["PATH"]])
        for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
            monkeypatch.delenv(name)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield real


def write_hooks(home, *groups, **extra):
    (home / ".codex/hooks.json").write_text(json.dumps({"hooks": {"Stop": groups}, **extra}))


def running_in(home):
    processes = psutil.process_iter(["cwd", "status"])
    return [each for each in processes if each.info["cwd"] == str(home) and each.info["status"] != "zombie"]


@pytest.mark.slow
def test_the_state_follows_what_the_user_has_trusted(codex, home):
    write_hooks(home, hook_group("codex", "Stop"))
    (state,) = check(60)
    assert (state.state, "not trusted yet" in state.detail, "/hooks" in state.fix) == ("broken", True, True)

    codex.trust_hooks()
    write_hooks(home, hook_group("codex", "Stop"), THEIRS)
    assert check(60)[0].state == "ok"

    write_hooks(home, hook_group("codex", "Stop", seconds=9))
    (state,) = check(60)
    assert (state.state, "changed" in state.detail) == ("broken", True)
    wait_for(lambda: not running_in(home), "Codex to end", seconds=10)


@pytest.mark.slow
def test_a_trusted_hook_that_is_switched_off_is_reported(codex, home):
    write_hooks(home, hook_group("codex", "Stop"))
    codex.trust_hooks()
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace("trusted_hash", "enabled = false\ntrusted_hash"))
    (state,) = check(60)
    assert (state.state, "switched off" in state.detail) == ("broken", True)


@pytest.mark.slow
def test_a_hooks_file_that_codex_rejects_is_reported_in_its_words(codex, home):
    write_hooks(home, hook_group("codex", "Stop"), surprise=1)
    (state,) = check(60)
    assert (state.state, "surprise" in state.detail) == ("broken", True)


@pytest.mark.slow
def test_other_hooks_do_not_pass_for_ours(codex, home):
    write_hooks(home, THEIRS)
    codex.trust_hooks()
    assert check(60)[0].state == "missing"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "not on the PATH"),
        ("exit 2", "ended without an answer"),
        (f"{shutil.which('sleep')} 600 & wait", "no answer in"),
        ("""echo 'Hello'; echo '{"id": "initialize", "error": {"message": "too old"}}'""", "too old"),
        ("""echo '{"id": "initialize", "result": {}}'; echo '{"id": "hooks/list", "result": 7}'""", "does not know"),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in for Codex is a shell script.")
def test_a_codex_that_cannot_be_asked_gives_unknown_and_leaves_no_process(home, monkeypatch, script, words):
    if script:
        (home / "codex").write_text(f"#!/bin/sh\n{script}\n")
        (home / "codex").chmod(0o700)
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setenv("HOME", str(home))
    (state,) = check(0.3 if "no answer in" in words else 60)
    assert (state.state, words in state.detail) == ("unknown", True), state
    wait_for(lambda: not running_in(home), "its processes to end", seconds=10)
