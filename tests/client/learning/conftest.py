import json
import subprocess
import uuid
from types import SimpleNamespace

import pytest

from cully.local.credentials import SignIn, current_sign_in, save_sign_in
from cully.remote.enablement import Enablement
from tests.support.model_endpoint import ModelEndpoint


class Transcript:
    """Lines in the shape of Claude Code's. The acceptance test reads those that it really writes."""

    def __init__(self, home, folder):
        self.session, self.folder = str(uuid.uuid4()), folder
        self.path = home / ".claude" / "projects" / "any" / f"{self.session}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def line(self, kind, content, **more):
        place = {"uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": str(self.folder)}
        return json.dumps({"type": kind, "message": {"content": content}} | place | more).encode() + b"\n"

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def user(self, text, **more):
        return self.raw(self.line("user", text, **more))

    def agent(self, text):
        return self.raw(self.line("assistant", [{"type": "text", "text": text}]))

    def tool(self, name, arguments, output="", is_error=False):
        self.raw(self.line("assistant", [{"type": "tool_use", "id": "t", "name": name, "input": arguments}]))
        return self.user([{"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": is_error}])

    def ran(self, command, error=None):
        return self.tool("Bash", {"command": command}, f"Exit code 1\n{error}" if error else "", bool(error))

    def edited(self, path):
        return self.tool("Edit", {"file_path": str(self.folder / path)})


@pytest.fixture
def desk(tmp_path, monkeypatch, server, ana, project):
    """A signed-in home with one enabled repository."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    save_sign_in(SignIn(server.url, ana.token, member=ana.name))

    def enable(name, on=True):
        Enablement(current_sign_in()).set(name, on)

    def repository(name, remote):
        for command in (["init", "--quiet", name], ["-C", name, "remote", "add", "origin", f"https://{remote}"]):
            subprocess.run(["git", *command], cwd=tmp_path, check=True)
        return tmp_path / name

    enable(project)
    shop = repository("shop", project)
    return SimpleNamespace(
        shop=shop, enable=enable, repository=repository, session=lambda folder=shop: Transcript(tmp_path, folder)
    )


@pytest.fixture
def model(monkeypatch):
    with ModelEndpoint({"findings": []}) as endpoint:
        for name, value in endpoint.environment.items():
            monkeypatch.setenv(name, value)
        yield endpoint
