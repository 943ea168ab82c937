"""What readers have seen of a thread's work on a trunk."""

from collections.abc import Sequence

from cully.shared.masking import mask_secrets
from cully.shared.steps import merge_stage
from cully.shared.text import plain_text
from cully_server.base.pool import Writable
from cully_server.identity.access import Caller, visible
from cully_server.notes.models import Note
from cully_server.notes.thread_models import Seen, Thread
from cully_server.notes.thread_sql import MERGE_STAGE
from cully_server.notes.thread_state import settle


async def remember(connection: Writable, caller: Caller, project_id: int, seen: Sequence[Seen]) -> None:
    """The caller holds the project's lock.

    Only a later stage counts, since a reader who has not fetched still finds what was there before.
    """
    latest = _latest(seen).values()
    rows = await connection.fetch(
        f"""UPDATE handoffs h SET merged_into = coalesce(h.merged_into, seen.trunk),
                merged_at = coalesce(h.merged_at, now()), reverted = seen.stage % 2 = 0, reverts = seen.stage / 2
            FROM unnest($3::text[], $4::text[], $5::integer[]) seen (id, trunk, stage) JOIN notes n ON n.id = seen.id
            WHERE h.note_seq = n.seq AND n.project_id = $2 AND {visible("n")} AND h.on_work_branch
                AND seen.stage > {MERGE_STAGE}
            RETURNING h.thread_id""",
        *(caller.sight, project_id, [each.note for each in latest], [_trunk(each) for each in latest]),
        [each.stage for each in latest],
    )
    await settle(connection, [row["thread_id"] for row in rows])


def as_seen(threads: Sequence[Thread], seen: Sequence[Seen], caller: Caller) -> list[Thread]:
    """For a reader who may not write: their report changes their own reply alone."""
    found = _latest(seen)
    return [_merged(thread, found[thread.work_id], caller) if thread.work_id in found else thread for thread in threads]


def _merged(thread: Thread, seen: Seen, caller: Caller) -> Thread:
    assert thread.newest.thread
    stage = max(seen.stage, merge_stage(thread.reverted, thread.newest.thread.reverts))
    reverted = stage % 2 == 0
    merge = {"state": "merged", "merged_into": thread.merged_into or _trunk(seen), "reverted": reverted}

    def shown(note: Note, *, own: bool) -> Note:
        assert note.thread
        mark = note.thread.model_copy(update=merge | {"reverts": stage // 2, "current": note.thread.current and own})
        return note.model_copy(update={"thread": mark})

    newest = shown(thread.newest, own=thread.holder_id == caller.member_id)
    standing = [shown(note, own=True) for note in thread.standing if note.author == caller.name]
    return thread.model_copy(update=merge | {"newest": newest, "standing": standing})


def _latest(seen: Sequence[Seen]) -> dict[str, Seen]:
    return {each.note: each for each in sorted(seen, key=lambda each: each.stage)}


def _trunk(seen: Seen) -> str:
    return mask_secrets(plain_text(seen.trunk))[0]
