"""The draft instruction file. It reaches an agent only once a person has moved its text."""

import itertools
import os
import re
from pathlib import Path

from cully.cards.agent_files import (
    AGENT_FOLDERS,
    FOLDER_WIDE,
    MAIN_FILES,
    OVERRIDE_FILES,
    PERSONAL_FILES,
)
from cully.cards.drafts import Fields
from cully.shared.errors import CullyError
from cully.shared.text import one_line

_LOADED_FILES = (
    *FOLDER_WIDE,
    *PERSONAL_FILES,
    *OVERRIDE_FILES,
    # Those of agents that Cully does not connect.
    *("agent.md", "gemini.md", "skill.md", "copilot-instructions.md"),
    *(".windsurfrules", ".clinerules"),
)
_LOADED_FOLDERS = (*AGENT_FOLDERS, ".windsurf", ".clinerules")
_HEADINGS = {"rule": "Rules", "style": "Style", "pattern": "Patterns", "skill": "How to", "lesson": "Lessons"}
_OTHER_NAME = "Give --out another name, such as AGENTS.draft.md."


def render(overview: str, cards: list[Fields], model: str, commit: str) -> str:
    lines = [
        "# Draft instructions",
        "",
        f"> Model-written by {one_line(model)}, with `cully gen` at commit {commit[:8]}. No person has checked it.",
        f"> Move what is true to {' or '.join(sorted(MAIN_FILES))}, or approve its cards with `cully review`.",
    ]
    if overview:
        lines += ["", "## Overview", "", _inert(overview)]
    for card_type, heading in _HEADINGS.items():
        if own := [card for card in cards if card["type"] == card_type]:
            lines += ["", f"## {heading}", ""]
        for card in own:
            paths = card["paths"] and f"Applies to: {', '.join(card['paths'])}"
            lines.append(f"- {_inert(card['summary'])}")
            lines += [f"  - {_inert(detail)}" for detail in (card["approach"], paths, card["source"]) if detail]
    return "\n".join(lines) + "\n"


def checked_place(out: Path) -> Path:
    """Refuses now what could not be written after the call."""
    path = Path(os.path.abspath(out))
    # A worktree may itself lie under an agent's folder, which loads nothing from there.
    folders = itertools.takewhile(lambda folder: not (folder / ".git").is_file(), path.parents)
    if (
        path.name.lower() in _LOADED_FILES
        or path.name.lower().endswith((".mdc", ".instructions.md"))
        or any(folder.name.lower() in _LOADED_FOLDERS for folder in folders)
    ):
        raise CullyError(f"An agent could load {out} before a person has read it.", _OTHER_NAME)
    if os.path.lexists(path):
        raise CullyError(f"{out} exists, and `cully gen` overwrites nothing.", _OTHER_NAME)
    if (real := os.path.realpath(path)) != str(path):
        raise CullyError(f"{out} leads through a symbolic link.", f"If you mean {real}, give that.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise CullyError(f"{path.parent} is not a folder that you can write to.", "Make it, or give --out another.")
    return path


def usual_place(root: str, text: str | None = None) -> Path:
    """The first free name, or an earlier draft with this very text."""
    names = (f"AGENTS.draft{f'-{number}' * (number > 1)}.md" for number in itertools.count(1))
    return next(path for name in names if not os.path.lexists(path := Path(root, name)) or _holds(path, text))


def write(path: Path, text: str) -> None:
    if not _holds(path, text):
        # Exclusive creation also refuses a link, even one that points nowhere.
        with checked_place(path).open("xb") as file:
            file.write(text.encode())


def _holds(path: Path, text: str | None) -> bool:
    return text is not None and not path.is_symlink() and path.is_file() and path.read_bytes() == text.encode()


def _inert(text: str) -> str:
    """A preview fetches images and hides HTML, and an agent may take `@path` for a file to load."""
    code_or_markup = r"(?<![`\\])`[^`]+`(?!`)|([<\[\\`]|^#|(?<!\S)@)"
    return re.sub(code_or_markup, lambda found: "\\" * bool(found[1]) + found[0], one_line(text))
