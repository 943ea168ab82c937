import subprocess
from types import SimpleNamespace

import pytest

from cully.local.credentials import SignIn, current_sign_in, save_sign_in
from cully.remote.enablement import Enablement
from tests.support.model_endpoint import ModelEndpoint
from tests.support.transcripts import Transcript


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
