"""After a tool call: the cards that wait for a file that it touched."""

import os

from cully.hooks.hook import Hook
from cully.hooks.watched_paths import WatchedPaths, from_root, named_paths
from cully.session.events import Answer, CommandRan, Event
from cully.shared import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def cards_for_files(hook: Hook, event: Event, paths: list[str]) -> Answer | None:
    whole = (os.path.join(event.folder, path) for path in paths[: limits.FILES])
    return _cards(hook, event, lambda root: from_root(whole, root))


def cards_for_command(hook: Hook, event: CommandRan) -> Answer | None:
    """Some agents read through the shell alone. A search of a whole folder touches no file in particular."""

    def touched(root: str) -> list[str]:
        named = named_paths(event.command, event.ran_in, root)
        return [path for path in named if os.path.isfile(os.path.join(root, path))]

    return _cards(hook, event, touched)


def _cards(hook: Hook, event: Event, touched: "Callable[[str], list[str]]") -> Answer | None:
    # What a subagent is told never reaches its session, which the server would count as told.
    if not event.takes_context or event.in_subagent:
        return None
    watch = WatchedPaths(hook.ref)
    paths = watch.waited_for(touched(watch.root)) if watch.globs else []
    if not paths:
        return None
    from cully.hooks.push import on_files

    return on_files(hook.agent, hook.ref, hook.journal, event.folder, paths)
