"""SQL for which notes each session was given, and whether it has been told that one no longer holds."""

from collections.abc import Sequence

from cully_server.activity.file_models import Shown
from cully_server.activity.models import Reach, Why
from cully_server.base.plans import unseen
from cully_server.base.pool import Connection, Writable
from cully_server.identity.access import CALLER_ID, Caller, visible
from cully_server.notes.filters import VALID
from cully_server.notes.models import StoredNote


async def add(
    connection: Writable,
    caller: Caller,
    ref: str,
    why: Why,
    tokens: dict[str, int],
    call: int | None,
    subagent: str | None = None,
) -> None:
    """`tokens` has each note's cost, by its id."""
    await connection.execute(
        f"""INSERT INTO deliveries (member_id, session_ref, why, call, note_seq, tokens, revision, was_active, subagent)
           SELECT $1, $2, $3, $4, n.seq, given.tokens, n.revision, n.status NOT IN ('retracted', 'superseded'), $7
           FROM unnest({unseen("$5", "text[]")}, {unseen("$6", "integer[]")}) given (id, tokens)
               JOIN notes n ON n.id = given.id
           FOR KEY SHARE OF n""",
        *(caller.member_id, ref, why, call, list(tokens), list(tokens.values()), subagent),
    )


async def add_shown(connection: Writable, caller: Caller, ref: str, shown: Sequence[Shown]) -> None:
    """On a client's word, so only of notes that it may see. They were active when it got them."""
    for each in shown:
        await connection.execute("SELECT pg_advisory_xact_lock($1::integer, $2)", -caller.member_id, each.call)
        await connection.execute(
            f"""INSERT INTO deliveries
                    (member_id, session_ref, why, call, subagent, note_seq, tokens, revision, was_active)
                SELECT {CALLER_ID}, $2, 'file', $3, $4, n.seq, given.tokens, n.revision, true
                FROM unnest($5::text[], $6::integer[]) given (id, tokens) JOIN notes n ON n.id = given.id
                WHERE {visible("n")} AND NOT EXISTS (
                    SELECT FROM deliveries d WHERE d.member_id = {CALLER_ID} AND d.session_ref = $2 AND d.call = $3)
                FOR KEY SHARE OF n""",
            *(caller.sight, ref, each.call, each.subagent, list(each.tokens), list(each.tokens.values())),
        )


async def take_back(connection: Writable, caller: Caller, ref: str, calls: Sequence[int]) -> None:
    """The replies to these calls never reached the model."""
    own = "member_id = $1 AND session_ref = $2"
    await connection.execute(f"DELETE FROM deliveries WHERE {own} AND call = ANY($3)", caller.member_id, ref, calls)
    for table in ("deliveries", "erased_deliveries"):
        await connection.execute(
            f"UPDATE {table} SET told_at = NULL, told_call = NULL WHERE {own} AND told_call = ANY($3)",
            *(caller.member_id, ref, calls),
        )


async def forget(connection: Writable, caller: Caller, ref: str, compactions: int) -> None:
    """What a session was given before it compacted may be sent again."""
    await connection.execute(
        """WITH compacted AS (
               UPDATE sessions SET compactions = $3 WHERE member_id = $1 AND ref = $2
                   AND $3 > (SELECT max(compactions) FROM sessions WHERE member_id = $1 AND ref = $2) RETURNING 1
           ) UPDATE deliveries SET forgotten = true
           WHERE member_id = $1 AND session_ref = $2 AND NOT forgotten AND subagent IS NULL
               AND EXISTS (SELECT FROM compacted)""",
        *(caller.member_id, ref, compactions),
    )


async def remembered(
    connection: Connection, caller: Caller, ref: str, subagent: str | None = None, *, as_data: bool = False
) -> set[int]:
    """What the main agent or one subagent has in its present form. A card's preview was data, and not yet guidance."""
    rows = await connection.fetch(
        """SELECT note_seq FROM deliveries d JOIN notes n ON n.seq = d.note_seq
           WHERE d.member_id = $1 AND d.session_ref = $2 AND NOT forgotten AND d.revision = n.revision
               AND subagent IS NOT DISTINCT FROM $3 AND why NOT IN ('list', 'mention', 'overlap')
               AND ($4 OR n.approved_by IS NULL OR why IN ('brief', 'prompt', 'path', 'trigger'))""",
        *(caller.member_id, ref, subagent, as_data),
    )
    return {row["note_seq"] for row in rows}


async def may_have_news(connection: Connection, caller: Caller, ref: str) -> bool:
    """One read in place of the writes that take news, since most calls have none. It errs towards yes."""
    found: bool = await connection.fetchval(
        """SELECT EXISTS (SELECT FROM deliveries d JOIN notes n ON n.seq = d.note_seq
                   WHERE d.member_id = $1 AND d.session_ref = $2 AND d.told_at IS NULL AND d.was_active
                       AND n.status IN ('retracted', 'superseded'))
               OR EXISTS (SELECT FROM erased_deliveries WHERE member_id = $1 AND session_ref = $2 AND told_at IS NULL)
               OR EXISTS (SELECT FROM closings WHERE holder_id = $1 AND told_at IS NULL)
               OR EXISTS (SELECT FROM closings WHERE holder_id = $1 AND told_ref = $2 AND reopened)""",
        *(caller.member_id, ref),
    )
    return found


async def take_withdrawn(connection: Writable, caller: Caller, ref: str, call: int | None) -> list[int]:
    """The notes that the session must now be told of. Of two calls at once, one gets them."""
    rows = await connection.fetch(
        f"""UPDATE deliveries d SET told_at = now(), told_call = $3 FROM notes n
            WHERE d.member_id = {CALLER_ID} AND d.session_ref = $2 AND d.told_at IS NULL AND d.was_active
                AND n.seq = d.note_seq AND n.status IN ('retracted', 'superseded') AND {visible("n")}
            RETURNING n.seq, n.status""",
        *(caller.sight, ref, call),
    )
    return [seq for _, seq in sorted({(row["status"], row["seq"]) for row in rows})]


async def still_active(connection: Connection, caller: Caller, note_ids: Sequence[str]) -> dict[str, int]:
    """Each one's revision, by its id."""
    rows = await connection.fetch(
        f"SELECT id, revision FROM notes n WHERE id = ANY($2) AND status = 'active' AND {VALID} AND {visible('n')}",
        caller.sight,
        note_ids,
    )
    return {row["id"]: row["revision"] for row in rows}


async def keep_erased(connection: Writable, note: StoredNote) -> None:
    """Its deliveries are about to go with it. A session that was told of its withdrawal needs no more."""
    await connection.execute(
        """INSERT INTO erased_deliveries (member_id, session_ref, note_id, project_id, private_to)
           SELECT DISTINCT d.member_id, d.session_ref, n.id, n.project_id, n.private_to
           FROM deliveries d JOIN notes n ON n.seq = d.note_seq WHERE n.seq = $1 AND was_active AND told_at IS NULL""",
        note.seq,
    )


async def take_erased(connection: Writable, caller: Caller, ref: str, call: int | None) -> list[str]:
    """The ids of the erased notes that the session must now be told of."""
    rows = await connection.fetch(
        f"""UPDATE erased_deliveries e SET told_at = now(), told_call = $3
            WHERE member_id = {CALLER_ID} AND session_ref = $2 AND told_at IS NULL AND {visible("e")}
            RETURNING note_id""",
        *(caller.sight, ref, call),
    )
    return sorted({row["note_id"] for row in rows})


async def reach(connection: Connection, note: StoredNote) -> Reach:
    (row,) = await connection.fetch(
        """SELECT count(*) AS sessions, count(DISTINCT member_id) AS members, count(*) FILTER (WHERE told) AS told
           FROM (SELECT member_id, bool_and(told_at IS NOT NULL) AS told FROM deliveries
                 WHERE note_seq = $1 AND was_active GROUP BY member_id, session_ref) each""",
        note.seq,
    )
    return Reach(**row)
