"""A call that is retried, or sent again from a queue, is known by its id and takes effect once."""

import hashlib
import json
from dataclasses import dataclass

from cully_server.base.errors import Conflict
from cully_server.base.pool import Writable
from cully_server.identity.access import Caller
from cully_server.notes import store
from cully_server.notes.models import Outcome, StoredNote

HEADER = "Idempotency-Key"


@dataclass(frozen=True)
class Result:
    note: StoredNote
    outcome: Outcome
    notices: list[str]
    """These outlive the note, so they must not quote it."""


class Call:
    def __init__(self, connection: Writable, caller: Caller, call_id: str | None, subject: object) -> None:
        """Some model providers number each session's calls afresh, so another `subject` makes it another call."""
        self._connection, self._caller = connection, caller
        said = json.dumps([call_id, subject], default=str, sort_keys=True)
        self._key = (caller.member_id, hashlib.sha256(said.encode()).digest()[:16]) if call_id else None

    async def earlier_result(self) -> Result | None:
        """With the note as it stands. If there is none, the call's repeats wait for this transaction."""
        claim = "INSERT INTO calls (member_id, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true"
        if self._key is None or await self._connection.fetchval(claim, *self._key):
            return None
        (first,) = await self._connection.fetch("SELECT * FROM calls WHERE member_id = $1 AND digest = $2", *self._key)
        note = await store.by_id(self._connection, self._caller, first["note_id"])
        if note is None:
            raise Conflict(
                f"This call arrived before, and its note {first['note_id']} has been erased or closed to you since.",
                "Do not send it again.",
            )
        return Result(note, first["outcome"], first["notices"])

    async def ended(self, result: Result) -> Result:
        if self._key:
            await self._connection.execute(
                "UPDATE calls SET note_id = $3, outcome = $4, notices = $5 WHERE member_id = $1 AND digest = $2",
                *(*self._key, result.note.id, result.outcome, result.notices),
            )
        return result
