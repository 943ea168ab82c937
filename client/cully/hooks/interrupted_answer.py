"""Keeps the answer that a handoff prompt interrupted, for an agent that prints only its last message."""

import os
import time

from cully.local.home import home_path, write_private
from cully.local.jsonl import prune

_KEPT_SECONDS = 3_600
_MOST_ANSWERS = 100


class InterruptedAnswer:
    def __init__(self, ref: str) -> None:
        self._path = home_path("answers", ref)

    def keep(self, answer: str) -> None:
        write_private(self._path, _masked(answer), durable=False)
        prune(os.path.dirname(self._path), time.time() - _KEPT_SECONDS, _MOST_ANSWERS)

    def drop(self) -> None:
        try:
            os.unlink(self._path)
        except FileNotFoundError:
            pass

    def before(self, message: str) -> str | None:
        """The answer and then `message`, unless the model has repeated the answer itself."""
        try:
            with open(self._path, encoding="utf-8", newline="") as file:
                answer = file.read()
        except FileNotFoundError:
            return None
        return None if answer in _masked(message) else f"{answer}\n\n{message}"


def _masked(text: str) -> str:
    from cully.shared.masking import mask_secrets

    return mask_secrets(text)[0]
