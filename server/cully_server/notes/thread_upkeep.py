"""Keeps threads in step with their notes, in the transaction that changes the notes."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from cully_server.base.plans import unseen
from cully_server.base.pool import Writable
from cully_server.notes import thread_joining as joining
from cully_server.notes.thread_rules import IDLE_AFTER, LIVE, Handoff
from cully_server.notes.thread_sql import COPIED, COPIED_FROM, HANDOFF, PLACE
from cully_server.notes.thread_state import begin, settle

# A queued note is dated by its machine's clock.
_CLOCK_SLACK = "interval '1 minute'"
_WITH_ITS_STEP = "d.why NOT IN ('list', 'mention', 'file', 'overlap')"
_GIVEN = f"unnest({unseen('$1', 'bigint[]')}) given (seq)"
_READ = f"SELECT {HANDOFF} FROM notes n LEFT JOIN handoffs h ON h.note_seq = n.seq"


async def place_new(connection: Writable, seqs: Sequence[int]) -> None:
    """After these notes were inserted."""
    rows = await connection.fetch(
        f"""SELECT own.* FROM {_GIVEN}, LATERAL ({_READ} WHERE n.seq = given.seq AND n.type = 'work' OFFSET 0) own
            ORDER BY given.seq""",
        seqs,
    )
    await _place_new(connection, [Handoff(**row) for row in rows])


async def follow(connection: Writable, seqs: Sequence[int]) -> None:
    """After these notes were updated or deleted."""
    rows = await connection.fetch(
        f"""SELECT given.seq, h.thread_id, h.status AS was, n.type = 'work' AS is_handoff,
                (t.project_id, h.place) = (n.project_id, {PLACE}) AS stays
            FROM {_GIVEN} LEFT JOIN LATERAL (SELECT * FROM notes WHERE seq = given.seq OFFSET 0) n ON true
            LEFT JOIN LATERAL (SELECT * FROM handoffs WHERE note_seq = given.seq OFFSET 0) h ON true
            LEFT JOIN LATERAL (SELECT * FROM threads WHERE id = h.thread_id OFFSET 0) t ON true
            WHERE (n.type = 'work' OR h.note_seq IS NOT NULL)
                AND (h.revision, h.status, t.project_id) IS DISTINCT FROM (n.revision, n.status, n.project_id)
            ORDER BY n.date, given.seq""",
        seqs,
    )
    if gone := [row for row in rows if not row["is_handoff"]]:
        await connection.execute("DELETE FROM handoffs WHERE note_seq = ANY($1)", [row["seq"] for row in gone])
        await settle(connection, [row["thread_id"] for row in gone])
    for row in rows:
        if not row["is_handoff"]:
            continue
        handoff = await read(connection, row["seq"])
        if handoff.thread_id:
            touched = await _place_again(connection, handoff, handoff.thread_id, stays=bool(row["stays"]))
            await settle(connection, touched, handoff.seq if _closes(handoff, row["was"]) else None)
        else:
            await _place_new(connection, [handoff])


def _closes(handoff: Handoff, was: str | None) -> bool:
    """What an import brings of others' work, or of long ago, is no news to anyone."""
    if was:
        return (was, handoff.status) == ("active", "resolved")
    return handoff.done and not handoff.imported_author and handoff.date > datetime.now(UTC) - IDLE_AFTER


async def read(connection: Writable, seq: int) -> Handoff:
    (row,) = await connection.fetch(f"{_READ} WHERE n.seq = $1", seq)
    return Handoff(**row)


async def _place_again(connection: Writable, handoff: Handoff, was_in: str, *, stays: bool) -> list[str]:
    """Gives the threads that are left to settle."""
    if stays:
        await put(connection, handoff, was_in)
        return [was_in, *await _adopt_successor(connection, handoff)]
    # Its old thread must not be judged by the handoff that is leaving it.
    await put(connection, handoff, alone := await start(connection, handoff))
    await settle(connection, [was_in])
    thread_id = await joining.thread_for(connection, handoff) or alone
    await put(connection, handoff, thread_id)
    return [thread_id, alone]


async def _place_new(connection: Writable, handoffs: list[Handoff]) -> None:
    """In their order. Those that start threads are written together, before a later one looks for a thread to join."""
    firsts: list[Handoff] = []
    for handoff in handoffs:
        if joining.may_join(handoff):
            await _begin(connection, firsts)
            firsts = []
        if joined := await joining.thread_for(connection, handoff):
            await put(connection, handoff, joined)
            touched = [joined, *await _split_after(connection, handoff, joined)]
            await settle(connection, touched, handoff.seq if _closes(handoff, None) else None)
        else:
            firsts.append(handoff)
    await _begin(connection, firsts)


async def _begin(connection: Writable, firsts: list[Handoff]) -> None:
    for first in await begin(connection, [(_usual_id(first), first) for first in firsts]):
        await put(connection, first, started := await start(connection, first))
        await settle(connection, [started])


def _usual_id(first: Handoff) -> str:
    """The same note gives the same id on any server."""
    return "t_" + hashlib.md5(f"{first.id}/{first.private_to is None}".encode()).hexdigest()[:12]


async def start(connection: Writable, first: Handoff, wanted: str | None = None) -> str:
    """An empty thread."""
    thread_id = wanted or _usual_id(first)
    while not await connection.fetchval(
        """INSERT INTO threads (id, project_id, private_to, date) VALUES ($1, $2, $3, $4)
           ON CONFLICT DO NOTHING RETURNING true""",
        *(thread_id, first.project_id, first.private_to, first.date),
    ):
        thread_id = "t_" + secrets.token_hex(6)
    return thread_id


async def put(connection: Writable, handoff: Handoff, thread_id: str) -> None:
    """The caller settles the threads. What its session was shown is noted now, since deliveries are pruned.

    With no session, its author knows the handoff that gave them the thread, if any session of theirs was shown that.
    """
    same_work = "h.merged_work = excluded.merged_work"
    await connection.execute(
        f"""INSERT INTO handoffs AS h ({COPIED}, thread_id, on_work_branch, shown)
            SELECT {COPIED_FROM}, $2, $3, ARRAY(
                SELECT DISTINCT d.note_seq FROM deliveries d JOIN handoffs given ON given.note_seq = d.note_seq
                WHERE d.member_id = n.author_id AND d.session_ref = n.session_ref AND {_WITH_ITS_STEP}
                    AND d.at <= n.date + {_CLOCK_SLACK} AND given.thread_id = $2
                UNION SELECT d.note_seq FROM threads t JOIN deliveries d ON d.note_seq = t.newest_seq
                WHERE t.id = $2 AND n.session_ref IS NULL AND n.imported_author IS NULL AND t.holder_id = n.author_id
                    AND d.member_id = n.author_id AND {_WITH_ITS_STEP}
                    AND d.at <= n.date + {_CLOCK_SLACK})
            FROM notes n WHERE n.seq = $1
            ON CONFLICT (note_seq) DO UPDATE SET thread_id = $2, date = excluded.date, revision = excluded.revision,
                status = excluded.status, place = excluded.place, has_task = excluded.has_task, on_work_branch = $3,
                shown = CASE WHEN (h.thread_id, h.date) = ($2, excluded.date) THEN h.shown
                    ELSE ARRAY(SELECT DISTINCT unnest(h.shown || excluded.shown)) END,
                dormant = h.dormant AND h.date = excluded.date, merged_work = excluded.merged_work,
                merged_into = CASE WHEN {same_work} THEN h.merged_into END,
                merged_at = CASE WHEN {same_work} THEN h.merged_at END, reverted = h.reverted AND {same_work},
                reverts = CASE WHEN {same_work} THEN h.reverts ELSE 0 END""",
        *(handoff.seq, thread_id, handoff.on_work_branch),
    )


async def _adopt_successor(connection: Writable, handoff: Handoff) -> list[str]:
    """A handoff that replaces another, and that nothing else has placed, goes on with that one's thread."""
    if handoff.status != "superseded" or not handoff.superseded_by or not handoff.thread_id:
        return []
    thread_id = await joining.thread_of(connection, handoff, handoff.superseded_by)
    members = await connection.fetch("SELECT note_seq FROM handoffs WHERE thread_id = $1 LIMIT 2", thread_id)
    if thread_id is None or len(members) != 1:
        return []
    await put(connection, await read(connection, members[0]["note_seq"]), handoff.thread_id)
    return [thread_id]


async def _split_after(connection: Writable, handoff: Handoff, thread_id: str) -> list[str]:
    """After a late handoff that finished the work, what came next was new work, unless it was tied to the old."""
    if not (handoff.done and handoff.status in LIVE):
        return []
    later = "FROM handoffs WHERE thread_id = $1 AND date > $2"
    seq = await connection.fetchval(f"SELECT note_seq {later} ORDER BY date LIMIT 1", thread_id, handoff.date)
    if seq is None:
        return []
    first = await read(connection, seq)
    if first.continues or (not first.on_work_branch and first.session_ref and first.session_ref == handoff.session_ref):
        return []
    rest = await start(connection, first)
    moved = f"UPDATE handoffs SET thread_id = $3 WHERE note_seq IN (SELECT note_seq {later})"
    await connection.execute(moved, thread_id, handoff.date, rest)
    return [rest]


async def unite_branches(connection: Writable, project_id: int) -> None:
    """After a merge of projects, a branch may have an unfinished thread from each."""
    rows = await connection.fetch(
        """SELECT array_agg(id ORDER BY date DESC, id) AS ids FROM threads
           WHERE project_id = $1 AND NOT on_trunk AND state IN ('open', 'blocked')
           GROUP BY private_to, branch, remote HAVING count(*) > 1""",
        project_id,
    )
    for (ids,) in rows:
        await connection.execute("UPDATE handoffs SET thread_id = $1 WHERE thread_id = ANY($2)", ids[0], ids[1:])
        await settle(connection, ids)
