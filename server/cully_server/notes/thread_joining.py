"""Which thread a handoff joins. It is judged as of the handoff's date, so a late one goes where it would have gone."""

from typing import Any

from cully_server.base.pool import Connection
from cully_server.notes.thread_rules import IDLE_AFTER, LIVE, Handoff, adds_nothing, may_be_one_task, mostly_the_same
from cully_server.notes.thread_sql import UNFINISHED
from cully_server.notes.thread_state import deciding_handoffs

# Each query takes the handoff's project, audience and date as its first arguments.
_AMONG = "t.project_id = $1 AND t.private_to IS NOT DISTINCT FROM $2 AND t.newest_seq IS NOT NULL"
_BY_AUTHOR = "n.author_id = $4 AND n.imported_author IS NOT DISTINCT FROM $5"
_AUTHORS = f"({_BY_AUTHOR} OR t.holder_id = $4 AND $5::text IS NULL)"
_WITH_NEWEST = "threads t JOIN notes n ON n.seq = t.newest_seq"
_BEGAN = "(SELECT min(date) FROM handoffs WHERE thread_id = t.id)"
_NEAREST = 30


def may_join(handoff: Handoff) -> bool:
    """Whether it has anything that could tie it to a thread."""
    return any((handoff.continues, handoff.on_work_branch, handoff.session_ref, handoff.task_key, handoff.files))


async def thread_for(connection: Connection, handoff: Handoff) -> str | None:
    """None when it starts a thread."""
    if not may_join(handoff):
        return None
    if handoff.continues and (followed := await thread_of(connection, handoff, handoff.continues)):
        return followed
    if handoff.on_work_branch:
        return await _of_branch(connection, handoff)
    session = await _of_session(connection, handoff) if handoff.session_ref else None
    if session and not _is_other_work(handoff, session):
        return str(session["id"])
    return await _of_author(connection, handoff, session["id"] if session else None)


async def thread_of(connection: Connection, handoff: Handoff, note_id: str) -> str | None:
    """That note's thread, if the handoff can be in it."""
    thread_id: str | None = await connection.fetchval(
        """SELECT t.id FROM notes n JOIN handoffs h ON h.note_seq = n.seq JOIN threads t ON t.id = h.thread_id
           WHERE t.project_id = $1 AND t.private_to IS NOT DISTINCT FROM $2 AND n.id = $3 AND n.seq <> $4""",
        *(handoff.project_id, handoff.private_to, note_id, handoff.seq),
    )
    return thread_id


def _as_of(handoff: Handoff) -> tuple[Any, ...]:
    return handoff.project_id, handoff.private_to, handoff.date


async def _of_branch(connection: Connection, handoff: Handoff) -> str | None:
    here = f"""SELECT t.id, t.state, t.goal_key, t.reverted, t.finished_at, {UNFINISHED} AS unfinished,
            {_BEGAN} AS began
        FROM threads t WHERE {_AMONG} AND NOT t.on_trunk AND t.branch = $4 AND t.remote IS NOT DISTINCT FROM $5"""
    arguments = (*_as_of(handoff), handoff.branch, handoff.remote)
    later = await connection.fetchrow(f"{here} AND t.date > $3 ORDER BY t.date LIMIT 1", *arguments)
    if later and later["began"] <= handoff.date:
        return str(later["id"])
    earlier = await connection.fetch(f"{here} AND t.date <= $3 ORDER BY t.date DESC LIMIT {_NEAREST}", *arguments)
    if unfinished := next((each for each in earlier if each["unfinished"]), None):
        return str(unfinished["id"])
    if earlier and await _came_before_its_end(connection, handoff, earlier[0]):
        return str(earlier[0]["id"])
    return str(later["id"]) if later and not handoff.finishes else None


async def _came_before_its_end(connection: Connection, handoff: Handoff, thread: Any) -> bool:
    """Or just after a merge, with no work of its own: a new thread would be to do for everyone, and never merge."""
    if thread["finished_at"] and handoff.date < thread["finished_at"]:
        return True
    if thread["state"] != "merged" or thread["reverted"] or _differs(handoff.task_key, thread["goal_key"]):
        return False
    handoffs = await deciding_handoffs(connection, thread["id"])
    return adds_nothing(handoff, next(each for each in handoffs if each.on_work_branch and each.status in LIVE))


async def _of_session(connection: Connection, handoff: Handoff) -> Any:
    """The thread that its session last wrote to. For a late one that came before them all, the first."""
    own = f"""SELECT t.id, t.goal_key, t.on_trunk, n.files FROM notes n JOIN handoffs h ON h.note_seq = n.seq
        JOIN threads t ON t.id = h.thread_id
        WHERE {_AMONG} AND {_BY_AUTHOR} AND n.session_ref = $6 AND n.seq <> $7 AND n.status IN {LIVE}"""
    return await connection.fetchrow(
        f"""({own} AND n.date <= $3 ORDER BY n.date DESC, n.seq DESC LIMIT 1)
            UNION ALL ({own} AND n.date > $3 AND t.on_trunk ORDER BY n.date LIMIT 1) LIMIT 1""",
        *(*_as_of(handoff), *handoff.author, handoff.session_ref, handoff.seq),
    )


def _differs(task_key: str | None, goal_key: str | None) -> bool:
    return None not in (task_key, goal_key) and task_key != goal_key


def _is_other_work(handoff: Handoff, thread: Any) -> bool:
    """A session may also leave its branch for a fix on a trunk, and give that no task."""
    if handoff.task_key and thread["goal_key"]:
        return _differs(handoff.task_key, thread["goal_key"])
    moved = handoff.branch is not None and not thread["on_trunk"]
    return moved and bool(handoff.files and thread["files"]) and not set(handoff.files) & set(thread["files"])


async def _of_author(connection: Connection, handoff: Handoff, but: str | None) -> str | None:
    """A session's files pile up from task to task, so they never lead back to the thread that it has just left."""
    # A thread that has finished since was still open on this handoff's date.
    was_open = f"({UNFINISHED} OR t.date > $3 AND (NOT $6 OR {_BEGAN} <= $3))"
    own = f"SELECT t.id, t.goal_seq, n.files FROM {_WITH_NEWEST} WHERE {_AMONG} AND {_AUTHORS} AND {was_open}"
    arguments = (*_as_of(handoff), *handoff.author, handoff.finishes)

    async def nearest(condition: str, *more: Any) -> list[Any]:
        return await connection.fetch(
            f"""({own} AND {condition} AND t.date <= $3 AND {UNFINISHED} ORDER BY t.date DESC LIMIT {_NEAREST})
                UNION ALL ({own} AND {condition} AND t.date > $3 ORDER BY t.date LIMIT {_NEAREST})""",
            *(*arguments, *more),
        )

    if handoff.task_key and (same := await nearest("t.goal_key = $7", handoff.task_key)):
        return str(same[0]["id"])
    if not handoff.files:
        return None
    # A fix on a trunk often touches the files of a branch's work, and is not that work.
    near = await nearest(
        "t.on_trunk AND t.date BETWEEN $7 AND $8", handoff.date - IDLE_AFTER, handoff.date + IDLE_AFTER
    )
    alike = [each for each in near if each["id"] != but and mostly_the_same(handoff.files, each["files"])]
    if not alike:
        return None
    # Other work in the same files would turn that thread's step into history.
    seqs = [handoff.seq, *(each["goal_seq"] for each in alike)]
    rows = await connection.fetch("SELECT seq, task FROM notes WHERE seq = ANY($1)", seqs)
    tasks = {row["seq"]: row["task"] for row in rows}
    return next(
        (each["id"] for each in alike if may_be_one_task(tasks[handoff.seq], tasks.get(each["goal_seq"]))), None
    )
