"""An agent that prints only its last message is about to show one."""

from cully.hooks.held_answer import HeldAnswer
from cully.hooks.hook import Hook
from cully.session.events import Answer, Printing


def handle(hook: Hook, event: Printing) -> Answer | None:
    shown = HeldAnswer(hook.ref).before(event.message)
    return Answer(shown=shown) if shown else None
