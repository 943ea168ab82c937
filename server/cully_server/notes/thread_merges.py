"""What readers have seen of a thread's work on a trunk."""

from collections.abc import Sequence

from cully.shared.masking import mask_secrets
from cully.shared.text import plain_text
from cully_server.base.pool import Writable
from cully_server.identity.access import Caller, visible
from cully_server.notes.models import Note
from cully_server.notes.thread_models import Seen, Thread
from cully_server.notes.thread_state import settle


async def remember(connection: Writable, caller: Caller, project_id: int, seen: Sequence[Seen]) -> None:
    """The caller holds the project's lock.

    Nothing undoes a merge or a revert, since a reader who has not fetched still finds what was there before.
    """
    latest = {each.note: each for each in sorted(seen, key=lambda each: each.state)}.values()
    rows = await connection.fetch(
        f"""UPDATE handoffs h SET merged_into = coalesce(h.merged_into, seen.trunk),
                merged_at = coalesce(h.merged_at, now()), reverted = seen.reverted
            FROM unnest($3::text[], $4::text[], $5::boolean[]) seen (id, trunk, reverted) JOIN notes n ON n.id = seen.id
            WHERE h.note_seq = n.seq AND n.project_id = $2 AND {visible("n")} AND h.on_work_branch
                AND (h.merged_at IS NULL OR seen.reverted AND NOT h.reverted)
            RETURNING h.thread_id""",
        *(caller.sight, project_id, [each.note for each in latest], [_trunk(each) for each in latest]),
        [each.state == "reverted" for each in latest],
    )
    await settle(connection, [row["thread_id"] for row in rows])


def as_seen(threads: Sequence[Thread], seen: Sequence[Seen], caller: Caller) -> list[Thread]:
    """For a reader who may not write: their report changes their own reply alone."""
    found = {each.note: each for each in sorted(seen, key=lambda each: each.state)}
    return [_merged(thread, found[thread.work_id], caller) if thread.work_id in found else thread for thread in threads]


def _merged(thread: Thread, seen: Seen, caller: Caller) -> Thread:
    reverted = thread.reverted or seen.state == "reverted"
    merge = {"state": "merged", "merged_into": thread.merged_into or _trunk(seen), "reverted": reverted}

    def shown(note: Note, *, own: bool) -> Note:
        assert note.thread
        mark = note.thread.model_copy(update=merge | {"current": note.thread.current and own})
        return note.model_copy(update={"thread": mark})

    newest = shown(thread.newest, own=thread.holder_id == caller.member_id)
    standing = [shown(note, own=True) for note in thread.standing if note.author == caller.name]
    return thread.model_copy(update=merge | {"newest": newest, "standing": standing})


def _trunk(seen: Seen) -> str:
    return mask_secrets(plain_text(seen.trunk))[0]
