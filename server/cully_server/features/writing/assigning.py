"""Giving work to somebody: `people` on a handoff or an open item."""

from collections.abc import Sequence

from cully_server.base.errors import echo
from cully_server.features.writing.writer import Writer
from cully_server.identity.roster import Roster, Teammate, roster_of
from cully_server.notes.models import OPEN_TYPES, StoredNote

_ASSIGNED_TYPES = ("work", *OPEN_TYPES)
_MOST_NAMED = 5


async def assignees(writer: Writer, note: StoredNote) -> list[str]:
    """The note's `people` under their names as members, which stay right when a namesake joins.

    The reply says who will be told, and who will not. Any other name is kept: it may be a customer's.
    """
    if note.type not in _ASSIGNED_TYPES or not note.people:
        return note.people
    roster = await roster_of(writer.connection, note.project_id)
    fits = {typed: roster.fitting(typed, note.author_id) for typed in note.people}
    members = roster.members_named(note.people, note.author_id)
    writer.notices += [*_told(note, members), *_strangers(roster, note)]
    return list(dict.fromkeys(fit[0].name if len(fit) == 1 else typed for typed, fit in fits.items()))


async def warn_of_strangers(writer: Writer, item: StoredNote) -> None:
    """For an item of a conversation, which keeps the names as they were said."""
    if item.type in OPEN_TYPES and item.people:
        writer.notices += _strangers(await roster_of(writer.connection, item.project_id), item)


def _strangers(roster: Roster, note: StoredNote) -> list[str]:
    fits = ((typed, roster.fitting(typed, note.author_id)) for typed in note.people)
    return [_untold(typed, fit, note.project) for typed, fit in fits if len(fit) != 1][:_MOST_NAMED]


def _told(note: StoredNote, members: Sequence[Teammate]) -> list[str]:
    others = [member for member in members if member.id != note.author_id]
    if not others or note.status != "active":
        return []
    if note.visibility == "private":
        return [f"It is private, so {_listed(others)} will not be told."]
    if note.thread and note.thread.newest != note.id:
        return [f"Only its newest handoff, {note.thread.newest}, hands a thread over: save one with `people`."]
    if note.type == "work" and (note.done or not (note.next_step or note.blocker)):
        return [f"It leaves {_listed(others)} nothing to do. To hand work over, give a `next_step`, without `done`."]
    if note.type == "work" and len(members) > 1:
        return [f"A thread has one holder: it is for {members[0].name}, and not for {_listed(members[1:])}."]
    return [f"It is for {_listed(others)}."]


def _untold(typed: str, fit: Sequence[Teammate], project: str) -> str:
    cause = f"fits several members ({_listed(fit)})" if fit else f"is no member who can read {project}"
    return f"{echo(typed)} {cause}, and will not be told. To reach a member, update `people` with their full name."


def _listed(members: Sequence[Teammate]) -> str:
    more = f" and {len(members) - _MOST_NAMED} more" if len(members) > _MOST_NAMED else ""
    return ", ".join(member.name for member in members[:_MOST_NAMED]) + more
