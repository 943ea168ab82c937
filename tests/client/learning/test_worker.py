import subprocess
import time
from pathlib import Path

import pytest

from cully.hooks import learn_trigger
from cully.hooks.dispatch import handle
from cully.learning import worker
from cully.local.detached import take_lock
from cully.local.journal import session_ref
from cully.session import events


@pytest.fixture
def started(monkeypatch, desk):
    commands = []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: commands.append(command))
    return commands


@pytest.mark.parametrize(
    ("config", "starts"),
    [(None, 0), ('learn = "off"', 0), ('# learn = "on"', 0), ('\ufeffLearn = true # not "off"\r\n', 1)],
)
def test_a_hook_starts_the_worker_only_when_learn_is_on(config, starts, desk, started, cully_home):
    if config:
        (cully_home / "config.toml").write_text(config, encoding="utf-8")

    handle("codex", events.Stopped(may_ask=False).of("one", str(desk.shop)))

    assert (len(started), (cully_home / "learning").exists()) == (starts, bool(starts))


def test_an_ended_session_is_mined_at_once_and_an_open_one_when_it_is_idle(desk, model, started, monkeypatch):
    monkeypatch.setenv("CULLY_LEARN", "on")
    for text, event in (("Always OPEN", events.Stopped(may_ask=False)), ("Always ENDED", events.SessionEnded())):
        session = desk.session().user(text)
        handle("claude-code", event.of(session.session, str(desk.shop)))
        assert Path(learn_trigger.due_path(session_ref("claude-code", session.session))).exists()
    began, waited, asked = time.time(), [], []

    class Clock:
        sleep = waited.append

        def time():
            return began + sum(waited)

    monkeypatch.setattr(worker, "time", Clock)
    model.script(lambda request: asked.append((request.text.split()[-1], sum(waited) // 60)) or {"findings": []})

    worker.main(take_lock(learn_trigger.lock_path()))

    assert asked == [("ENDED", 0), ("OPEN", 5)]
