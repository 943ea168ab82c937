"""Knows a line that was imported before, whatever has become of its note since."""

import hashlib
from collections.abc import Sequence
from typing import Any

from cully_server.base.pool import Connection, Writable
from cully_server.base.rows import as_rows, given_rows
from cully_server.features.writing.repeats import SAME_MOMENT, is_said_once
from cully_server.identity.access import CALLER_ID, Caller
from cully_server.identity.projects import NAMES
from cully_server.notes import changes, store
from cully_server.notes.changes import CHANGED
from cully_server.notes.models import CONTENT_FIELDS, KEPT_UNLESS_GIVEN, StoredNote

_AUTHORS = f"n.author_id = {CALLER_ID} AND n.imported_author IS NOT DISTINCT FROM $3"
_ONCE = "EXISTS (SELECT FROM note_revisions r WHERE r.note_seq = n.seq AND {})"
_WAS_HERE = _ONCE.format(f"r.note ->> 'project' IN (SELECT name FROM {NAMES} a WHERE a.project_id = $2)")
# Among the lines of files, a minute's difference makes two notes.
_SLACK = "CASE WHEN n.imported_line IS NULL THEN $6::interval ELSE '0' END"
_NEAR = f"{{}} BETWEEN $5::timestamptz - {_SLACK} AND $5::timestamptz + {_SLACK}"
_WAS_DATED = _ONCE.format(_NEAR.format("(r.note ->> 'date')::timestamptz"))
# Two commits may say the same, as "Fix a typo" does. A line that only adds where its work was is still the same line.
_ELSEWHERE = """coalesce(
    NOT (starts_with(n.commit, $8) OR starts_with($8, n.commit)),
    n.branch <> $9 OR cardinality(n.files) > 0 AND cardinality($10::text[]) > 0 AND NOT n.files && $10, false)"""


def digest(draft: StoredNote, given: set[str]) -> bytes:
    stated = draft.model_dump_json(include=given & {*KEPT_UNLESS_GIVEN, "valid_until", "superseded_by", "updated_at"})
    return hashlib.sha256(store.fingerprint(draft) + stated.encode()).digest()[:16]


async def mark(connection: Writable, note: StoredNote, line: bytes) -> None:
    await changes.apply(
        connection, f"UPDATE notes n SET imported_line = $2 WHERE seq = $1 RETURNING {CHANGED}", note.seq, line
    )


async def last_line(connection: Connection, note: StoredNote) -> bytes | None:
    line: bytes | None = await connection.fetchval("SELECT imported_line FROM notes WHERE seq = $1", note.seq)
    return line


def traces(draft: StoredNote) -> set[bytes | str]:
    """What `is_here` and `by_key` would know it by."""
    return {store.fingerprint(draft), *filter(None, [draft.key])}


async def traces_here(connection: Connection, caller: Caller, drafts: Sequence[StoredNote]) -> set[bytes | str]:
    """One question for many lines. Those that have none of these traces are new, and the others may be."""
    # Each look-up fits one index alone: a plan from when the table was empty would read all of the author's notes.
    rows = await connection.fetch(
        f"""SELECT DISTINCT given.fingerprint, given.key FROM {given_rows("notes", "$2")} given, LATERAL (
                SELECT * FROM notes WHERE fingerprint = given.fingerprint
                UNION ALL SELECT * FROM notes
                WHERE first_fingerprint = given.fingerprint AND first_fingerprint <> fingerprint
                UNION ALL SELECT * FROM notes WHERE project_id = given.project_id AND key = given.key
                UNION ALL SELECT * FROM notes WHERE author_id = $1 AND key = given.key AND revision > 1 OFFSET 0
            ) n WHERE n.author_id = $1 AND (n.project_id = given.project_id OR n.revision > 1)""",
        caller.member_id,
        as_rows(
            {"project_id": each.project_id, "fingerprint": store.fingerprint(each), "key": each.key} for each in drafts
        ),
    )
    return {trace for row in rows for trace in row if trace}


async def is_here(
    connection: Connection, caller: Caller, draft: StoredNote, line: bytes, *, dated: bool, repeat: int
) -> bool:
    """For a line with no key, whose file has said the same `repeat` times before, with other lines between."""
    (found,) = await connection.fetch(
        f"""SELECT count(*), bool_or(n.imported_line IS NULL) AS unmarked FROM notes n
            WHERE (n.fingerprint = $4 OR n.first_fingerprint = $4 AND n.first_fingerprint <> n.fingerprint)
                AND {_AUTHORS} AND (n.project_id = $2 OR {_WAS_HERE})
                AND ($5::timestamptz IS NULL OR {_NEAR.format("n.date")} OR {_WAS_DATED} OR n.imported_line = $7)
                AND (n.imported_line = $7 OR NOT {_ELSEWHERE})""",
        *(caller.sight, *store.owner(draft), store.fingerprint(draft), draft.date if dated else None, SAME_MOMENT),
        *(line, draft.commit, draft.branch, draft.files),
    )
    # A note with no mark may stand for any number of equal lines.
    return bool(found["unmarked"] or found["count"] > (0 if is_said_once(draft) or draft.supersedes else repeat))


async def by_key(connection: Connection, caller: Caller, draft: StoredNote) -> StoredNote | None:
    """Also when it has been moved to another project."""
    if keyed := await store.by_key(connection, caller, draft):
        return keyed
    moved = f"{_AUTHORS} AND n.key = $4 AND n.revision > 1 AND {_WAS_HERE} ORDER BY n.seq DESC LIMIT 1"
    return next(iter(await store.fetch(connection, caller, moved, *store.owner(draft), draft.key)), None)


async def once_said(connection: Connection, note: StoredNote, draft: StoredNote, given: set[str]) -> bool:
    """Whether the note, in any of its revisions, was as the line has it."""
    optional = {"visibility", "date", "status", "reason", "pinned", "files", "branch", "commit"}
    names = {*CONTENT_FIELDS, *(given & optional)}
    if draft.kind == "working" and not draft.valid_until:
        names.remove("valid_until")
    stated: dict[str, Any] = draft.model_dump(mode="json", include=names)
    if "supersedes" in given and draft.supersedes != note.supersedes and note.revision == 1:
        return False
    return note.model_dump(mode="json", include=names) == stated or bool(
        await connection.fetchval(
            f"""SELECT EXISTS (
                SELECT FROM note_revisions r JOIN notes n ON n.seq = r.note_seq WHERE n.seq = $1 AND (
                    {store.PAST_NOTE} || $2 = {store.PAST_NOTE}
                    OR r.erased AND r.revision = 1 AND n.first_fingerprint = $3))""",
            *(note.seq, stated, store.fingerprint(draft)),
        )
    )
