import subprocess

import pytest


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write():
    def write_files(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return folder

    return write_files


@pytest.fixture
def clone(tmp_path, project, write):
    def make(files, name="shop", remote=project):
        folder = write(tmp_path / name, files)
        for arguments in (["init", "-q"], ["remote", "add", "origin", f"https://{remote}.git"]):
            subprocess.run(["git", "-C", folder, *arguments], check=True)
        return folder

    return make
