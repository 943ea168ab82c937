"""Stores what follows from a thread's handoffs. Nothing else writes a thread's state."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from cully_server.base.pool import Connection, Writable
from cully_server.base.rows import as_rows, given_rows
from cully_server.identity.roster import roster_of
from cully_server.notes.thread_rules import COUNTED, IDLE_AFTER, LIVE, Handoff, Standing, standing
from cully_server.notes.thread_sql import COPIED, COPIED_FROM, HANDOFF

# With the steps that stand, this many decide. So a save costs the same in a thread of any length.
_LATEST = 20
_IN_ORDER = "ORDER BY date DESC, note_seq DESC"
_OWN = "SELECT note_seq FROM handoffs WHERE thread_id = $1"


async def deciding_handoffs(connection: Connection, thread_id: str) -> list[Handoff]:
    """Newest first."""
    rows = await connection.fetch(
        f"""SELECT {HANDOFF} FROM handoffs h JOIN notes n ON n.seq = h.note_seq WHERE h.note_seq = ANY(ARRAY(
                ({_OWN} AND status IN {COUNTED} {_IN_ORDER} LIMIT {_LATEST})
                UNION ({_OWN} AND status IN {LIVE} {_IN_ORDER} LIMIT 1)
                UNION ({_OWN} AND status IN {LIVE} AND has_task {_IN_ORDER} LIMIT 1)
                UNION ({_OWN} AND status IN {LIVE} AND on_work_branch {_IN_ORDER} LIMIT 1)
                UNION ({_OWN} AND status IN {LIVE} AND is_current {_IN_ORDER} LIMIT {_LATEST})
            )) ORDER BY n.date DESC, n.seq DESC""",
        thread_id,
    )
    return [Handoff(**row) for row in rows]


async def settle(connection: Writable, thread_ids: Iterable[str], closing: int | None = None) -> None:
    """`closing` is a handoff that a writer has just resolved, or saved as done. Its thread's holder is to be told."""
    for thread_id in sorted(set(thread_ids)):
        held_by = await connection.fetchval("SELECT holder_id FROM threads WHERE id = $1 FOR NO KEY UPDATE", thread_id)
        handoffs = await deciding_handoffs(connection, thread_id)
        if found := standing(handoffs):
            await _store(connection, thread_id, found, handoffs)
            if found.newest.seq == closing and held_by not in (None, found.newest.updated_by):
                await connection.execute(
                    """INSERT INTO closings AS c (thread_id, holder_id, closed_by) VALUES ($1, $2, $3)
                       ON CONFLICT (thread_id) DO UPDATE SET holder_id = $2, closed_by = $3, reopened = false,
                           told_at = NULL, told_ref = NULL, told_call = NULL WHERE c.reopened""",
                    *(thread_id, held_by, found.newest.updated_by),
                )
        else:
            await _clear(connection, thread_id)


async def begin(connection: Writable, firsts: list[tuple[str, Handoff]]) -> list[Handoff]:
    """Makes a settled thread of each handoff, under the id beside it. Most lines of an import are such.

    Gives those that it left: their id is taken, or they do not hold.
    """
    threads, places = [], []
    for thread_id, first in firsts:
        if found := standing([first]):
            columns = await _columns(connection, found, [first])
            threads.append({"id": thread_id, "project_id": first.project_id, "private_to": first.private_to} | columns)
            until = _left_to_do_until(found) if found.current else None
            places.append(
                {"note_seq": first.seq, "on_work_branch": first.on_work_branch, "is_current": bool(found.current)}
                | {"current_for": until and columns["holder_id"], "current_until": until}
            )
    begun = await _insert(connection, threads, places) if threads else set()
    return [first for _, first in firsts if first.seq not in begun]


async def _insert(connection: Writable, threads: list[dict[str, Any]], places: list[dict[str, Any]]) -> set[int]:
    names = ", ".join(threads[0])
    rows = await connection.fetch(
        f"""WITH t AS (
                INSERT INTO threads ({names}) SELECT {names} FROM {given_rows("threads", "$1")}
                ON CONFLICT DO NOTHING RETURNING id, newest_seq
            )
            INSERT INTO handoffs ({COPIED}, thread_id, on_work_branch, is_current, current_for, current_until)
            SELECT {COPIED_FROM}, t.id, h.on_work_branch, h.is_current, h.current_for, h.current_until
            FROM t JOIN {given_rows("handoffs", "$2")} h ON h.note_seq = t.newest_seq,
                LATERAL (SELECT * FROM notes WHERE seq = h.note_seq OFFSET 0) n
            RETURNING note_seq""",
        *(as_rows(threads), as_rows(places)),
    )
    return {row["note_seq"] for row in rows}


async def _columns(connection: Connection, found: Standing, handoffs: list[Handoff]) -> dict[str, Any]:
    newest, place, merge = found.newest, found.place, found.merge
    goal = next((each for each in handoffs if each.task_key and each.status in LIVE), None)
    holder = await _member(connection, newest, newest.people)
    return {
        "newest_seq": newest.seq,
        "goal_seq": goal and goal.seq,
        "goal_key": goal and goal.task_key,
        "work_seq": found.to_check and found.to_check.seq,
        "state": found.state,
        "holder_id": holder,
        "holder_label": None if holder else newest.imported_author,
        "branch": place.branch,
        "remote": place.remote,
        "on_trunk": not place.on_work_branch,
        "date": newest.date,
        "valid_until": newest.valid_until,
        "finished_at": found.finished_at,
        "merged_into": merge and merge.merged_into,
        "reverted": bool(merge and merge.reverted),
    }


def _left_to_do_until(found: Standing) -> datetime | None:
    """What a finished thread leaves to do is for one person, and for a while."""
    return found.finished_at and max(found.finished_at, found.newest.date) + IDLE_AFTER


async def _store(connection: Writable, thread_id: str, found: Standing, handoffs: list[Handoff]) -> None:
    columns = await _columns(connection, found, handoffs)
    newest, holder, until = found.newest, columns["holder_id"], _left_to_do_until(found)
    only_for = [
        None if not until else holder if each is newest else await _member(connection, each, [])
        for each in found.current
    ]
    assignments = ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, start=6))
    await connection.execute(
        f"""WITH ended AS (
                UPDATE handoffs SET is_current = false, current_for = NULL, current_until = NULL
                WHERE thread_id = $1 AND is_current AND note_seq <> ALL($2)
            ), kept AS (
                UPDATE handoffs SET is_current = true, current_for = member_id, current_until = $4
                FROM unnest($2::bigint[], $3::integer[]) given (seq, member_id) WHERE note_seq = seq
            ), untold AS (DELETE FROM closings WHERE thread_id = $1 AND NOT $5 AND told_ref IS NULL
            ), told AS (UPDATE closings SET reopened = true WHERE thread_id = $1 AND NOT $5 AND told_ref IS NOT NULL)
            UPDATE threads SET {assignments} WHERE id = $1""",
        *(thread_id, [each.seq for each in found.current], only_for, until, newest.status == "resolved" or newest.done),
        *columns.values(),
    )


async def _member(connection: Connection, handoff: Handoff, named: list[str]) -> int | None:
    """The first of the names that is a member who can read it, else its author. An import's author may be no member."""
    if handoff.private_to or not (named or handoff.imported_author):
        return handoff.author_id
    roster = await roster_of(connection, handoff.project_id)
    author_id = roster.id_of(handoff.imported_author) if handoff.imported_author else handoff.author_id
    return next((member.id for member in roster.members_named(named, author_id)), author_id)


async def _clear(connection: Writable, thread_id: str) -> None:
    """It keeps its id while it has handoffs, since one of them may be brought back."""
    await connection.execute(
        """WITH ended AS (
               UPDATE handoffs SET is_current = false, current_for = NULL, current_until = NULL
               WHERE thread_id = $1 AND is_current
           ), reopened AS (DELETE FROM closings WHERE thread_id = $1)
           UPDATE threads SET newest_seq = NULL, goal_seq = NULL, goal_key = NULL, work_seq = NULL, state = 'done',
               branch = NULL, remote = NULL, holder_id = NULL, holder_label = NULL, merged_into = NULL
           WHERE id = $1""",
        thread_id,
    )
    await connection.execute(f"DELETE FROM threads WHERE id = $1 AND NOT EXISTS ({_OWN})", thread_id)
