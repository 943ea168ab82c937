"""What an agent still loads from its own instruction files, so that no card tells it the same again."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

from cully.local.markdown.sections import Instructions
from cully.shared.limits import LOADED_SECTIONS

_MOST_FILES = 100
_MOST_FOLDERS = 50
_MOST_BYTES = 256 * 1024
# Codex stops reading a project's files here, unless `project_doc_max_bytes` is raised.
_CODEX_BYTES = 32 * 1024
_IMPORT_HOPS = 4


def loaded_digests(
    agent: str, root: str | os.PathLike[str], folder: str | os.PathLike[str], touched: Iterable[str] = ()
) -> list[str]:
    """`touched` are paths from `root`: Claude Code and Cursor also load the files of the folders they work in."""
    top = os.path.realpath(root)
    working = os.path.relpath(os.path.realpath(folder), top)
    below = [] if agent == "codex" else map(os.path.dirname, touched)
    folders = list(islice(dict.fromkeys(_down_to(top, [working, *below])), _MOST_FOLDERS))
    read = {"claude-code": _claude_code, "codex": _codex, "cursor": _cursor}.get(agent)
    sections = (section for file in (read(folders) if read else ()) for section in file.sections())
    return list(dict.fromkeys(section.digest for section in islice(sections, LOADED_SECTIONS)))


class _Reader:
    """Reads each file once, within one budget. What it cannot read counts as not loaded."""

    def __init__(self, budget: int = _MOST_BYTES) -> None:
        self._left = budget
        self._seen: set[str] = set()

    def read(self, paths: Iterable[str]) -> Iterator[Instructions]:
        for path in paths:
            if self._left <= 0 or len(self._seen) >= _MOST_FILES:
                return
            if os.path.isfile(path) and (real := os.path.realpath(path)) not in self._seen:
                self._seen.add(real)
                try:
                    with open(path, "rb") as file:
                        data = file.read(self._left)
                except OSError:
                    continue
                self._left -= len(data)
                yield Instructions(data.decode("utf-8-sig", "replace"))

    def with_imports(self, paths: Iterable[str], hops: int = _IMPORT_HOPS) -> Iterator[Instructions]:
        for path in paths:
            for file in self.read([path]):
                yield file
                names = file.includes()[:_MOST_FILES] if hops else []
                named = (os.path.join(os.path.dirname(path), os.path.expanduser(name)) for name in names)
                yield from self.with_imports(named, hops - 1)


def _claude_code(folders: list[str]) -> Iterator[Instructions]:
    own = [path for folder in folders for path in _existing(folder, "CLAUDE.md", ".claude/CLAUDE.md")]
    paths = own or [os.path.join(folder, "AGENTS.md") for folder in folders]
    home = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    paths += [*(os.path.join(folder, "CLAUDE.local.md") for folder in folders), os.path.join(home, "CLAUDE.md")]
    for place in (*(os.path.join(folder, ".claude") for folder in folders), home):
        paths += _rules(place, ".md")
    return _Reader().with_imports(paths)


def _codex(folders: list[str]) -> Iterator[Instructions]:
    for places in (folders, [os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")]):
        paths = (path for place in places for path in _existing(place, "AGENTS.override.md", "AGENTS.md")[:1])
        yield from _Reader(_CODEX_BYTES).read(paths)


def _cursor(folders: list[str]) -> Iterator[Instructions]:
    reader = _Reader()
    yield from reader.read(_existing(folders[0], ".cursorrules", "CLAUDE.md"))
    yield from reader.read(os.path.join(folder, "AGENTS.md") for folder in folders)
    rules = (path for folder in folders for path in _rules(os.path.join(folder, ".cursor"), ".mdc"))
    # Any other rule waits to be asked for.
    yield from (rule for rule in reader.read(rules) if rule.front.always_applies or rule.front.globs)


def _down_to(top: str, targets: list[str]) -> Iterator[str]:
    yield top
    for target in targets:
        names = [name for name in target.replace("\\", "/").split("/") if name not in ("", ".")]
        if ".." not in names and not os.path.isabs(target):
            yield from (os.path.join(top, *names[: depth + 1]) for depth in range(len(names)))


def _existing(folder: str, *names: str) -> list[str]:
    return [path for name in names if os.path.isfile(path := os.path.join(folder, name))]


def _rules(place: str, suffix: str) -> list[str]:
    walk = islice(os.walk(os.path.join(place, "rules")), _MOST_FOLDERS)
    return sorted(os.path.join(folder, name) for folder, _, names in walk for name in names if name.endswith(suffix))
