"""The user has sent a prompt."""

from cully.hooks.hook import Hook, choose_folder
from cully.hooks.interrupted_answer import InterruptedAnswer
from cully.hooks.push import on_prompt
from cully.session.events import Answer, PromptSent


def handle(hook: Hook, event: PromptSent) -> Answer | None:
    with hook.recording():
        hook.record_opening("prompt", event)
    choose_folder(event)
    InterruptedAnswer(hook.ref).drop()
    return on_prompt(hook.client(event.folder), "" if event.in_subagent else event.text)
