"""The agent is about to run a shell command."""

from cully.hooks.hook import Hook
from cully.hooks.touched_files import before_command
from cully.session.events import Answer, CommandStarting

# An agent reads a hook's context only beside the command's result, when a commit is already made.
_HELD = (
    "Cully held this command once, so that you read your team's cards for it first. Nothing of it has run. "
    "Run it again, changed if a card asks for that."
)


def handle(hook: Hook, event: CommandStarting) -> Answer | None:
    cards = before_command(hook, event)
    return Answer(refusal=f"{_HELD}\n{cards}") if cards else None
