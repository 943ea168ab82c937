"""SQL for `recent` mode."""

from datetime import timedelta
from itertools import product

from cully_server.base.pool import Connection
from cully_server.identity.access import CALLER_ID, Caller, visible
from cully_server.notes import store
from cully_server.notes.filters import VALID
from cully_server.notes.history import OWN
from cully_server.notes.models import StoredNote
from cully_server.search.scope import Scope, unless_lapsed
from cully_server.search.totals import totals_of

_CLOSING_WORDS = timedelta(minutes=2)
_ACTIVE = f"n.status = 'active' AND {VALID}"
_OUTDATED_IN_ITS_SESSION = f"""n.type IN ('work', 'turn') AND n.session_ref IS NOT NULL AND EXISTS (
    SELECT FROM notes later
    WHERE later.session_ref = n.session_ref AND later.author_id = n.author_id
        AND later.project_id = n.project_id AND later.type = n.type AND later.status = 'active'
        AND (later.valid_until <= now() OR later.valid_from > now()) IS NOT TRUE
        AND (later.date, later.seq) > (n.date, n.seq) AND {visible("later")}
    OFFSET 0  -- one probe for each note that is read, never a hash of all sessions
)"""
_OUTDATED_IN_ITS_THREAD = """n.type = 'work' AND EXISTS (
    SELECT FROM handoffs h JOIN threads t ON t.id = h.thread_id
    WHERE h.note_seq = n.seq AND t.newest_seq <> n.seq AND (t.valid_until <= now()) IS NOT TRUE
        AND NOT (h.is_current AND h.current_until IS NULL)
    OFFSET 0
)"""
_IN_A_LIVE_CONVERSATION = f"""n.conversation IS NOT NULL AND EXISTS (
    SELECT FROM notes talk
    WHERE talk.id = n.conversation AND talk.project_id = n.project_id AND talk.status = 'active' AND {visible("talk")}
        AND (talk.valid_until <= now() OR talk.valid_from > now()) IS NOT TRUE
    OFFSET 0
)"""


async def newest(connection: Connection, scope: Scope, limit: int) -> list[StoredNote]:
    """The project's notes come before global ones, and imported history after both.

    A thread's newest handoff stands for those of its others that leave nothing to do, and a session's newest turn for
    its other turns. A filter may leave that handoff out, so then a session's newest stands for the session's others.
    Unless filters are given, a conversation stands for its items.
    """
    wanted = f"{_ACTIVE} AND {scope.wanted.conditions('$3')}"
    if scope.wanted.values.keys() <= {"types"}:
        wanted += f" AND NOT ({_OUTDATED_IN_ITS_THREAD}) AND NOT (n.type = 'turn' AND {_OUTDATED_IN_ITS_SESSION})"
    elif not (scope.wanted.branch or scope.wanted.path):  # the session may have gone on somewhere else
        wanted += f" AND NOT ({_OUTDATED_IN_ITS_SESSION})"
    if not scope.is_filtered:
        wanted += f" AND NOT ({_IN_A_LIVE_CONVERSATION})"
    places = [("ANY($2)", scope.project_ids)] if scope.everywhere else [("$2", each) for each in scope.project_ids]
    notes: list[StoredNote] = []
    for shelf, (place, argument) in product((OWN, f"NOT {OWN}"), places):
        if len(notes) < limit:
            notes += await store.fetch(
                connection,
                scope.caller,
                f"n.project_id = {place} AND {shelf} AND {wanted} ORDER BY n.date DESC, n.seq DESC LIMIT $4",
                *(argument, scope.wanted.values, limit - len(notes)),
            )
    return notes


async def own_last_turn(connection: Connection, caller: Caller, project_id: int) -> list[StoredNote]:
    """Unless the caller's handoff is later, or the turn only closed the work that the handoff tells of."""
    turns = await _own_latest(connection, caller, project_id, "n.type = 'turn'")
    handoffs = await _own_latest(connection, caller, project_id, "n.type = 'work'") if turns else []
    return [turn for turn in turns if all(_is_news_after(handoff, turn) for handoff in handoffs)]


def _is_news_after(handoff: StoredNote, turn: StoredNote) -> bool:
    same_session = turn.session_ref is not None and turn.session_ref == handoff.session_ref
    return turn.date > handoff.date + (_CLOSING_WORDS if same_session else timedelta())


async def _own_latest(connection: Connection, caller: Caller, project_id: int, of_type: str) -> list[StoredNote]:
    own = f"n.author_id = {CALLER_ID} AND n.imported_author IS NULL AND {OWN}"
    order = "ORDER BY n.date DESC, n.seq DESC LIMIT 1"
    return await store.fetch(
        connection, caller, f"n.project_id = $2 AND {_ACTIVE} AND {of_type} AND {own} {order}", project_id
    )


def _counted(project: str) -> str:
    """The same notes as `_ACTIVE`, from the indexes alone."""
    return f"n.status = 'active' AND {unless_lapsed('n.seq', project)}"


async def count(connection: Connection, scope: Scope) -> int:
    """Unless filters are given, imported history is counted from its totals."""
    history = None if scope.is_filtered else (await totals_of(connection, scope)).history
    total: int = await connection.fetchval(
        f"""SELECT count(*) FROM notes n
            WHERE n.project_id = ANY($2) AND {_counted("ANY($2)")} AND {scope.wanted.conditions("$3")}
                AND {visible("n")} AND {"true" if scope.is_filtered else OWN}""",
        *scope.arguments,
    )
    return total + (history.all_notes if history else 0)
