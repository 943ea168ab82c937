"""Reads JSON Lines of notes and packs them into requests. What a note may hold is the server's business."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cully.cli.output import counted
from cully.remote.api import encoded
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.import_lines import places
from cully.shared.text import shorten

EXPORT_FORMAT = "cully-export"
EXPORT_VERSION = 1
MAX_DEPTH = 20
# The rest of a request is room for the project's name and the fields around the lines.
BATCH_BYTES = limits.BODY_BYTES - 4096

_ONE_OBJECT_A_LINE = 'Write one JSON object on each line, such as {"summary": "Fixed the refund retry"}.'
_SPLIT_THE_ARRAY = "Put one note on each line; `jq -c '.[]' FILE` does that."


@dataclass(frozen=True)
class NoteLine:
    number: int
    note: dict[str, Any]
    repeat: int = 0
    overridden: bool = False

    def as_sent(self) -> dict[str, Any]:
        place = {"repeat": self.repeat, "overridden": self.overridden}
        return {"line": self.number, "note": self.note} | {name: value for name, value in place.items() if value}

    def size(self) -> int:
        return len(encoded(self.as_sent())) + len(",")


@dataclass
class NoteFile:
    lines: list[NoteLine] = field(default_factory=list)
    promised_notes: int = 0


def parse_notes(text: str) -> NoteFile:
    file = NoteFile()
    # Not `splitlines`, which also splits at U+2028 and others that may stand inside a JSON string.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1):
        # Files that were joined with `cat` have a byte order mark at each seam.
        line = line.removeprefix("\ufeff")
        if not line.strip():
            continue
        try:
            fields = _object(line)
            if fields.get("format") == EXPORT_FORMAT:
                file.promised_notes += _promised_notes(fields)
            else:
                file.lines.append(_sendable(NoteLine(number, fields)))
        except CullyError as error:
            raise CullyError(f"Line {number}: {error.message}", error.hint) from error
    return file


def warnings_about(file: NoteFile) -> Iterator[str]:
    """What only a reader of the whole file can notice; the server sees a batch at a time."""
    if len(file.lines) < file.promised_notes:
        yield (
            f"Warning: the export's header counts {counted(file.promised_notes, 'note')}, but the file holds "
            f"{len(file.lines):,}. It may have been cut short."
        )
    first_lines: dict[str, NoteLine] = {}
    repeats = []
    for line in file.lines:
        if line.note.get("key") not in (None, ""):
            identity = repr([line.note.get(name) for name in ("key", "project", "author")])
            first = first_lines.setdefault(identity, line)
            if first.note != line.note:
                repeats.append(f"line {line.number} repeats the key of line {first.number}")
    if repeats:
        others = f" ({len(repeats):,} such lines in all)" if len(repeats) > 1 else ""
        yield f"Warning: {repeats[0]}, so it updates that note and makes no new one{others}."


def batches(lines: list[NoteLine]) -> Iterator[list[NoteLine]]:
    """The server sees a batch at a time, so each line says how it stands to the rest of the file."""
    batch: list[NoteLine] = []
    size = 0
    for read, place in zip(lines, places([line.note for line in lines]), strict=True):
        line = NoteLine(read.number, read.note, *place)
        line_size = line.size()
        if len(batch) == limits.IMPORT_BATCH_LINES or size + line_size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += line_size
    if batch:
        yield batch


def _object(line: str) -> dict[str, Any]:
    if "\0" in line:
        raise CullyError("it holds zero bytes, as UTF-16 and binary files do.", "Save the file as UTF-8.")
    if line.lstrip().startswith("["):
        raise CullyError("this is a JSON array, not JSON Lines.", _SPLIT_THE_ARRAY)
    if line.lstrip().startswith(("#", "//", "```")):
        raise CullyError("this is a comment or a Markdown fence, which JSON Lines cannot hold.", "Remove it.")
    if line.strip() == "{":
        raise CullyError(
            "this JSON object is spread over several lines.",
            "Put each note on one line; `jq -c . FILE` does that.",
        )
    try:
        value = json.loads(line, object_pairs_hook=_without_duplicates)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise CullyError(f"not valid JSON ({cause} at column {error.colno}).", _ONE_OBJECT_A_LINE) from error
    except ValueError as error:
        raise CullyError("a number has too many digits.", "Put it in quotes.") from error
    except RecursionError as error:
        raise _too_deep() from error
    if not isinstance(value, dict):
        raise CullyError("this is a single value, not a note.", _ONE_OBJECT_A_LINE)
    _check_depth(value, 1)
    return value


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise CullyError(f"the field '{shorten(name, 60)}' is given twice.", "Keep one of the two.")
        fields[name] = value
    return fields


def _check_depth(value: object, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise _too_deep()
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _too_deep() -> CullyError:
    return CullyError(f"values are nested more than {MAX_DEPTH} levels deep.", _ONE_OBJECT_A_LINE)


def _sendable(line: NoteLine) -> NoteLine:
    try:
        size = line.size()
    except ValueError as error:
        raise CullyError("NaN and Infinity are not JSON values.", "Write null, or leave the field out.") from error
    if size > BATCH_BYTES:
        raise CullyError(
            f"the line is too long: {size:,} bytes, where {BATCH_BYTES:,} fit in a request.",
            f"Split the note. Each text field holds up to {limits.TEXT_CHARS:,} characters.",
        )
    return line


def _promised_notes(header: dict[str, Any]) -> int:
    version, notes = header.get("version"), header.get("notes")
    if isinstance(version, int) and version > EXPORT_VERSION:
        raise CullyError(
            f"this export has format version {version}, and this Cully reads version {EXPORT_VERSION}.",
            "Upgrade Cully, then try again.",
        )
    if version != EXPORT_VERSION or not isinstance(notes, int):
        raise CullyError("the export's header is damaged.", "Export again, or remove this line.")
    return notes
