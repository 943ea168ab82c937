"""A call of `cully_log` has worked."""

from cully.hooks.hook import Hook
from cully.session.events import NoteSaved
from cully.session.handoffs import record_handoff


def handle(hook: Hook, event: NoteSaved) -> None:
    folders = (event.folder, *event.other_folders)
    with hook.recording():
        if not any(record_handoff(hook.journal, "saved", folder, event.arguments) for folder in folders):
            hook.journal.add("tool", name="cully_log", server="cully")
