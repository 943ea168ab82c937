"""The agent is about to call one of Cully's tools."""

from cully.hooks.hook import Hook, choose_folder
from cully.local.credentials import current_sign_in
from cully.session.client import SessionClient
from cully.session.events import Answer, CullyCalling
from cully.session.tool_calls import before_call
from cully.shared.errors import CullyError


def handle(hook: Hook, event: CullyCalling) -> Answer | None:
    choose_folder(event)
    if event.tool == "cully_log":
        hook.record_late_changes()
    try:
        client = SessionClient(hook.agent, hook.ref, hook.journal, event.folder, current_sign_in())
    except CullyError as error:
        # A running agent may still hold a token, and without a sign-in nothing is enabled.
        return Answer(refusal=f"Nothing was sent to Cully. {error}")
    return before_call(client, event.tool, event.arguments)
