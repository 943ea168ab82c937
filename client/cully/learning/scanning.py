"""Reads what is new in every agent's transcripts, and queues its excerpts."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cully.install.agents import load_installers
from cully.learning.cursors import Cursor, new_records, resumed
from cully.learning.excerpts import Excerpter
from cully.learning.jobs import Jobs
from cully.learning.scope import Scope
from cully.local.off_marks import was_off
from cully.session.transcripts import Entry, Record, Transcripts

RECENT_DAYS = 7


@dataclass
class Scan:
    transcripts: int = 0
    """Those with new lines."""
    excerpts: int = 0
    too_old: int = 0
    unreadable: list[str] = field(default_factory=list)


def scan(jobs: Jobs, scope: Scope, *, from_start: bool) -> Scan:
    result = Scan()
    for changed_at, path, agent, transcripts in sorted(_files(), key=lambda file: file[:2]):
        cursor = None if from_start else jobs.cursor(os.fsencode(path))
        if cursor is None and not from_start and changed_at < time.time() - RECENT_DAYS * 86_400:
            result.too_old += 1
            continue
        try:
            with open(path, "rb") as file:
                cursor = resumed(file, cursor or Cursor())
                began = cursor.offset
                excerpter = Excerpter(agent, scope, cursor.kept.setdefault("excerpter", {}))
                entries = _entries(transcripts, new_records(file, cursor), cursor.kept.setdefault("reader", {}))
                excerpts = list(filter(None, map(excerpter.take, entries)))
        except OSError as error:
            result.unreadable.append(f"{path} cannot be read: {error.strerror}.")
            continue
        if cursor.offset != began:
            result.transcripts += 1
            jobs.bar([excerpt for excerpt in excerpts if was_off(excerpt.session_ref, excerpt.folder)])
            result.excerpts += jobs.advance(os.fsencode(path), cursor, excerpts)
    return result


def _files() -> Iterator[tuple[float, Path, str, Transcripts]]:
    for agent in load_installers():
        if transcripts := agent.transcripts:
            for path in filter(Path.is_file, transcripts.find()):
                with suppress(FileNotFoundError):
                    yield path.stat().st_mtime, path, agent.name, transcripts


def _entries(transcripts: Transcripts, records: Iterator[Record], kept: Record) -> Iterator[Entry]:
    for record in records:
        try:
            entries = list(transcripts.read(record, kept))
        except (LookupError, TypeError, AttributeError, ValueError):
            continue  # a line of a shape that the reader does not know
        yield from filter(_is_well_formed, entries)


def _is_well_formed(entry: Entry) -> bool:
    paths = entry.folder, entry.ran_in
    texts = entry.text, entry.id, entry.session, entry.output, *paths
    return all(isinstance(text, str) for text in texts) and "".join(paths).isprintable()
