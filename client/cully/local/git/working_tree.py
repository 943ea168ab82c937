"""What all who ask git about the files of a working tree have to know."""

import os

from cully.local.git.config import read_text

_LEFT_BY_CHECKS = (
    "__pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ node_modules/ .nyc_output/"
    " htmlcov/ .coverage .coverage.* coverage.xml coverage.out junit.xml .eslintcache *.tsbuildinfo .DS_Store"
)
LEFT_BY_CHECKS = _LEFT_BY_CHECKS.split()
"""Checks write these themselves, and not every project ignores them."""

SETTING_NAMES = ("config", "-z", "--list", "--name-only")


def without_programs(setting_names: str) -> list[str] | None:
    """Git's options that switch off the programs which a repository can configure. None when `-c` cannot."""
    filters = [name for name in setting_names.split("\0") if name.startswith("filter.")]
    if any("=" in name or "\ufffd" in name for name in filters):
        return None
    return [word for name in ("core.fsmonitor", *filters) for word in ("-c", f"{name}=")]


def submodule_folders(root: str) -> list[str]:
    """Those that are checked out."""
    lines = (line.partition("=") for line in read_text(os.path.join(root, ".gitmodules")).split("\n"))
    paths = (value.strip().strip('"') for name, _, value in lines if name.strip().lower() == "path")
    folders = (os.path.realpath(os.path.join(root, path)) for path in paths if "\0" not in path)
    inside = os.path.join(root, "")
    return [each for each in folders if each.startswith(inside) and os.path.exists(os.path.join(each, ".git"))]
