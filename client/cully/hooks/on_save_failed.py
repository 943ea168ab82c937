"""A call of `cully_log` has failed."""

from cully.hooks.hook import Hook, choose_folder
from cully.session.events import Answer, SaveFailed
from cully.session.tool_calls import after_failed_save


def handle(hook: Hook, event: SaveFailed) -> Answer | None:
    with hook.recording():
        hook.journal.add("tool", name="cully_log", server="cully", failed=True)
    choose_folder(event)
    return after_failed_save(hook.client(event.folder), event.arguments, event.call_id)
