"""SQL for single revisions, and for the other places that a note's earlier text was copied to."""

from dataclasses import dataclass
from typing import Any

from cully.shared import note_fields
from cully_server.base.pool import Connection, Writable
from cully_server.identity.access import Caller, visible
from cully_server.notes import changes
from cully_server.notes.approval import CHANGES
from cully_server.notes.changes import CHANGED
from cully_server.notes.models import StoredNote

_LISTS = note_fields.names_of("list", "checks")
WORDED = (*(field.name for field in note_fields.WORDED), "reason")
_BLANK: dict[str, Any] = {name: [] if name in _LISTS else None for name in WORDED} | {"summary": "[erased]"}
_MOST_SEARCHED = 500
_SEEN = f"(SELECT *, $3::integer AS project_id FROM note_revisions WHERE note_seq = $2) r WHERE {visible('r')}"


@dataclass(frozen=True)
class Past:
    note: dict[str, Any]
    erased: bool


async def one(connection: Connection, caller: Caller, note: StoredNote, number: int) -> Past | None:
    query = f"SELECT note, erased FROM {_SEEN} AND revision = $4"
    row = await connection.fetchrow(query, caller.sight, note.seq, note.project_id, number)
    return Past(**row) if row else None


async def holding(connection: Connection, caller: Caller, note: StoredNote, words: list[str]) -> list[int]:
    """The earlier revisions that have any of the words, oldest first."""
    rows = await connection.fetch(
        rf"""SELECT revision FROM {_SEEN} AND NOT erased AND revision >= $4 AND EXISTS (
                SELECT FROM unnest($5::text[]) field, jsonb_path_query(r.note -> field, 'strict $.**') part,
                    regexp_split_to_table(part #>> '{{}}', '\s+') word
                WHERE jsonb_typeof(part) = 'string' AND (btrim(word, '.,;:') = ANY($6) OR word = ANY($6))
            ) ORDER BY revision""",
        *(caller.sight, note.seq, note.project_id, note.revision - _MOST_SEARCHED, WORDED, words),
    )
    return [row["revision"] for row in rows]


async def erase(connection: Writable, note: StoredNote, number: int) -> None:
    """Who made it, when, and the note's state stay. Proposed changes from until its end are copies of it."""
    await connection.execute(
        "UPDATE note_revisions SET note = note || $3, erased = true WHERE note_seq = $1 AND revision = $2",
        *(note.seq, number, _BLANK),
    )
    await changes.apply(
        connection,
        f"""DELETE FROM notes n WHERE target = $1 AND proposes = ANY($2) AND created_at <= coalesce(
               (SELECT changed_at FROM note_revisions WHERE note_seq = $3 AND revision = $4 + 1), $5)
           RETURNING {CHANGED}""",
        *(note.id, CHANGES, note.seq, number, note.updated_at),
    )


async def forget_verdicts(connection: Writable, note: StoredNote) -> None:
    """What a verdict keeps for its undo is the text that it replaced."""
    await connection.execute("DELETE FROM review_decisions WHERE undo @> $1", [{"id": note.id}])


async def unquote(connection: Writable, note: StoredNote, *, but: str = "") -> None:
    """An item that the note resolved gives the note's id and summary as its reason. The id stays."""
    await changes.apply(
        connection,
        f"""WITH past AS (
               UPDATE note_revisions SET note = jsonb_set(note, '{{reason}}', to_jsonb($1::text))
               WHERE note_seq IN (SELECT seq FROM notes WHERE type <> 'work' AND revision > 1 AND project_id = $2)
                   AND starts_with(note ->> 'reason', $1 || ': ') AND note ->> 'reason' <> $3
           ) UPDATE notes n SET reason = $1
           WHERE type <> 'work' AND project_id = $2 AND starts_with(reason, $1 || ': ') AND reason <> $3
           RETURNING {CHANGED}""",
        *(note.id, note.project_id, but),
    )


async def drop_drafts_citing(connection: Writable, source: StoredNote) -> int:
    """Deletes what a model drew from the note and nobody has approved. Its other sources wait again."""
    gone = await changes.apply(
        connection,
        f"""WITH gone AS (
               DELETE FROM notes n WHERE cites <> '{{}}' AND cites @> ARRAY[$1::text COLLATE "C"]
                   AND written_by IS NOT NULL AND (status = 'candidate' OR status = 'retired' AND NOT EXISTS (
                       SELECT FROM note_revisions WHERE note_seq = n.seq AND note ->> 'status' = 'active'))
               RETURNING {CHANGED}, cites, status
           ), again AS (
               DELETE FROM consolidated WHERE note_seq IN (
                   SELECT notes.seq FROM notes, gone WHERE notes.id = ANY(gone.cites) AND gone.status = 'candidate')
           ) SELECT * FROM gone""",
        source.id,
    )
    return sum(row["status"] == "candidate" for row in gone)
