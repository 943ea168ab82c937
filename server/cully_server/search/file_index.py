"""Which searchable notes have which file, and how many do. Written under the project's lock."""

from collections.abc import Sequence

from cully.shared.file_keys import AT_FILE_TYPES
from cully_server.base.pool import Writable
from cully_server.base.rows import as_rows, given_rows
from cully_server.notes.models import StoredNote

ANY_FILE = ""
"""The path under which `file_totals` counts the notes that have files at all."""
_COUNTS = f"""project_id, private_to, coalesce(path, '{ANY_FILE}'), count(DISTINCT note_seq),
    count(DISTINCT note_seq) FILTER (WHERE imported)"""
_BY_PATH = "GROUP BY project_id, private_to, ROLLUP (path)"
_SAME_COUNT = "t.project_id = g.project_id AND t.path = g.path AND t.private_to IS NOT DISTINCT FROM g.private_to"


async def add(connection: Writable, notes: Sequence[StoredNote]) -> None:
    if rows := [row for note in notes for row in _rows(note)]:
        await connection.execute(
            f"""WITH by_note AS (
                    INSERT INTO note_files SELECT * FROM {given_rows("note_files", "$1")} RETURNING *
                )
                INSERT INTO file_totals AS t (project_id, private_to, path, notes, imported)
                SELECT {_COUNTS} FROM by_note {_BY_PATH}
                ON CONFLICT (project_id, path, private_to)
                DO UPDATE SET notes = t.notes + excluded.notes, imported = t.imported + excluded.imported""",
            as_rows(rows),
        )


def _rows(note: StoredNote) -> list[dict[str, object]]:
    paths = sorted(set(note.files) - {ANY_FILE})
    shared = {
        "note_seq": note.seq,
        "project_id": note.project_id,
        "private_to": note.private_to,
        "preferred": note.type in AT_FILE_TYPES and not note.imported_by,
        "imported": note.imported_from is not None,
        "files": len(paths),
    }
    return [{**shared, "path": path} for path in paths]


async def remove(connection: Writable, note_seq: int) -> None:
    """A count goes with its last note, so that no path outlives an erasure."""
    await connection.execute(
        f"""WITH gone AS (DELETE FROM note_files WHERE note_seq = $1 RETURNING project_id, private_to, imported, path),
                g AS (TABLE gone UNION SELECT project_id, private_to, imported, '{ANY_FILE}' FROM gone),
                emptied AS (DELETE FROM file_totals t USING g WHERE {_SAME_COUNT} AND t.notes <= 1)
            UPDATE file_totals t SET notes = t.notes - 1, imported = t.imported - g.imported::integer
            FROM g WHERE {_SAME_COUNT} AND t.notes > 1""",
        note_seq,
    )


async def recount(connection: Writable, project_id: int) -> None:
    await connection.execute("DELETE FROM file_totals WHERE project_id = $1", project_id)
    await connection.execute(
        f"""INSERT INTO file_totals (project_id, private_to, path, notes, imported)
            SELECT {_COUNTS} FROM note_files WHERE project_id = $1 {_BY_PATH}""",
        project_id,
    )
