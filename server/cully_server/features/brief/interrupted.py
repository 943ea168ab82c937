"""The brief's place for the reader's interrupted sessions. What they were asked is known only on their machines."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from cully.shared import unfinished
from cully.shared.limits import BRIEF_TOKENS, UNFINISHED_TOKENS
from cully.shared.text import estimated_tokens
from cully_server.activity import session_store
from cully_server.activity.models import BriefQuery, SessionReport, UnfinishedSession
from cully_server.base.errors import InvalidInput, echo
from cully_server.base.pool import Connection
from cully_server.identity.access import Caller
from cully_server.identity.roster import roster_of

_MOST_SESSIONS = 20
_MOST_NAMED = 5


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
    left, covered = await left_and_covered(connection, caller, project, ref, asked.earlier)
    local = {report.session_ref for report in asked.earlier}
    room = UNFINISHED_TOKENS * budget // BRIEF_TOKENS
    worded_here = [each.model_dump() for each in left if not (asked.reserved_tokens and each.ref in local)]
    text = unfinished.render(worded_here, time.time(), branch, room)
    reserved = asked.reserved_tokens if left or asked.compacted else 0
    return Interrupted(
        "" if asked.reserved_tokens else text,
        min(room, reserved + estimated_tokens(text)),
        left,
        covered,
    )


async def left_and_covered(
    connection: Connection, caller: Caller, project: str | None, own_ref: str | None, earlier: Sequence[SessionReport]
) -> tuple[list[UnfinishedSession], list[str]]:
    """The caller's other sessions that no handoff covers, and those of `earlier` that one does."""
    known = await session_store.unfinished(connection, caller, project, own_ref) if project else []
    covered = {each["ref"] for each in known if each["covered"]} & {report.session_ref for report in earlier}
    return [UnfinishedSession(**each) for each in known if not each["covered"]][:_MOST_SESSIONS], sorted(covered)


async def successor(connection: Connection, caller: Caller, project_id: int | None, typed: str) -> str:
    """The name of the one member whom `typed` means."""
    fitting = (await roster_of(connection, project_id)).fitting(typed, caller.member_id)
    if not fitting:
        raise InvalidInput(f"{echo(typed)} is no member who can read this project.", "Check the name.")
    if len(fitting) > 1:
        names = ", ".join(member.name for member in fitting[:_MOST_NAMED])
        raise InvalidInput(f"{echo(typed)} fits several members, such as {names}.", "Give the full name.")
    return fitting[0].name
