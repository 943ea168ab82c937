"""Puts an export's handoff back into its thread, since an export has no sessions or merges from which to tell."""

import re
from datetime import UTC, datetime

from cully.shared.masking import mask_secrets
from cully.shared.text import one_line, plain_text
from cully_server.base.pool import Writable
from cully_server.notes import thread_upkeep
from cully_server.notes.models import NoteThread, StoredNote
from cully_server.notes.thread_rules import IDLE_AFTER
from cully_server.notes.thread_state import settle


async def restore(connection: Writable, note: StoredNote, was: NoteThread | None) -> None:
    """An export from before there were threads names none, and its old handoffs start idle."""
    if note.type != "work":
        return
    handoff = await thread_upkeep.read(connection, note.seq)
    touched = [handoff.thread_id] if handoff.thread_id else []
    if was and was.id != handoff.thread_id and re.fullmatch(r"t_[a-z0-9]{12}", was.id):
        fits = await connection.fetchval(
            "SELECT project_id = $2 AND private_to IS NOT DISTINCT FROM $3 FROM threads WHERE id = $1",
            *(was.id, handoff.project_id, handoff.private_to),
        )
        if fits is not False:
            touched.append(was.id if fits else await thread_upkeep.start(connection, handoff, was.id))
            await thread_upkeep.put(connection, handoff, touched[-1])
    trunk = was.merged_into if was and handoff.on_work_branch else None
    await connection.execute(
        """UPDATE handoffs SET dormant = $2, taken_up = $3, merged_into = $4, reverted = $5, reverts = $6,
               merged_at = CASE WHEN $4::text IS NOT NULL THEN date END WHERE note_seq = $1""",
        note.seq,
        was.state == "idle" and note.blocker is not None if was else note.date < datetime.now(UTC) - IDLE_AFTER,
        bool(was and not was.current and was.newest != note.id),
        trunk and one_line(mask_secrets(plain_text(trunk))[0]),
        bool(trunk and was and was.reverted),
        max(was.reverts, int(was.reverted)) if trunk and was else 0,
    )
    await settle(connection, touched)
