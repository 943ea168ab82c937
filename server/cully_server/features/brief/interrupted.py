"""The brief's place for the reader's interrupted sessions. What they were asked is known only on their machines."""

import time
from dataclasses import dataclass

from cully.shared import unfinished
from cully.shared.limits import BRIEF_TOKENS, UNFINISHED_TOKENS
from cully.shared.text import estimated_tokens
from cully_server.activity import session_store
from cully_server.activity.models import BriefQuery, UnfinishedSession
from cully_server.base.pool import Connection
from cully_server.identity.access import Caller

_MOST_SESSIONS = 20


@dataclass(frozen=True)
class Interrupted:
    text: str
    """For `unfinished.placed`. Empty where the client writes the section."""
    tokens: int
    sessions: list[UnfinishedSession]
    covered: list[str]


async def interrupted(
    connection: Connection, caller: Caller, project: str | None, asked: BriefQuery, budget: int
) -> Interrupted:
    """`project` is None for a token that does not reach it. `budget` is the whole brief's."""
    ref, branch = (asked.session.session_ref, asked.session.branch) if asked.session else (None, asked.branch)
    known = await session_store.unfinished(connection, caller, project, ref) if project else []
    left, local = [each for each in known if not each["covered"]], {report.session_ref for report in asked.earlier}
    room = UNFINISHED_TOKENS * budget // BRIEF_TOKENS
    worded_here = [each for each in left if not (asked.reserved_tokens and each["ref"] in local)]
    text = unfinished.render(worded_here, time.time(), branch, room)
    reserved = asked.reserved_tokens if left or asked.compacted else 0
    return Interrupted(
        "" if asked.reserved_tokens else text,
        min(room, reserved + estimated_tokens(text)),
        [UnfinishedSession(**each) for each in left[:_MOST_SESSIONS]],
        sorted({each["ref"] for each in known if each["covered"]} & local),
    )
