"""How much a prompt is like the chores and questions that come up in any repository."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from cully_server.search.semantic import Semantic, SemanticUnavailable

# The cards' thresholds are tuned with these very sentences.
_REQUESTS = (
    "explain what this code does",
    "rename a variable or a function",
    "refactor this function to make it simpler",
    "fix a typo in a comment or the README",
    "remove unused code",
    "find where this is defined in the codebase",
    "undo the last change",
    "sort, filter or group a list",
    "split, join or format a string",
    "write a regular expression",
    "implement a well-known algorithm",
    "a question about the programming language's syntax",
    "what is the difference between these two",
    "git branch, merge, rebase or diff",
    "a shell command in the terminal",
    "my editor's settings",
    "move or delete files and folders",
    "syntax error",
    "type error, undefined name or index out of range",
    "do some arithmetic on a number",
    "summarise what you did",
    "who made this and what does its name mean",
    "loop over a dictionary or an array",
    "classes, methods and arguments",
)
# What is asked in every session, and so what every handoff tells of.
_CHORES = (
    "run the tests",
    "fix the failing tests",
    "why is the test failing",
    "add tests for this",
    "run the linter and fix the errors",
    "commit and push the changes",
    "open a pull request",
    "review the changes",
    "update the docs",
    "build the project",
    "what is the next step",
)


class Routine:
    def __init__(self, semantic: Semantic) -> None:
        self._semantic = semantic
        self._vectors: dict[tuple[str, str], np.ndarray] = {}

    async def warm_up(self) -> None:
        """So that the first prompt does not spend its deadline on these."""
        await self._semantic.has_loaded.wait()
        with suppress(SemanticUnavailable):
            await self._embedded()

    async def cosines(self, prompt: Sequence[float]) -> tuple[float, float]:
        """To the nearest request, and to the nearest request or chore. Raises `SemanticUnavailable`."""
        near = np.dot(await self._embedded(), prompt).tolist()
        return self._semantic.rescaled(max(near[: len(_REQUESTS)])), self._semantic.rescaled(max(near))

    async def _embedded(self) -> list[np.ndarray]:
        keys = [(self._semantic.model, request) for request in (*_REQUESTS, *_CHORES)]
        for key in keys:
            # Kept one by one, so that a call which is cut short still helps the next.
            if key not in self._vectors:
                self._vectors[key] = np.array(await self._semantic.vector(key[1]))
        return [self._vectors[key] for key in keys]
