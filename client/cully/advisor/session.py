"""What the rules are given, and what they answer."""

import os

from cully.local.journal import edited_at, is_call, last
from cully.session.agents import Controls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cully.local.jsonl import Entry

_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc")
_BUILD_INPUTS = ("requirements", "constraints", "cmakelists", "conanfile")


class Advice:
    """`rule` is the name that mutes it. `brief` fits a status line, and `text` names the agent's own control.

    `since` is when the evidence first sufficed. Without it, the advice stands for as long as its cause.
    """

    def __init__(
        self, rule: str, brief: str, text: str, evidence: str, *, urgent: bool = False, since: float | None = None
    ) -> None:
        self.rule, self.brief, self.text, self.evidence = rule, brief, text, evidence
        self.urgent, self.since = urgent, since


class Session:
    """`usage` holds what is known of `model`, `context_left`, `cost`, `rate_limit` and `costly_since`."""

    def __init__(
        self, entries: "list[Entry]", controls: Controls, usage: "dict[str, Any]", usual_check: str | None = None
    ) -> None:
        self.entries, self.controls, self.usage, self.usual_check = entries, controls, usage, usual_check
        self.calls = [entry for entry in entries if is_call(entry)]
        self._roots = tuple(os.path.join(root, "") for root in roots_of(entries)) or ("",)

    def is_edit(self, entry: "Entry") -> bool:
        """A plan or a scratch file outside the repository is no work on it."""
        return entry["kind"] == "edit" and bool(entry["path"].startswith(self._roots))

    def unchecked_edits(self) -> "list[Entry]":
        """Prose needs no check, and a check that never started is none."""
        runs = (run for run in reversed(self.entries) if run["kind"] == "check" and not self._never_started(run))
        began = next(runs, {}).get("began", 0)
        edits = (entry for entry in self.entries if self.is_edit(entry) and edited_at(entry) > began)
        return [edit for edit in edits if not _is_prose(edit["path"].lower())]

    def _never_started(self, run: "Entry") -> bool:
        if run["result"] is not None:
            return False
        return "missing" in last([call for call in self.calls if call["at"] <= run["at"]], "command")


def _is_prose(path: str) -> bool:
    name = "/".join(path.split(os.sep)[-2:])  # with its folder, for `requirements/dev.txt`
    return path.endswith(_PROSE) and not (path.endswith(".txt") and any(map(name.__contains__, _BUILD_INPUTS)))


def roots_of(entries: "list[Entry]") -> list[str]:
    """The repositories, or plain folders, that the agent was last open in."""
    return list(last(entries, "start", "prompt").get("roots", []))
