"""Which parts of a transcript may be mined: those of enabled projects, without Cully's own words."""

import os
import re
from functools import lru_cache

from cully.cards.agent_files import (
    MAIN_FILES,
)
from cully.local.git.checkout import check_project_keys, find_root
from cully.local.home import cully_home
from cully.remote.enablement import Enablement
from cully.session.evidence.shell import steps_in
from cully.session.transcripts import Entry
from cully.shared.errors import CullyError
from cully.shared.quoting import CLOSING

# The readers pass over what hooks and tools add. These find the copies that a user or an agent made of it.
_REMINDER = re.compile(r"(?s)<system-reminder>.*?(?:</system-reminder>|\Z)")
_SECTION = re.compile(r"(?s)<!-- cully:begin.*?(?:cully:end[^>]*>|\Z)")
_OPENING = re.compile(r"\bCully(?::| brief\b| has no brief| is not enabled| cannot tell)")
_NOTE_ID = re.compile(r"\bn_[a-z0-9]{12}\b")
_GUIDANCE = "|".join(re.escape(name.removesuffix(".md")) for name in (*MAIN_FILES, "SKILL.md"))
_READS_GUIDANCE = re.compile(rf"(?:^|[\s/;&|(])cully\s|\b(?:{_GUIDANCE})(?:\.\w+)?\.md\b")
_MOST_PATHS = 50
_FOLDERS_REMEMBERED = 1024


def without_cullys_words(text: str) -> str:
    *frames, rest = _SECTION.sub("", _REMINDER.sub("", text)).split(CLOSING)
    before_frames = [_OPENING.split(frame, maxsplit=1)[0] for frame in frames if _OPENING.search(frame)]
    lines, in_notice = [], False
    for line in "\n".join([*before_frames, rest]).split("\n"):
        in_notice = bool(_OPENING.search(line) or _NOTE_ID.search(line)) or (in_notice and line[:1] in ("", ">"))
        if not in_notice:
            lines.append(line)
    return "\n".join(lines).strip()


def reads_guidance(command: str) -> bool:
    """Its output may hold notes, or an instruction file."""
    return bool(_READS_GUIDANCE.search(command))


class Scope:
    def __init__(self, enablement: Enablement) -> None:
        self._enablement = enablement
        self.project = lru_cache(_FOLDERS_REMEMBERED)(self._project)
        self._root = lru_cache(_FOLDERS_REMEMBERED)(find_root)

    def _project(self, folder: str) -> str | None:
        """A folder that is gone may have been another repository than the one around it."""
        if not (os.path.isabs(folder) and os.path.isdir(folder)) or f"{folder}/".startswith(f"{cully_home()}/"):
            return None
        try:
            return self._enablement.project(folder)
        except (CullyError, OSError):
            return None

    def still_allows(self, project: str, folder: str) -> bool:
        if os.path.isdir(folder):
            return self.project(folder) == project and not self._has_stray_key(folder)
        return self._enablement.allows(project)

    def _has_stray_key(self, folder: str) -> bool:
        try:
            check_project_keys(self._root(folder) or folder)
        except CullyError:
            return True
        return False

    def reaches_outside(self, entry: Entry, project: str) -> bool:
        """Whether it names a path in another project's repository."""
        start = entry.ran_in or entry.folder
        if entry.kind == "command":
            words = [word.rpartition("=")[2] for step in steps_in(entry.text, None)[0] for word in step.words]
            paths = [".", *(words or entry.text.split())[:_MOST_PATHS]]
        else:
            paths = [entry.text] if entry.kind in ("edit", "touch") else []
        places = (
            os.path.normpath(os.path.join(start, os.path.expanduser(path))) for path in paths if path.isprintable()
        )
        return any(root and self.project(root) != project for root in map(self._root, places))
