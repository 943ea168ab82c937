"""SQL that reads threads. Every read takes the caller, and holds the access rule.

`fetch` takes a condition over the thread `t`, and costs two queries however many threads it gives.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from cully.shared import limits
from cully_server.base.pool import Connection
from cully_server.identity.access import CALLER_ID, Caller, visible
from cully_server.identity.roster import roster_of
from cully_server.notes import store
from cully_server.notes.models import StoredNote
from cully_server.notes.thread_models import Thread, ThreadQuery, ToCheck
from cully_server.notes.thread_rules import LIVE
from cully_server.notes.thread_sql import CURRENT, HOLDER, MERGE_STAGE, SHOWN, STATE, UNFINISHED, other_remote

NEWEST_FIRST = "ORDER BY t.date DESC, t.id DESC"
LEFT_OVER = f"""SELECT h.thread_id FROM handoffs h JOIN notes n ON n.seq = h.note_seq
    WHERE h.current_for = {CALLER_ID} AND h.current_until > now() AND {CURRENT}"""
_ITS_NOTES = "handoffs h JOIN notes n ON n.seq = h.note_seq WHERE h.thread_id = t.id"
_COUNT = f"(SELECT count(*) FROM handoffs WHERE thread_id = t.id AND status IN {LIVE})"
_STANDING = f"ARRAY(SELECT n.seq FROM {_ITS_NOTES} AND {CURRENT} AND n.seq <> t.newest_seq ORDER BY n.date DESC)"
_SELECT = f"""
    SELECT t.id, (SELECT name FROM projects WHERE id = t.project_id) AS project, {STATE} AS state, {HOLDER} AS holder,
        t.holder_id, t.branch, t.remote, t.on_trunk, t.merged_into, t.reverted, t.date, t.newest_seq,
        (SELECT task FROM notes WHERE seq = t.goal_seq) AS goal,
        (SELECT id FROM notes WHERE seq = t.work_seq) AS work_id,
        {_COUNT} AS count, {_STANDING} AS standing
    FROM threads t WHERE {SHOWN}
"""
_REVERTS_WITHIN = "interval '30 days'"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Around(NamedTuple):
    """What a handoff's writer is told of its thread, beyond the note's own `thread`."""

    handoffs: int
    on_trunk: bool
    standing: list[StoredNote]


async def fetch(connection: Connection, caller: Caller, condition: str, *arguments: Any) -> list[Thread]:
    rows = await connection.fetch(f"{_SELECT} AND {condition}", caller.sight, *arguments)
    seqs = [seq for row in rows for seq in (row["newest_seq"], *row["standing"])]
    notes = {note.seq: note for note in await store.by_seqs(connection, caller, seqs)} if seqs else {}
    return [
        Thread(
            **dict(row)
            | {"newest": notes[row["newest_seq"]], "standing": [notes[seq] for seq in row["standing"] if seq in notes]}
        )
        for row in rows
        if row["newest_seq"] in notes  # it may have been erased between the two queries
    ]


async def by_id(connection: Connection, caller: Caller, thread_id: str) -> Thread | None:
    return next(iter(await fetch(connection, caller, "t.id = $2", thread_id)), None)


async def around(connection: Connection, caller: Caller, thread_id: str) -> Around | None:
    query = f"SELECT {_COUNT}, t.on_trunk, {_STANDING} FROM threads t WHERE {SHOWN} AND t.id = $2"
    if (row := await connection.fetchrow(query, caller.sight, thread_id)) is None:
        return None
    count, on_trunk, seqs = row
    return Around(count, on_trunk, await store.by_seqs(connection, caller, seqs) if seqs else [])


async def handoffs(
    connection: Connection, caller: Caller, thread_id: str, most: int, skipped: int = 0
) -> list[StoredNote]:
    """The latest that hold, oldest first."""
    latest = f"""SELECT note_seq FROM handoffs WHERE thread_id = $2 AND status IN {LIVE}
        ORDER BY date DESC, note_seq DESC LIMIT $3 OFFSET $4"""
    in_order = f"n.seq IN ({latest}) ORDER BY n.date, n.seq"
    return await store.fetch(connection, caller, in_order, thread_id, most, skipped)


async def on_branch(
    connection: Connection, caller: Caller, project_id: int, branch: str, remote: str | None
) -> list[Thread]:
    """A work branch's unfinished thread, and after it the caller's private one. With neither, the last that ended."""
    same = f"NOT t.on_trunk AND t.branch = $3 AND t.remote IS NOT DISTINCT FROM {other_remote('$4::text', '$2')}"
    each = f"""SELECT DISTINCT ON (t.private_to) t.id FROM threads t WHERE {SHOWN} AND t.project_id = $2 AND {same}
        ORDER BY t.private_to, {UNFINISHED} DESC, t.date DESC"""
    found = await fetch(connection, caller, f"t.id IN ({each}) {NEWEST_FIRST}", project_id, branch, remote)
    unfinished = [thread for thread in found if thread.state not in ("done", "merged")]
    return sorted(unfinished, key=lambda thread: thread.newest.visibility == "private") or found[:1]


async def of_session(connection: Connection, caller: Caller, project_id: int, ref: str) -> Thread | None:
    """The one that the caller's session last wrote to."""
    last = f"""SELECT h.thread_id FROM notes n JOIN handoffs h ON h.note_seq = n.seq
        WHERE n.session_ref = $3 AND n.project_id = $2 AND n.author_id = {CALLER_ID} AND n.status IN {LIVE}
        ORDER BY n.date DESC, n.seq DESC LIMIT 1"""
    return next(iter(await fetch(connection, caller, f"t.id = ({last})", project_id, ref)), None)


async def briefed_on_trunk(connection: Connection, caller: Caller, note: StoredNote) -> str | None:
    """The newest handoff of the caller's latest other thread on the note's trunk, of those in its session's brief."""
    note_id: str | None = await connection.fetchval(
        f"""SELECT n.id FROM deliveries d JOIN notes n ON n.seq = d.note_seq JOIN handoffs h ON h.note_seq = n.seq
            JOIN threads t ON t.id = h.thread_id AND t.newest_seq = n.seq
            WHERE d.member_id = {CALLER_ID} AND d.session_ref = $2 AND d.why = 'brief' AND {SHOWN} AND {UNFINISHED}
                AND t.holder_id = {CALLER_ID} AND t.project_id = $3 AND t.on_trunk AND t.branch IS NOT DISTINCT FROM $4
                AND n.visibility = $5 AND n.seq <> $6 {NEWEST_FIRST} LIMIT 1""",
        *(caller.sight, note.session_ref, note.project_id, note.branch, note.visibility, note.seq),
    )
    return note_id


async def left_over(connection: Connection, caller: Caller, project_id: int, most: int) -> list[Thread]:
    """Finished threads with a step or blocker that is still to do for the caller alone."""
    return await fetch(
        connection, caller, f"t.project_id = $2 AND t.id IN ({LEFT_OVER}) {NEWEST_FIRST} LIMIT $3", project_id, most
    )


async def past_steps(connection: Connection, caller: Caller, note_ids: Sequence[str]) -> list[str]:
    """Those of these handoffs whose steps are history for the caller."""
    query = f"""SELECT n.id FROM notes n JOIN handoffs h ON h.note_seq = n.seq
        WHERE n.id = ANY($2) AND {visible("n")} AND NOT {CURRENT}"""
    return [row["id"] for row in await connection.fetch(query, caller.sight, note_ids)]


async def to_check(connection: Connection, caller: Caller, project_id: int) -> list[ToCheck]:
    """The unfinished work on branches, newest first; then what was merged lately, which may go and come back."""
    each = f"""SELECT n.id, n.date, n.branch, t.remote, n.commit, n.work,
            CASE WHEN t.state = 'merged' THEN {MERGE_STAGE} ELSE 0 END AS stage
        FROM threads t JOIN notes n ON n.seq = t.work_seq JOIN handoffs h ON h.note_seq = n.seq
        WHERE {SHOWN} AND t.project_id = $2"""
    rows = await connection.fetch(
        f"""({each} AND {UNFINISHED} {NEWEST_FIRST} LIMIT $3)
            UNION ALL ({each} AND t.state = 'merged' AND t.finished_at > now() - {_REVERTS_WITHIN}
                ORDER BY t.finished_at DESC LIMIT $3)
            LIMIT $3""",
        *(caller.sight, project_id, limits.THREADS_TO_CHECK),
    )
    return [ToCheck(**row) for row in rows]


async def holder_named(connection: Connection, caller: Caller, project_id: int | None, typed: str | None) -> str | None:
    """A member's whole name. Any other stays as it was typed, since an import's author may be no member."""
    named = (await roster_of(connection, project_id)).members_named([typed], caller.member_id) if typed else []
    return named[0].name if named else typed


async def page(
    connection: Connection, caller: Caller, project_id: int | None, query: ThreadQuery
) -> tuple[list[Thread], str | None]:
    """Newest first, with the cursor of the next page."""
    person = await holder_named(connection, caller, project_id, query.person)
    path = (query.path or "").replace("\\", "/").removeprefix("./").strip("/")
    under = "SELECT FROM unnest(n.files) file WHERE starts_with(file || '/', {} || '/')"
    wanted: dict[str, Sequence[Any]] = {
        "t.project_id = {}": [project_id] if project_id else [],
        "t.branch = {}": [query.branch] if query.branch else [],
        f"lower({HOLDER}) = lower({{}})": [person] if person else [],
        f"EXISTS (SELECT FROM {_ITS_NOTES} AND n.status IN {LIVE} AND EXISTS ({under}))": [path] * (path not in "."),
        "(t.date, t.id) < ({}, {})": _position(query.cursor) if query.cursor else [],
    }
    conditions, arguments = ["true" if query.all else UNFINISHED], list[Any]([query.limit + 1])
    for condition, values in wanted.items():
        if values:
            conditions.append(condition.format(*(f"${len(arguments) + 2 + n}" for n in range(len(values)))))
            arguments += values
    threads = await fetch(connection, caller, f"{' AND '.join(conditions)} {NEWEST_FIRST} LIMIT $2", *arguments)
    if len(threads) <= query.limit:
        return threads, None
    last = threads[query.limit - 1]
    return threads[: query.limit], f"{(last.date - _EPOCH) // _MICROSECOND}.{last.id}"


def _position(cursor: str) -> tuple[datetime, str]:
    microseconds, thread_id = cursor.split(".")
    return _EPOCH + int(microseconds) * _MICROSECOND, thread_id
