"""Reads a growing JSON Lines file from where the last run stopped, a line at a time."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from cully.session.transcripts import Record

# A longer line holds an image or a huge output.
MOST_LINE_BYTES = 4 * 1024 * 1024
_MARKED_BYTES = 4096


@dataclass
class Cursor:
    """`mark` stands for the bytes before `offset`. `kept` is what their readers carry over to the next line."""

    offset: int = 0
    mark: str = ""
    kept: Record = field(default_factory=dict)


def resumed(file: BinaryIO, cursor: Cursor) -> Cursor:
    """A fresh cursor if the file was cut or replaced."""
    return cursor if cursor.mark == _mark(file, cursor.offset) else Cursor()


def new_records(file: BinaryIO, cursor: Cursor) -> Iterator[Record]:
    """Moves the cursor past them. A last line without its end is left for the next run."""
    file.seek(cursor.offset)
    too_long = False
    while piece := file.readline(MOST_LINE_BYTES):
        if not piece.endswith(b"\n"):
            if len(piece) < MOST_LINE_BYTES:
                break
            too_long = True
            continue
        cursor.offset = file.tell()
        if not too_long and isinstance(record := _parsed(piece), dict):
            yield record
        too_long = False
    cursor.mark = _mark(file, cursor.offset)


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _mark(file: BinaryIO, offset: int) -> str:
    length, digest = min(offset, _MARKED_BYTES), hashlib.sha256()
    for start in (0, offset - length):
        file.seek(start)
        digest.update(file.read(length))
    return digest.hexdigest()
