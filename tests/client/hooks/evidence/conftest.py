import shutil

import pytest

from cully.hooks.dispatch import handle
from cully.local.journal import Journal, session_ref
from cully.session import events
from cully.session.evidence import labels
from cully.session.repos import Repo
from harness.machines import Machine


class Work:
    """One session in a real repository, with the hooks' code run in this process."""

    def __init__(self, machine, root):
        self.machine, self.root = machine, root
        self.journal = Journal(session_ref("codex", "one"))

    def git(self, *arguments):
        return self.machine.git(self.root, *arguments)

    def write(self, name, text="changed\n"):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def happen(self, event):
        handle("codex", event.of("one", str(self.root)))

    def run(self, command, exit_code=0, **details):
        self.happen(events.CommandRan(command, exit_code, **details))

    def note(self, *claims, **arguments):
        checks = [{"command": command, "result": result} for command, result in claims]
        place = Repo("shop", str(self.root), None)
        evidence = labels.for_note(self.journal, place, {"summary": "Done", "checks": checks} | arguments)
        return evidence["checks"] if evidence else []

    def label(self, command, result="passed"):
        return self.note((command, result))[0]["evidence"]


@pytest.fixture(scope="session")
def clean_repository(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("evidence"))
    root = machine.repository("shop", commit=False)
    files = {"app.py": "rate = 1\n", "tests/test_a.py": "", "tests/test_b.py": "", "web/package.json": "{}"}
    for name, text in (files | {".gitignore": "dist/\n"}).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    machine.git(root, "add", ".")
    machine.git(root, "commit", "--message=Start")
    return root


@pytest.fixture
def work(clean_repository, tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.setenv("CULLY_HOME", str(machine.cully_home))
    return Work(machine, shutil.copytree(clean_repository, machine.home / "shop"))
