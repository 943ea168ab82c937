"""Tells the server which threads this checkout finds merged or reverted, so that a brief shows no finished step."""

import contextlib
import json
import os
import time

from cully.local.credentials import SignIn
from cully.local.git.checkout import Checkout
from cully.local.home import write_private
from cully.shared import limits
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cully.shared.wire.activity import Brief
    from cully.shared.wire.notes import Seen, ToCheck


def brief_after_merges(
    sign_in: SignIn, project: str, checkout: Checkout | None, ask: "Callable[[list[Seen]], Brief]", seconds: float
) -> "tuple[Brief, list[Seen]]":
    """The brief, and the verdicts that it does not know of, because the second call failed.

    `ask` calls the server with these as `seen`. It is called again only if git, given `seconds`, finds news.
    """
    waiting = Unreported(sign_in, project)
    brief = ask(waiting.seen)
    sent, found = waiting.seen, news(project, checkout, brief["to_check"], seconds)
    # What a viewer finds is never remembered, so it stays here and goes with their next first call.
    waiting.keep(found)
    if not (new := [each for each in found if each not in sent]):
        return brief, []
    try:
        brief = ask([*sent, *new][-limits.THREADS_TO_CHECK :])
    except CullyError:
        return brief, new
    waiting.keep(news(project, checkout, brief["to_check"], 0))
    return brief, []


def news(project: str, checkout: Checkout | None, to_check: "Sequence[ToCheck]", seconds: float) -> "list[Seen]":
    """What the trunks show that the server does not know."""
    if checkout is None or not any(note["work"] for note in to_check):
        return []
    from cully.local.git.merges import REVERTED, Merges
    from cully.local.git.pairs import Files
    from cully.local.git.trunks import Trunks

    found = Merges(Trunks(checkout, project), Files(checkout.root, time.monotonic() + seconds)).verdicts(to_check)
    known = {note["id"] for note in to_check if note["merged"]}
    return [
        {"note": note, "state": state, "trunk": trunk[: limits.BRANCH_CHARS]}
        for note, (state, trunk) in found.items()
        if state == REVERTED or note not in known
    ]


class Unreported:
    """Verdicts that go with the next call for this project."""

    def __init__(self, sign_in: SignIn, project: str) -> None:
        self._path = sign_in.project_path("seen", project)
        self.seen: list[Seen] = []
        with contextlib.suppress(OSError, ValueError), open(self._path, "rb") as file:
            self.seen = json.load(file)

    def keep(self, seen: "list[Seen]") -> None:
        with contextlib.suppress(OSError):
            if seen and seen != self.seen:
                write_private(self._path, json.dumps(seen), durable=False)
            elif self.seen and not seen:
                os.unlink(self._path)
        self.seen = seen
