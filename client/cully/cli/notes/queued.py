"""Sends the notes that were queued while the server was away."""

import contextlib

from cully.cli import output
from cully.local.credentials import current_sign_in
from cully.remote.api import Api, given
from cully.remote.queue import COMMAND_LINE, Queue, usable_call_id
from cully.remote.transport import CALL_ID_HEADER, Failed
from cully.shared.errors import CullyError, TokenRefused, Unreachable
from cully.shared.wire import routes
from cully.shared.wire.notes import NewNote, SavedNote

SENT_LATER = "The next agent session, or `cully status`, sends it."
_SECONDS = 10


def save_or_queue(note: NewNote, as_json: bool) -> SavedNote:
    """The notes that wait go first, so that the server hears all of them in the order in which they were said."""
    queue, call_id = Queue(current_sign_in()), usable_call_id()
    try:
        with Api() as api:
            # Neither the agents' token nor a fault on another note speaks against this one.
            with contextlib.suppress(TokenRefused, Failed):
                _deliver(queue)
            return api.call(routes.save_note(note), headers={CALL_ID_HEADER: call_id})
    except Unreachable as error:
        queue.add(given(**note), agent=COMMAND_LINE, call_id=call_id)
        if as_json:
            output.as_json({"queued": True, "saved": False})
        raise CullyError(f"{error.message} The note is queued, not saved.", f"{error.hint} {SENT_LATER}") from error


def deliver_queue() -> None:
    # The command's own call reports a server that is still away.
    with contextlib.suppress(CullyError):
        _deliver(Queue(current_sign_in()))


def _deliver(queue: Queue) -> None:
    waiting, known = len(queue.waiting()), queue.refused()
    try:
        queue.deliver(_SECONDS)
    finally:
        refused = [each for each in queue.refused() if each not in known]
        if (sent := waiting - len(queue.waiting()) - len(refused)) > 0:
            output.remark(f"Saved {output.counted(sent, 'queued note')}.")
        output.remark(*(f"A queued note was not saved, and is kept in {file}. {why}" for file, why in refused))
