"""SQL for notes and their revisions. Every read takes the caller, and holds the access rule."""

import hashlib
import json
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from cully.shared.limits import MAX_PAGE
from cully_server.base.plans import unseen
from cully_server.base.pool import Connection, Writable
from cully_server.base.rows import as_rows, given_rows
from cully_server.identity.access import CALLER_ID, Caller, owners_sight, visible
from cully_server.notes import changes, thread_sql
from cully_server.notes.changes import CHANGED
from cully_server.notes.filters import Filters
from cully_server.notes.models import (
    CONTENT_FIELDS,
    REVIEW_FIELDS,
    SEARCHABLE,
    SESSION_FIELDS,
    TEXT_FIELDS,
    NoteThread,
    Revision,
    StoredNote,
    usual_kind,
)
from cully_server.notes.narrowing import filters_of
from cully_server.notes.queries import ListQuery

# A link is stored once, on the older note, and is shown only when its other end is visible too.
SELECT_NOTES = f"""
    SELECT n.seq, n.id, n.project_id, p.name AS project, n.author_id, n.agent, n.session_ref, n.visibility,
        {", ".join(f"n.{name}" for name in CONTENT_FIELDS)},
        n.status, n.reason, n.branch, n.commit, n.files, n.key, n.date, n.created_at, n.updated_at, n.revision,
        n.remote, n.on_trunk, n.work, n.done, {thread_sql.OF_NOTE} AS thread,
        CASE WHEN n.continues IS NOT NULL THEN
            (SELECT followed.id FROM notes followed WHERE followed.id = n.continues AND {visible("followed")})
        END AS continues,
        n.origin, n.imported_from, n.pinned, n.approved_by, n.sightings, n.in_review_since, n.proposes, n.target,
        CASE WHEN n.conversation IS NOT NULL THEN
            (SELECT talk.id FROM notes talk WHERE talk.id = n.conversation AND {visible("talk")})
        END AS conversation,
        n.written_by, CASE WHEN n.cites = '{{}}' THEN n.cites ELSE ARRAY(
            SELECT cited.id FROM notes cited WHERE cited.id = ANY(n.cites) AND {visible("cited")} ORDER BY cited.seq
        ) END AS cites,
        coalesce(n.imported_author, m.name) AS author,
        CASE WHEN n.imported_author IS NOT NULL THEN m.name END AS imported_by,
        (SELECT later.id FROM notes later
         WHERE later.id = n.superseded_by AND later.project_id = n.project_id AND {visible("later")}
        ) AS superseded_by,
        (SELECT min(earlier.id) FROM notes earlier
         WHERE earlier.superseded_by = n.id AND earlier.project_id = n.project_id AND {visible("earlier")}
        ) AS supersedes
    FROM notes n JOIN projects p ON p.id = n.project_id JOIN members m ON m.id = n.author_id
    WHERE {visible("n")}
"""
# One note at a time, so that no plan reads all projects or members.
_BY_SEQS = f"""SELECT found.* FROM unnest({unseen("$2", "bigint[]")}) wanted,
    LATERAL ({SELECT_NOTES} AND n.seq = wanted OFFSET 0) found"""
_BY_IDS = f"""SELECT found.* FROM unnest({unseen("$2", "text[]")}) wanted,
    LATERAL ({SELECT_NOTES} AND n.id = wanted OFFSET 0) found"""
_WITH_NEWEST = f"""SELECT found.* FROM (
        SELECT DISTINCT unnest(ARRAY[seq, (SELECT t.newest_seq FROM handoffs h JOIN threads t ON t.id = h.thread_id
            WHERE h.note_seq = seq)]) AS wanted FROM unnest({unseen("$2", "bigint[]")}) seq
    ) seqs, LATERAL ({SELECT_NOTES} AND n.seq = wanted OFFSET 0) found"""
OWN = f"n.project_id = $2 AND n.author_id = {CALLER_ID} AND n.imported_author IS NOT DISTINCT FROM $3"
# What the revision `r` says. One from before a field was declared has no key for it, and had it empty.
PAST_NOTE = f"('{json.dumps(dict.fromkeys(TEXT_FIELDS) | {'triggers': []})}'::jsonb || r.note)"
_CHANGEABLE = (
    *CONTENT_FIELDS,
    *SESSION_FIELDS,
    *REVIEW_FIELDS,
    *("project_id", "visibility", "status", "reason", "superseded_by", "continues", "done"),
    *("date", "updated_at", "revision"),
)
_SET_ONCE = ("id", "author_id", "key", "conversation", "written_by", "cites", "sightings", "created_at")
_NEVER = date(2200, 1, 1)
_DUE = f"(coalesce(n.due, '{_NEVER}')::timestamp AT TIME ZONE 'UTC')"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


async def fetch(connection: Connection, caller: Caller, condition: str, *arguments: Any) -> list[StoredNote]:
    rows = await connection.fetch(f"{SELECT_NOTES} AND {condition}", caller.sight, *arguments)
    return [StoredNote(**row) for row in rows]


async def by_id(connection: Connection, caller: Caller, note_id: str) -> StoredNote | None:
    return next(iter(await fetch(connection, caller, "n.id = $2", note_id)), None)


async def with_thread(connection: Connection, caller: Caller, note: StoredNote) -> StoredNote:
    """With its thread as it stands after a change."""
    query = f"SELECT {thread_sql.OF_NOTE} FROM notes n WHERE n.seq = $2 AND {visible('n')}"
    found = await connection.fetchval(query, caller.sight, note.seq) if note.type == "work" else None
    return note.changed(thread=NoteThread(**found) if found else None)


async def by_seqs(connection: Connection, caller: Caller, seqs: list[int]) -> list[StoredNote]:
    rows = await connection.fetch(_BY_SEQS, caller.sight, list(dict.fromkeys(seqs)))
    return sorted((StoredNote(**row) for row in rows), key=lambda note: seqs.index(note.seq))


async def with_newest(connection: Connection, caller: Caller, seqs: list[int]) -> dict[int, StoredNote]:
    """By `seq`: these notes, and the newest handoff of each one's thread."""
    return {row["seq"]: StoredNote(**row) for row in await connection.fetch(_WITH_NEWEST, caller.sight, seqs)}


async def by_ids(connection: Connection, caller: Caller, ids: list[str]) -> list[StoredNote]:
    return [StoredNote(**row) for row in await connection.fetch(_BY_IDS, caller.sight, list(dict.fromkeys(ids)))]


async def latest_successor(
    connection: Connection, caller: Caller, note: StoredNote, *, coming: bool = False
) -> StoredNote | None:
    """The end of the note's chain of successors, or None when it has none. `coming` counts one that starts later."""
    if note.superseded_by is None or (note.status == "active" and not coming):
        return None
    found = await fetch(
        connection,
        caller,
        f"""n.id = (
            WITH RECURSIVE chain AS (
                SELECT id, superseded_by, status, 0 AS steps FROM notes WHERE id = $2
                UNION ALL SELECT later.id, later.superseded_by, later.status, steps + 1
                FROM chain JOIN notes later ON later.id = chain.superseded_by
                WHERE later.project_id = $3 AND ($4 OR chain.status <> 'active') AND {visible("later")}
            ) CYCLE id SET looped USING visited  -- an import can bring a loop
            SELECT id FROM chain WHERE NOT looped ORDER BY steps DESC LIMIT 1)""",
        *(note.superseded_by, note.project_id, coming),
    )
    return next(iter(found), None)


async def predecessors(connection: Connection, caller: Caller, note: StoredNote) -> list[StoredNote]:
    condition = "n.superseded_by = $2 AND n.project_id = $3 ORDER BY n.seq"
    return await fetch(connection, caller, condition, note.id, note.project_id)


async def by_key(connection: Connection, caller: Caller, note: StoredNote) -> StoredNote | None:
    found = await fetch(connection, caller, f"{OWN} AND n.key = $4", *owner(note), note.key)
    return next(iter(found), None)


async def by_anyones_key(connection: Connection, caller: Caller, project_id: int, key: str) -> StoredNote | None:
    found = await fetch(connection, caller, "n.project_id = $2 AND n.key = $3 ORDER BY n.seq LIMIT 1", project_id, key)
    return next(iter(found), None)


async def items_of(connection: Connection, caller: Caller, conversation: StoredNote) -> list[StoredNote]:
    return await fetch(connection, caller, "n.conversation = $2 ORDER BY n.seq LIMIT $3", conversation.id, MAX_PAGE)


async def key_is_taken(connection: Connection, note: StoredNote) -> bool:
    query = f"SELECT EXISTS (SELECT FROM notes n WHERE {OWN} AND n.key = $4)"
    return bool(await connection.fetchval(query, owners_sight(note.author_id), *owner(note), note.key))


async def insert(connection: Writable, notes: Sequence[StoredNote]) -> dict[str, int]:
    """Each new note's `seq` by its id, in their order. One whose id is taken is left out."""
    given = [_first_columns(note) for note in notes]
    columns = ", ".join(given[0])
    rows = await changes.apply(
        connection,
        f"""INSERT INTO notes AS n ({columns}) SELECT {columns} FROM {given_rows("notes", "$1")}
            ON CONFLICT (id) DO NOTHING RETURNING {CHANGED}""",
        as_rows(given),
        inserts=True,
    )
    return {row["id"]: row["seq"] for row in rows}


async def replace(connection: Writable, caller: Caller, old: StoredNote, new: StoredNote) -> None:
    columns = _columns(new, caller.member_id)
    if new.superseded_by == old.superseded_by and new.status != "active":
        del columns["superseded_by"]  # it may name a note that this caller cannot see
    if new.continues == old.continues:
        del columns["continues"]  # so may this
    assignments = ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, start=3))
    await changes.apply(
        connection,
        f"""WITH kept AS (
                INSERT INTO note_revisions (note_seq, revision, private_to, changed_at, changed_by, note, supersedes)
                SELECT seq, revision, private_to, updated_at, updated_by, $2, (
                    SELECT id FROM notes earlier WHERE superseded_by = notes.id AND project_id = notes.project_id
                    ORDER BY earlier.seq DESC LIMIT 1
                ) FROM notes WHERE seq = $1
            ) UPDATE notes n SET {assignments} WHERE seq = $1 RETURNING {CHANGED}""",
        *(old.seq, _snapshot(old), *columns.values()),
    )


async def delete(connection: Writable, note: StoredNote) -> None:
    """Its revisions, vectors and job go with it."""
    await changes.apply(connection, f"DELETE FROM notes n WHERE seq = $1 RETURNING {CHANGED}", note.seq)


async def supersede_those_due(connection: Writable) -> None:
    """An active note that has a successor holds until that one starts. Both statuses are indexed alike."""
    await changes.apply(
        connection,
        f"""UPDATE notes n SET status = 'superseded', in_review_since = NULL FROM notes later
           WHERE n.status = 'active' AND n.superseded_by IS NOT NULL AND later.id = n.superseded_by
               AND later.project_id = n.project_id AND later.status = ANY($1)
               AND (later.private_to IS NULL OR later.private_to = n.private_to)
               AND (later.valid_from > now()) IS NOT TRUE
           RETURNING {CHANGED}""",
        SEARCHABLE,
    )


async def drawn_from(connection: Connection, caller: Caller, source: StoredNote) -> list[StoredNote]:
    """A model's claims that cite it, and a conversation's items."""
    cites = """n.cites <> '{}' AND n.cites @> ARRAY[$2::text COLLATE "C"]"""
    return await fetch(connection, caller, f"({cites} OR n.conversation = $2) ORDER BY n.seq", source.id)


async def release_hidden_predecessors(connection: Writable, note: StoredNote, *, but_for: Caller | None = None) -> None:
    """A note that an admin erases, moves or retracts may have replaced a private one, which must not be stranded.

    An imported note that its source calls superseded stays so, and so does what `but_for` can see.
    """
    await changes.apply(
        connection,
        f"""UPDATE notes n SET superseded_by = NULL, status = CASE
               WHEN imported_from ->> 'successor' IS NULL THEN replace(status, 'superseded', 'active') ELSE status END
           WHERE superseded_by = $1 AND project_id = $2 AND ($3::integer IS NULL OR private_to <> $3)
           RETURNING {CHANGED}""",
        *(note.id, note.project_id, but_for and but_for.member_id),
    )


async def revisions(
    connection: Connection, caller: Caller, note: StoredNote, upto: int | None = None, most: int | None = None
) -> list[Revision]:
    """The latest, oldest first. What a note said while it was private stays private after it is shared."""
    rows = await connection.fetch(
        f"""SELECT r.revision, r.changed_at, m.name AS changed_by, coalesce({PAST_NOTE}, $3) AS note, r.erased
            FROM (SELECT revision, changed_at, changed_by, private_to, note, erased, $4::integer AS project_id
                  FROM note_revisions WHERE note_seq = $2
                  UNION ALL SELECT revision, updated_at, updated_by, private_to, NULL, false, $4
                  FROM notes WHERE seq = $2
            ) r JOIN members m ON m.id = r.changed_by
            WHERE {visible("r")} AND r.revision <= coalesce($5::bigint, r.revision)
            ORDER BY r.revision DESC LIMIT $6""",
        *(caller.sight, note.seq, _snapshot(note), note.project_id, upto, most),
    )
    return [Revision(**row) for row in reversed(rows)]


async def before_withdrawal(connection: Connection, note: StoredNote) -> tuple[str, str | None] | None:
    """Its status and reason before it was last retired or retracted. A private revision gives no reason away."""
    row = await connection.fetchrow(
        """SELECT note ->> 'status', CASE WHEN private_to IS NULL OR private_to = $2 THEN note ->> 'reason' END
           FROM note_revisions WHERE note_seq = $1 AND note ->> 'status' NOT IN ('retired', 'retracted')
           ORDER BY revision DESC LIMIT 1""",
        *(note.seq, note.private_to),
    )
    return (row[0], row[1]) if row else None


async def replaced_before_retraction(connection: Connection, caller: Caller, note: StoredNote) -> StoredNote | None:
    """Past the notes that are retracted themselves, as a retraction goes."""
    older: StoredNote | None = note
    passed = set()
    while older and older.status == "retracted" and older.id not in passed:
        passed.add(older.id)
        older_id = await connection.fetchval(
            """SELECT supersedes FROM note_revisions WHERE note_seq = $1 AND note ->> 'status' <> 'retracted'
               ORDER BY revision DESC LIMIT 1""",
            older.seq,
        )
        older = await by_id(connection, caller, older_id) if older_id else None
    return older


async def page(
    connection: Connection, caller: Caller, project_id: int | None, query: ListQuery
) -> tuple[list[StoredNote], str | None]:
    """Newest first, or the soonest due first, with the cursor of the next page."""
    filters = await filters_of(connection, caller, query, project_id)
    conditions, arguments = [filters.conditions("$3")], [query.limit + 1, filters.values]
    moment, after, direction = (_DUE, ">", "ASC") if query.by_due_date else ("n.date", "<", "DESC")
    places: dict[str, tuple[Any, ...]] = {
        "n.project_id = {}": (project_id,) if project_id else (),
        f"({moment}, n.seq) {after} ({{}}, {{}})": _position(query.cursor) if query.cursor else (),
    }
    for condition, values in places.items():
        if values:
            conditions.append(condition.format(*(f"${len(arguments) + 2 + n}" for n in range(len(values)))))
            arguments += values
    order = f"ORDER BY {moment} {direction}, n.seq {direction} LIMIT $2"
    notes = await fetch(connection, caller, f"{' AND '.join(conditions)} {order}", *arguments)
    if len(notes) <= query.limit:
        return notes, None
    last = notes[query.limit - 1]
    reached = datetime.combine(last.due or _NEVER, time(), UTC) if query.by_due_date else last.date
    return notes[: query.limit], f"{(reached - _EPOCH) // _MICROSECOND}.{last.seq}"


async def fits(connection: Connection, caller: Caller, note: StoredNote, filters: Filters) -> bool:
    return bool(await fetch(connection, caller, f"n.seq = $2 AND {filters.conditions('$3')}", note.seq, filters.values))


async def count(connection: Connection, caller: Caller, project_id: int | None) -> int:
    total: int = await connection.fetchval(
        f"SELECT count(*) FROM notes n WHERE {visible('n')} AND ($2::integer IS NULL OR n.project_id = $2)",
        *(caller.sight, project_id),
    )
    return total


async def stream(connection: Connection, caller: Caller, project_id: int | None) -> AsyncIterator[StoredNote]:
    query = f"{SELECT_NOTES} AND ($2::integer IS NULL OR n.project_id = $2) ORDER BY n.seq"
    # asyncpg's own cursors leave a named statement behind, on a connection that a pooler may lend to others.
    await connection.execute(f"DECLARE exported NO SCROLL CURSOR FOR {query}", caller.sight, project_id)
    while rows := await connection.fetch("FETCH 100 FROM exported"):
        for row in rows:
            yield StoredNote(**row)


def _position(cursor: str) -> tuple[datetime, int]:
    microseconds, seq = cursor.split(".")
    return _EPOCH + int(microseconds) * _MICROSECOND, int(seq)


def owner(note: StoredNote) -> tuple[int, str | None]:
    return note.project_id, note.author if note.imported_by else None


def _columns(note: StoredNote, changed_by: int) -> dict[str, Any]:
    return {name: getattr(note, name) for name in _CHANGEABLE} | {
        "checks": [check.model_dump() for check in note.checks],
        "work": note.work and note.work.model_dump(),
        "imported_from": note.imported_from and note.imported_from.model_dump(mode="json"),
        "updated_by": changed_by,
        "fingerprint": fingerprint(note),
    }


def _first_columns(note: StoredNote) -> dict[str, Any]:
    columns = _columns(note, note.author_id)
    return columns | {
        **{name: getattr(note, name) for name in _SET_ONCE},
        "imported_author": owner(note)[1],
        "imported_line": note.from_line,
        "origin": note.origin and note.origin.model_dump(mode="json"),
        "first_fingerprint": columns["fingerprint"],
    }


def fingerprint(note: StoredNote) -> bytes:
    said = {*CONTENT_FIELDS, "visibility", "supersedes", "continues", "done"}
    content = note.model_dump(mode="json", include=said, exclude_defaults=True)
    # Notes from before there were kinds must still be known again.
    content.pop("kind", None)
    if note.kind != usual_kind(note.type):
        content["kind"] = note.kind
    if note.kind == "working":
        content.pop("valid_until", None)  # the server's own, and another at each call
    content["tags"] = sorted(note.tags)
    # Only what the author said: the same note is one note, whatever the hooks saw each time.
    content["checks"] = [(check.command, check.result) for check in note.checks if not check.added]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).digest()[:16]


def _snapshot(note: StoredNote) -> dict[str, Any]:
    # Links are left out: their other end may be private.
    state = ("project", "visibility", "status", "reason", "date", "approved_by", "pinned", *["done"] * note.done)
    return note.model_dump(mode="json", include={*CONTENT_FIELDS, *state})
