"""Weighs the files that a session has in hand by their rarity, and finds and scores the notes that share them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from cully.shared import globs
from cully_server.base.pool import Connection
from cully_server.identity.access import visible
from cully_server.search.file_index import ANY_FILE
from cully_server.search.query import Query
from cully_server.search.scope import Scope
from cully_server.search.terms import terms

# Of the notes that have files. Among a handful of notes, a share says nothing.
_COMMON_SHARE, _LEAST_COMMON = 0.5, 8
# A note of many files is less about each of them.
_SPREAD = 0.25
# Of the files in hand, the one that the query speaks of is likelier to be its subject.
_NAMED_WEIGHT = 2.0
_NOMINATING_ROWS, _ROWS_OF_ONE_FILE = 4_000, 500
# A glob says where a note applies, not what it was written about.
_GLOB_SHARE = 0.5
_MOST_GLOB_TRIES = 500


@dataclass(frozen=True, slots=True)
class Rarity:
    """Of some files, among the searchable notes that the caller may see."""

    notes: dict[str, int] = field(default_factory=dict)
    """How many have each file, in the order in which the files were given."""
    with_files: int = 0
    """How many have any file."""
    named: frozenset[str] = frozenset()

    def asked_about(self, query: Query) -> "Rarity":
        """A file counts more when a word of its name is in the query."""
        names = {path: path.rpartition("/")[2].rsplit(".", 1)[0] for path in self.notes}
        return replace(self, named=frozenset(path for path in names if query.weights.keys() & terms(names[path])))

    def is_common(self, path: str) -> bool:
        """Nearly every note touches it, as with a changelog."""
        return self.notes[path] >= _LEAST_COMMON and self.notes[path] > _COMMON_SHARE * self.with_files

    def weight(self, path: str) -> float:
        """Its IDF, as a share of that of a file which only one note has. 0 for a common one."""
        share = 0.0 if self.is_common(path) else self._idf(max(1, self.notes[path])) / self._idf(1)
        return share * _NAMED_WEIGHT if path in self.named else share

    def _idf(self, found_in: int) -> float:
        return math.log(1 + (max(self.with_files - found_in, 0) + 0.5) / (found_in + 0.5))


NO_FILES = Rarity()


async def rarity(connection: Connection, scope: Scope, paths: Sequence[str]) -> Rarity:
    """One look-up for each path, however many notes have it."""
    if not (notes := dict.fromkeys(filter(None, paths), 0)):
        return NO_FILES
    rows = await connection.fetch(
        f"""SELECT path, sum({"imported" if scope.imported else "notes - imported"}) FROM file_totals t
            WHERE project_id = ANY($2) AND path = ANY($3) AND {visible("t")} GROUP BY path""",
        *(*scope.arguments[:2], [ANY_FILE, *notes]),
    )
    notes |= {row["path"]: row["sum"] for row in rows}
    with_files = notes.pop(ANY_FILE, 0)
    return Rarity(notes, with_files)


async def nominate(connection: Connection, scope: Scope, files: Rarity, limit: int) -> list[int]:
    """The notes that share the most. The rarest files are read first, and of a busy file only its latest notes."""
    paths, rows = [], 0
    for path in sorted(files.notes, key=files.notes.__getitem__):
        if files.notes[path] and not files.is_common(path) and rows < _NOMINATING_ROWS:
            paths.append(path)
            rows += min(files.notes[path], _ROWS_OF_ONE_FILE)
    if not paths:
        return []
    found = await connection.fetch(
        f"""SELECT note_seq
            FROM unnest($4::text[], $5::float8[]) w (path, weight), unnest($2::integer[]) p (id), LATERAL (
                SELECT note_seq, files FROM note_files f
                WHERE project_id = p.id AND f.path = w.path AND {scope.shelf("f")} AND {visible("f")}
                ORDER BY note_seq DESC LIMIT {_ROWS_OF_ONE_FILE}
            ) f WHERE {scope.filters("f")} GROUP BY note_seq
            ORDER BY sum(weight / power(files::float8, {_SPREAD})) DESC, note_seq DESC LIMIT $6""",
        *(*scope.arguments, paths, list(map(files.weight, paths)), limit),
    )
    return [seq for (seq,) in found]


def scores(files: Rarity, notes: Iterable[tuple[int, list[str], list[str]]]) -> dict[int, float]:
    """By each note's `seq`, files and globs. 1 is a note whose one file is in hand and is in no other note."""
    if not (weights := {path: weight for path in files.notes if (weight := files.weight(path))}):
        return {}
    rows = sorted(notes, reverse=True)
    by_glob = _glob_weights([glob for _, _, own_globs in rows for glob in own_globs], weights)
    found = {}
    for seq, own, own_globs in rows:
        shared = math.fsum(weights.get(path, 0) for path in set(own)) / max(1, len(set(own))) ** _SPREAD
        found[seq] = max([shared, *(by_glob[glob] for glob in own_globs)])
    return found


def _glob_weights(all_globs: list[str], weights: dict[str, float]) -> dict[str, float]:
    """A glob counts as the rarest file that it matches. One such as `*.py` is about no place."""
    found, tries = dict.fromkeys(all_globs, 0.0), 0
    rarest_first = sorted(weights, key=weights.__getitem__, reverse=True)
    for glob in found:
        if glob in weights:
            found[glob] = weights[glob]
        elif start := globs.fixed_start(glob):
            for path in (path for path in rarest_first if start in path):
                if (tries := tries + 1) > _MOST_GLOB_TRIES:
                    break
                if globs.matches(glob, path):
                    found[glob] = _GLOB_SHARE * weights[path]
                    break
    return found
