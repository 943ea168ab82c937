"""Installs Cully as a user does: away from the checkout, and without its lock file."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from harness.servers import Server

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", *author, "commit", "--no-verify", "-m", "Snapshot", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel_url(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, cwd=repository)
    (wheel,) = folder.glob("*.whl")
    return wheel.as_uri()


@pytest.fixture
def git_url(repository):
    return f"git+{repository.as_uri()}"


@pytest.fixture
def install(tmp_path):
    environment = tmp_path / "environment"

    def install(requirement):
        run(UV, "venv", "--python", sys.executable, environment, cwd=tmp_path)
        run(UV, "pip", "install", "--python", environment, requirement, cwd=tmp_path)
        return environment / "bin" / "cully"

    yield install
    shutil.rmtree(environment, ignore_errors=True)


@pytest.mark.parametrize("source", ["wheel_url", "git_url"])
def test_a_new_install_serves_saves_and_finds(source, request, install, terminal, tmp_path):
    cully = install(f"cully[server] @ {request.getfixturevalue(source)}")
    server = Server(tmp_path / "home", command=cully)
    try:
        server.start()
        user = terminal(server.home, cully)
        saved = user.json("log", "Refunded the customer's payment", "--project", "shop")
        server.wait_indexed()
        for mode, query in {"text": "refund", "semantic": "gave a buyer their money back"}.items():
            reply = user.json("context", query, "--project", "shop", "--mode", mode)
            assert (reply["mode"], [note["id"] for note in reply["notes"]]) == (mode, [saved["id"]])
    finally:
        server.stop()


def test_the_base_install_is_a_whole_client_with_no_server_package(
    wheel_url, install, terminal, ana, project, tmp_path
):
    cully = install(f"cully @ {wheel_url}")
    listed = run(UV, "pip", "list", "--python", cully.with_name("python"), "--format=json", cwd=tmp_path)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    installed = {package["name"] for package in json.loads(listed)}
    assert "cully" in installed
    # The client's own libraries need these as well.
    shared = {"pydantic", "markdown-it-py", "typing-extensions"}
    assert installed & {Requirement(line).name for line in extras["server"]} <= shared

    user = terminal(tmp_path / "home", cully, CULLY_URL=ana.server.url, CULLY_TOKEN=ana.token)
    assert "[server]" in user.refused("serve", "--port", 0)
    assert "[server]" in user.refused("admin", "recover")
    saved = user.json("log", "Retry refunds once", "--project", project)
    assert saved["id"] in user.ok("context", "refunds", "--project", project)
