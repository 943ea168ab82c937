"""The agent has replied, and its stop will not carry the reply."""

from cully.hooks.hook import Hook
from cully.hooks.record_keeping import keep_words
from cully.hooks.turns import capture_turn
from cully.session.events import Replied


def handle(hook: Hook, event: Replied) -> None:
    with hook.recording():
        hook.journal.add("reply", chars=len(event.reply))
    keep_words(hook, event)
    capture_turn(hook.agent, hook.ref, hook.journal, event, hook.began)
