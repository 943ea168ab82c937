"""The user has sent a prompt."""

from cully.hooks import late_brief
from cully.hooks.hook import Hook, choose_folder
from cully.hooks.interrupted_answer import InterruptedAnswer
from cully.hooks.listener import Listener
from cully.hooks.push import on_prompt
from cully.session.events import Answer, PromptSent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.hooks.after_prompt import AfterPrompt
    from cully.session.client import SessionClient


def handle(hook: Hook, event: PromptSent) -> Answer | None:
    with hook.recording():
        hook.record_opening("prompt", event)
        with Listener(hook.ref, event.subagent) as listener:
            listener.begin_turn()
    choose_folder(event)
    InterruptedAnswer(hook.ref).drop()
    if event.in_subagent:
        return None  # no person wrote it, and the session's news are for the main agent
    # One client, so that the brief and the cards share the hook's time.
    client, brief = hook.client(event.folder), None
    if (owed := late_brief.owed(hook)) is not None:
        from cully.hooks.on_session_started import brief_for

        brief = brief_for(client, owed.get("compacted", False))
    after = client.while_waiting(lambda: _after(hook, event, client))
    answer = on_prompt(client, event.text)
    said = [each.context for each in (brief, answer) if each]
    text = "\n".join(filter(None, [*said, *after().additions()]))
    if owed is not None:
        late_brief.settle(hook)  # last, so that a hook that runs out of time leaves it owed
    return Answer(context=text) if text else None


def _after(hook: Hook, event: PromptSent, client: "SessionClient") -> "AfterPrompt":
    from cully.hooks.after_prompt import AfterPrompt

    return AfterPrompt(hook, event, client)
