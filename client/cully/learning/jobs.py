"""Cursors, excerpts that wait for the model, and its findings that wait for the server, in one SQLite file.

Each step hands over to the next in one transaction, so a run that dies loses nothing and repeats nothing.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple

from cully.learning.cursors import Cursor
from cully.learning.excerpts import Excerpt
from cully.learning.signals import MEND
from cully.local.home import make_private_folder
from cully.session.transcripts import Record
from cully.shared.errors import CullyError

MOST_FAILURES = 3
KEPT_DAYS = 90
_BATCH_SIZES = (8, 2, 1)  # by failures, so that a bad excerpt ends up alone
_EXCERPT = "id, project, folder, agent, session_ref, signal, text"
_SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS cursors (path BLOB PRIMARY KEY, offset, mark, kept);
    CREATE TABLE IF NOT EXISTS excerpts (
        id PRIMARY KEY, project, folder, agent, session_ref, signal, text, found_at,
        mined DEFAULT 0, styled DEFAULT 0, failures DEFAULT 0, tried_at DEFAULT 0);
    CREATE TABLE IF NOT EXISTS findings (id INTEGER PRIMARY KEY, folder, note);
"""


@contextmanager
def open_jobs(path: str, *, rehearsal: bool = False) -> Iterator["Jobs"]:
    """A rehearsal works on a copy in memory."""
    if not rehearsal:
        make_private_folder(os.path.dirname(path))
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    try:
        with closing(sqlite3.connect(":memory:" if rehearsal else path)) as database:
            if rehearsal and os.path.exists(path):
                with closing(sqlite3.connect(path)) as saved:
                    saved.backup(database)
            database.executescript(_SCHEMA)
            yield Jobs(database)
    except sqlite3.DatabaseError as error:
        raise CullyError(
            f"{path} cannot be used: {error}.",
            "Check the free disk space. If the file is damaged, delete it: transcripts are then mined again.",
        ) from error


class Jobs:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def cursor(self, path: bytes) -> Cursor | None:
        row = self._database.execute("SELECT offset, mark, kept FROM cursors WHERE path = ?", [path]).fetchone()
        return Cursor(row[0], row[1], json.loads(row[2])) if row else None

    def advance(self, path: bytes, cursor: Cursor, excerpts: Sequence[Excerpt]) -> int:
        """Answers how many of the excerpts are new."""
        with self._database as database:
            place = [path, cursor.offset, cursor.mark, json.dumps(cursor.kept)]
            database.execute("REPLACE INTO cursors VALUES (?, ?, ?, ?)", place)
            return database.executemany(
                f"INSERT OR IGNORE INTO excerpts ({_EXCERPT}, found_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [(*astuple(excerpt), time.time()) for excerpt in excerpts],
            ).rowcount

    def bar(self, excerpts: Sequence[Excerpt]) -> None:
        """Keeps their ids alone, so that a copy in a forked session is not mined either."""
        with self._database as database:
            rows = [(excerpt.id, time.time()) for excerpt in excerpts]
            database.executemany("REPLACE INTO excerpts (id, found_at, mined, styled) VALUES (?, ?, 1, 1)", rows)

    def prune(self) -> None:
        """An excerpt's id outlives its text, so that it is never paid for again."""
        with self._database as database:
            gone = [row for row in database.execute("SELECT path FROM cursors") if not os.path.exists(row[0])]
            database.executemany("DELETE FROM cursors WHERE path = ?", gone)
            database.execute(
                """UPDATE excerpts SET text = NULL, mined = 1
                   WHERE text IS NOT NULL AND (mined AND signal = ? OR found_at < ?)""",
                [MEND, time.time() - KEPT_DAYS * 86_400],
            )

    def forgive_failures(self) -> None:
        with self._database as database:
            database.execute("UPDATE excerpts SET failures = 0, tried_at = 0 WHERE failures")

    def batches(self) -> list[list[Excerpt]]:
        """Each of one project. What has failed comes last, and what users said comes before mended failures."""
        rows = self._database.execute(
            f"""SELECT failures, tried_at, {_EXCERPT} FROM excerpts WHERE NOT mined AND failures < ?
                ORDER BY tried_at, signal = ?, rowid""",
            [MOST_FAILURES, MEND],
        )
        batches: list[list[Excerpt]] = []
        filling: dict[tuple[str, int, float], list[Excerpt]] = {}
        for failures, tried_at, *fields in rows:
            excerpt = Excerpt(*fields)
            key = excerpt.project, failures, tried_at
            if key not in filling or len(filling[key]) == _BATCH_SIZES[failures]:
                batches.append([])
                filling[key] = batches[-1]
            filling[key].append(excerpt)
        return batches

    def style_batches(self, most: int) -> list[list[Excerpt]]:
        """Each project's latest corrections and rules, if any of them is new to a style pass."""
        said = "FROM excerpts WHERE signal <> ? AND text IS NOT NULL"
        projects = f"""SELECT project {said} GROUP BY project HAVING count(*) > 1 AND NOT min(styled)
                       ORDER BY max(tried_at), project"""
        latest = f"SELECT {_EXCERPT} {said} AND project = ? ORDER BY styled, rowid DESC LIMIT ?"
        return [
            [Excerpt(*row) for row in self._database.execute(latest, [MEND, project, most])]
            for (project,) in self._database.execute(projects, [MEND]).fetchall()
        ]

    def answered(self, batch: Sequence[Excerpt], notes: Sequence[Record], *, style: bool) -> None:
        with self._database as database:
            done = f"UPDATE excerpts SET {'styled' if style else 'mined'} = 1 WHERE id = ?"
            database.executemany(done, [[excerpt.id] for excerpt in batch])
            rows = [(batch[0].folder, json.dumps(note)) for note in notes]
            database.executemany("INSERT INTO findings (folder, note) VALUES (?, ?)", rows)

    def put_back(self, batch: Sequence[Excerpt], *, failed: bool) -> None:
        now = time.time()
        with self._database as database:
            rows = [(failed, now, excerpt.id) for excerpt in batch]
            database.executemany("UPDATE excerpts SET failures = failures + ?, tried_at = ? WHERE id = ?", rows)

    def findings(self) -> list[tuple[int, str, Record]]:
        rows = self._database.execute("SELECT id, folder, note FROM findings ORDER BY id")
        return [(number, folder, json.loads(note)) for number, folder, note in rows]

    def delivered(self, number: int) -> None:
        with self._database as database:
            database.execute("DELETE FROM findings WHERE id = ?", [number])

    def set_aside(self) -> int:
        query = "SELECT count(*) FROM excerpts WHERE NOT mined AND failures >= ?"
        return int(self._database.execute(query, [MOST_FAILURES]).fetchone()[0])
