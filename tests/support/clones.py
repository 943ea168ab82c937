"""A git repository that a test commits to, and a scripted model to describe it. Import the fixtures by name."""

import os
import subprocess

import pytest

from tests.support.model_endpoint import ModelEndpoint


class Clone:
    def __init__(self, folder):
        self.folder = folder

    def git(self, *arguments):
        identity = ("-c", "user.name=Kim Author", "-c", "user.email=kim@corp.example")
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-C", self.folder, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout.strip()

    def commit(self, message, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "--short=8", "HEAD")


@pytest.fixture
def clone(tmp_path, monkeypatch, project):
    made = Clone(tmp_path.resolve() / "shop")
    made.folder.mkdir()
    made.git("init", "-q")
    made.git("remote", "add", "origin", f"https://{project}.git")
    monkeypatch.chdir(made.folder)
    return made


@pytest.fixture
def endpoint(monkeypatch):
    with ModelEndpoint() as scripted:
        for name, value in scripted.environment.items():
            monkeypatch.setenv(name, value)
        yield scripted
