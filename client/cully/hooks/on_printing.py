"""An agent that prints only its last message is about to show one."""

from cully.hooks.hook import Hook
from cully.hooks.interrupted_answer import InterruptedAnswer
from cully.session.events import Answer, Printing


def handle(hook: Hook, event: Printing) -> Answer | None:
    shown = InterruptedAnswer(hook.ref).before(event.message)
    return Answer(shown=shown) if shown else None
