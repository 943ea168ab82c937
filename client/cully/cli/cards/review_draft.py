"""A card as a text file, for the user's editor."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import TypedDict, cast

from cully.cli.inputs import decoded
from cully.shared.errors import CullyError
from cully.shared.wire.notes import Note

_SUMMARY, _DETAILS = "--- summary ---", "--- details ---"
_GUIDE = """\
# Save and close to see the card again. Nothing changes until you approve it.
# type: rule, style, pattern, skill or lesson. One `path:` line for each glob; none means every file.
# Up to five `when:` lines, each a request that should bring the card up.
"""
_AGAIN = "Press e to mend it: your text is kept."


class Edits(TypedDict, total=False):
    type: str
    summary: str
    approach: str
    task: str
    paths: list[str]


class Draft:
    def __init__(self, note: Note) -> None:
        self._first = self._taken = as_text(note).encode()
        descriptor, name = tempfile.mkstemp(prefix=f"cully-{note['id']}-", suffix=".txt")
        with open(descriptor, "wb") as file:
            file.write(self._first)
        self.file = Path(name)
        self.edits: Edits = {}
        """The fields that differ, as of the last time that the file could be read."""

    def holds_unsaved_text(self, *, decided: bool) -> bool:
        return self.file.exists() and self.file.read_bytes() != (self._taken if decided else self._first)

    def edit(self) -> None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
        try:
            code = subprocess.call([*shlex.split(editor, posix=os.name != "nt"), str(self.file)])
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise CullyError(f"Cannot start the editor `{editor}` ({cause}).", "Set VISUAL or EDITOR.") from error
        if code:
            raise CullyError(
                f"`{editor}` ended with status {code}, so the edit was not taken.", "Press e to try again."
            )
        saved = self.file.read_bytes()
        before, after = parse(self._first.decode()), parse(decoded(saved, str(self.file)))
        self._taken = saved
        self.edits = cast("Edits", {name: value for name, value in after.items() if value != before.get(name)})


def as_text(note: Note) -> str:
    head = [f"type: {note['type']}", *(f"path: {glob}" for glob in note["paths"] or [""])]
    head += [f"when: {line}" for line in (note["task"] or "").splitlines() or [""]]
    return _GUIDE + "\n".join([*head, "", _SUMMARY, note["summary"], "", _DETAILS, note["approach"] or "", ""])


def parse(text: str) -> Edits:
    head, rest = _split("\n".join(text.splitlines()), _SUMMARY)
    summary, details = _split(rest, _DETAILS)
    if not summary.strip():
        raise CullyError("The summary is empty.", _AGAIN)
    fields: Edits = {"summary": summary.strip(), "approach": details.strip(), "paths": [], "task": ""}
    for number, line in enumerate(head.splitlines(), start=1):
        name, _, value = (part.strip() for part in line.partition(":"))
        if name.lower() in ("path", "paths"):
            fields["paths"] += [value] if value else []
        elif name.lower() == "when":
            fields["task"] = f"{fields['task']}\n{value}".strip()
        elif name.lower() == "type":
            fields["type"] = value.lower()
        elif line.strip() and not name.startswith("#"):
            raise CullyError(f"Line {number} is not `type:`, `path:` or `when:`.", _AGAIN)
    return fields


def _split(text: str, marker: str) -> list[str]:
    parts = re.split(rf"(?im)^[ \t]*{marker}[ \t]*$", text, maxsplit=1)
    if len(parts) < 2:
        raise CullyError(f"The line `{marker}` is missing.", _AGAIN)
    return parts
