"""What a prompt's hook adds to the server's answer: overlaps, and the notes at files that have waited."""

from cully.hooks.at_file.upkeep import follow_moves
from cully.hooks.hook import Hook
from cully.hooks.overlap import at_prompt, sessions_beside
from cully.hooks.touched_files import for_those_waiting
from cully.session.client import SessionClient
from cully.session.events import PromptSent


class AfterPrompt:
    """Making one reads this machine's other sessions, and needs nothing of the server's answer."""

    def __init__(self, hook: Hook, event: PromptSent, client: SessionClient) -> None:
        self._hook, self._event, self._client = hook, event, client
        self._beside = sessions_beside(hook.ref, hook.journal.entries())

    def additions(self) -> list[str]:
        follow_moves(self._hook, only_if_git_changed=True)
        return [at_prompt(self._client, self._beside), for_those_waiting(self._hook, self._event)]
