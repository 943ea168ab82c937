"""Tells a thread's holder, once, that somebody else has closed it, and the session that heard so if it is reopened."""

from collections.abc import Sequence

from cully.shared.limits import PREVIEW_DETAIL_CHARS
from cully.shared.parts import block, own
from cully.shared.quoting import frame, quote
from cully.shared.text import one_line, shorten
from cully_server.base.pool import Connection, Writable
from cully_server.identity.access import CALLER_ID, Caller, visible
from cully_server.identity.projects import NAMES
from cully_server.notes.parts import Part
from cully_server.notes.thread_sql import UNFINISHED

_TITLE = "Cully: work that you held was closed"
_AT_ONCE = 3
_IN_A_BRIEF = 20


async def untold(connection: Connection, caller: Caller, project_id: int) -> dict[str, str]:
    """For a brief: who closed each thread, by its id."""
    rows = await connection.fetch(
        f"""SELECT t.id, m.name FROM closings c JOIN threads t ON t.id = c.thread_id JOIN members m ON m.id = closed_by
            WHERE c.holder_id = {CALLER_ID} AND told_at IS NULL AND t.project_id = $2 AND {visible("t")}
            ORDER BY t.finished_at LIMIT {_IN_A_BRIEF}""",
        *(caller.sight, project_id),
    )
    return {row["id"]: row["name"] for row in rows}


async def waiting_in(connection: Connection, caller: Caller, project_name: str) -> int | None:
    """The project's id, if a closing waits there. The name is as a call gave it, so it may be the end of one."""
    project_id: int | None = await connection.fetchval(
        f"""SELECT t.project_id FROM closings c JOIN threads t ON t.id = c.thread_id
            JOIN {NAMES} a ON a.project_id = t.project_id AND right('/' || a.name, length($2::text) + 1) = '/' || $2
            WHERE c.holder_id = {CALLER_ID} AND told_at IS NULL AND {visible("t")} LIMIT 1""",
        *(caller.sight, project_name),
    )
    return project_id


async def told(connection: Writable, caller: Caller, ref: str, call: int | None, thread_ids: Sequence[str]) -> None:
    await connection.execute(
        """UPDATE closings SET told_at = now(), told_ref = $2, told_call = $3
           WHERE holder_id = $1 AND told_at IS NULL AND thread_id = ANY($4)""",
        *(caller.member_id, ref, call, thread_ids),
    )


async def take(
    connection: Writable, caller: Caller, ref: str | None, call: int | None = None, project_id: int | None = None
) -> list[Part]:
    """Those of the session's project, or of the one given. Of two calls at once, one gets them. The rest wait."""
    rows = await connection.fetch(
        f"""UPDATE closings c SET told_at = now(), told_ref = $2, told_call = $3
            FROM threads t JOIN notes n ON n.seq = t.newest_seq WHERE t.id = c.thread_id AND c.thread_id = ANY(ARRAY(
                SELECT thread_id FROM closings JOIN threads t ON t.id = thread_id
                WHERE closings.holder_id = {CALLER_ID} AND told_at IS NULL AND {visible("t")}
                    AND t.project_id IN (
                        SELECT a.project_id FROM sessions s JOIN {NAMES} a
                            ON right('/' || a.name, length(s.project) + 1) = '/' || s.project
                        WHERE s.member_id = {CALLER_ID} AND s.ref = $2 UNION SELECT $4::integer)
                ORDER BY t.finished_at LIMIT {_AT_ONCE} FOR UPDATE OF closings SKIP LOCKED))
            RETURNING n.id, CASE WHEN n.done THEN n.summary ELSE n.reason END AS reason,
                CASE WHEN NOT n.done THEN n.next_step END AS next_step,
                (SELECT name FROM members WHERE id = c.closed_by) AS closer,
                coalesce((SELECT task FROM notes WHERE seq = t.goal_seq), n.summary) AS about""",
        *(caller.sight, ref, call, project_id),
    )
    blocks = []
    for row in rows:
        said = {"": row["about"], "dropped step: ": row["next_step"], "reason: ": row["reason"]}
        lines = [label + shorten(one_line(text), PREVIEW_DETAIL_CHARS) for label, text in said.items() if text]
        blocks.append([block(row["id"], [f"[{row['id']}] closed by {row['closer']}", *quote("\n".join(lines))])])
    reopening = "Tell the user. If it is not finished, cully_update with status active reopens it."
    return [*frame(_TITLE, blocks), own(reopening)] if blocks else []


async def take_reopened(connection: Writable, caller: Caller, ref: str) -> list[Part]:
    """Of those that this session was told are closed. The holder's own doing is no news."""
    rows = await connection.fetch(
        f"""WITH taken AS (
                DELETE FROM closings WHERE holder_id = {CALLER_ID} AND told_ref = $2 AND reopened RETURNING thread_id
            ) SELECT n.id FROM taken JOIN threads t ON t.id = thread_id JOIN notes n ON n.seq = t.newest_seq
            WHERE {UNFINISHED} AND {visible("t")} AND n.updated_by <> {CALLER_ID} ORDER BY t.date""",
        *(caller.sight, ref),
    )
    named = ", ".join(row["id"] for row in rows)
    return [own(f"Cully: work that was closed is open again: {named}. Tell the user.")] if rows else []


async def take_back(connection: Writable, caller: Caller, ref: str, calls: Sequence[int]) -> None:
    """The replies to these calls never reached the model."""
    await connection.execute(
        """UPDATE closings SET told_at = NULL, told_ref = NULL, told_call = NULL
           WHERE holder_id = $1 AND told_ref = $2 AND told_call = ANY($3) AND NOT reopened""",
        *(caller.member_id, ref, calls),
    )
