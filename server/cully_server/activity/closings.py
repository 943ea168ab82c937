"""Tells a thread's holder, once, that somebody else has closed it."""

from collections.abc import Sequence

from cully.shared.limits import PREVIEW_DETAIL_CHARS
from cully.shared.parts import block, own
from cully.shared.quoting import frame, quote
from cully.shared.text import one_line, shorten
from cully_server.base.pool import Writable
from cully_server.identity.access import CALLER_ID, Caller, visible
from cully_server.identity.projects import NAMES
from cully_server.notes.parts import Part

_TITLE = "Cully: work that you held was closed"
_AT_ONCE = 3


async def take(
    connection: Writable, caller: Caller, ref: str | None, call: int | None, project_id: int | None = None
) -> list[Part]:
    """Those of this project, or else of the session's. Of two calls at once, one gets them. The rest wait."""
    rows = await connection.fetch(
        f"""UPDATE closings c SET told_at = now(), told_ref = $2, told_call = $3
            FROM threads t JOIN notes n ON n.seq = t.newest_seq WHERE t.id = c.thread_id AND c.thread_id = ANY(ARRAY(
                SELECT thread_id FROM closings JOIN threads t ON t.id = thread_id
                WHERE closings.holder_id = {CALLER_ID} AND told_at IS NULL AND {visible("t")}
                    AND (t.project_id = $4 OR $4 IS NULL AND t.project_id IN (
                        SELECT a.project_id FROM sessions s JOIN {NAMES} a
                            ON right('/' || a.name, length(s.project) + 1) = '/' || s.project
                        WHERE s.member_id = {CALLER_ID} AND s.ref = $2))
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
    reopening = "Tell the user. If it is not finished, reopen it: save a handoff that `continues` that one."
    return [*frame(_TITLE, blocks), own(reopening)] if blocks else []


async def take_back(connection: Writable, caller: Caller, ref: str, calls: Sequence[int]) -> None:
    """The replies to these calls never reached the model."""
    await connection.execute(
        """UPDATE closings SET told_at = NULL, told_ref = NULL, told_call = NULL
           WHERE holder_id = $1 AND told_ref = $2 AND told_call = ANY($3)""",
        *(caller.member_id, ref, calls),
    )
