"""The agent has edited files."""

import os

from cully.hooks.hook import Hook
from cully.hooks.touched_files import cards_for_files
from cully.local.journal import masked
from cully.session.events import Answer, FilesEdited
from cully.shared import limits


def handle(hook: Hook, event: FilesEdited) -> Answer | None:
    with hook.recording():
        for place, path in enumerate(event.paths[: limits.FILES]):
            path = masked(os.path.realpath(os.path.join(event.folder, path)), 1_000)
            hook.journal.add("edit", path=path, **({"same_call": True} if place else {}))
    return cards_for_files(hook, event, event.paths)
