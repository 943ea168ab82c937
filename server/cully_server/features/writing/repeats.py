"""When equal text is the same note, and when it is a new statement."""

from datetime import timedelta

from cully.shared.cards import CARD_TYPES
from cully_server.base.pool import Connection
from cully_server.identity.access import Caller, visible
from cully_server.notes import store
from cully_server.notes.models import StoredNote

# A note that waited in a client's queue carries that client's idea of the time.
SAME_MOMENT = timedelta(minutes=10)

_NEAR = "($5::interval IS NULL OR n.date BETWEEN $6::timestamptz - $5 AND $6::timestamptz + $5)"
# A turn is captured by itself, between any two things that its author says.
_LATEST = f"""(SELECT n.seq FROM notes n WHERE {store.OWN} AND n.type <> 'turn' AND n.imported_from IS NULL {{}}
    ORDER BY date DESC, seq DESC LIMIT 1)"""


def is_said_once(note: StoredNote) -> bool:
    """A card or a model's claim reports no moment, and one that a person put away must not come back."""
    return note.type in CARD_TYPES or note.written_by is not None


async def repeated(connection: Connection, caller: Caller, draft: StoredNote, *, dated: bool) -> StoredNote | None:
    """The note that the draft only repeats. After "green" and "red", "green" is news and repeats nothing."""
    fingerprint = store.fingerprint(draft)
    # Most notes are new, and the whole question costs far more to start than this one.
    if not await connection.fetchval("SELECT EXISTS (SELECT FROM notes WHERE fingerprint = $1)", fingerprint):
        return None
    same = f"{store.OWN} AND n.fingerprint = $4 AND {_NEAR}"
    arguments = [*store.owner(draft), fingerprint, SAME_MOMENT if dated else None, draft.date]
    if is_said_once(draft):
        standing = "true"
    elif draft.supersedes:
        standing = "n.status = 'active'"  # a note has one successor, so there can be no second like it
    else:
        latest = f"{_LATEST.format('')}, {_LATEST.format('AND n.date <= $6')}"
        standing = f"n.status = 'active' AND n.branch IS NOT DISTINCT FROM $7 AND n.seq IN ({latest})"
        arguments.append(draft.branch)
    found = await store.fetch(connection, caller, f"{same} AND {standing} ORDER BY n.seq DESC LIMIT 1", *arguments)
    return next(iter(found), None)


async def is_news_again(connection: Connection, caller: Caller, note: StoredNote, draft: StoredNote) -> bool:
    """Whether the repeat gives the note its date: "tests pass" must not stay behind a teammate's "tests fail"."""
    if note.expired or draft.date - note.date > SAME_MOMENT:
        return True
    between = "n.project_id = $2 AND (n.date, n.seq) > ($3, $4) AND n.date <= $5 AND n.type <> 'turn'"
    query = f"SELECT EXISTS (SELECT FROM notes n WHERE {between} AND {visible('n')})"
    return bool(await connection.fetchval(query, caller.sight, note.project_id, note.date, note.seq, draft.date))
