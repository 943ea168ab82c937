"""Keeps a substantive turn once, masked and bounded."""

import asyncio
import hashlib
from typing import Any

from cully.shared import limits
from cully.shared.masking import mask_secrets
from cully.shared.text import estimated_tokens, one_line, plain_text, shorten, without_middle
from cully_server.activity import session_store as sessions
from cully_server.base.pool import Database
from cully_server.features.capture.turn_models import CapturedTurn, Turn
from cully_server.features.writing import saving
from cully_server.features.writing.writer import writing_notes
from cully_server.identity.access import Caller
from cully_server.notes import store
from cully_server.notes.header import counted

_SUMMARY_CHARS = 300


class Turns:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def capture(self, caller: Caller, turn: Turn) -> CapturedTurn:
        caller.must_write()
        values, notices = await asyncio.to_thread(_as_note, turn)
        if not values:
            return CapturedTurn(kept=False, reason="too_short")
        async with writing_notes(self._database, caller) as writer:
            project = await writer.project(turn.project)
            await writer.lock(project)
            if turn.session_ref:
                values |= await sessions.credit(writer.connection, writer.caller, turn.session_ref, project.name)
            draft = writer.draft(project, values)
            if earlier := await store.by_key(writer.connection, writer.caller, draft):
                return CapturedTurn(kept=False, id=earlier.id, reason="duplicate")
            note, _ = await saving.save(writer, draft, set(values))
        return CapturedTurn(kept=True, id=note.id, notices=notices + writer.notices)


def _as_note(turn: Turn) -> tuple[dict[str, Any], list[str]]:
    """No fields when the turn says too little."""
    # Masked whole: what a cut leaves of a secret is no longer recognised.
    masked = [mask_secrets(plain_text(text)) for text in (turn.prompt, turn.reply, turn.model, turn.source)]
    prompt, reply, model, source = (text for text, _ in masked)
    if not reply or estimated_tokens(one_line(prompt) + one_line(reply)) < limits.TURN_LEAST_TOKENS:
        return {}, []
    kept_prompt = without_middle(prompt, limits.TURN_PROMPT_CHARS)
    kept_reply = without_middle(reply, limits.TURN_REPLY_CHARS)
    opening, _, rest = kept_reply.partition("\n\n")
    if len(opening) > _SUMMARY_CHARS:
        opening, rest = shorten(opening, _SUMMARY_CHARS), kept_reply
    said = f"{one_line(prompt)}\n{one_line(reply)}"
    values: dict[str, Any] = {
        "type": "turn",
        "visibility": "private",
        "summary": opening,
        "outcome": rest.strip() or None,
        "task": kept_prompt or None,
        "written_by": one_line(model)[: limits.KEY_CHARS] or "an unnamed model",
        "source": one_line(source)[: limits.SOURCE_CHARS] or None,
        "session_ref": turn.session_ref,
        "key": "turn-" + hashlib.sha256(said.encode()).hexdigest()[:24],
    }
    if turn.date:
        values["date"] = turn.date
    secrets = sum(count for _, count in masked)
    notices = [f"Masked {counted(secrets, 'secret')}."] if secrets else []
    if (kept_prompt, kept_reply) != (prompt, reply):
        notices.append("It was long, so its start and its end were kept.")
    return values, notices
