"""Tells the server which threads this checkout finds merged or reverted, so that a brief shows no finished step."""

import contextlib
import json
import os
import time

from cully.local.credentials import SignIn
from cully.local.git.checkout import Checkout
from cully.local.home import write_private
from cully.remote.transport import TooSlow
from cully.session.client import SessionClient
from cully.session.repos import Repo
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.parts import without_steps
from cully.shared.steps import merge_stage
from cully.shared.wire import routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cully.local.git.location import Placed
    from cully.shared.wire.activity import Brief, BriefQuery
    from cully.shared.wire.notes import Seen, ToCheck
    from cully.shared.wire.parts import Part

_SECONDS_WITHOUT_A_HOOK = 10


def session_brief(client: SessionClient, repo: Repo, asked: "BriefQuery") -> "Brief":
    """A reply that a second one replaces counts as missed. Where there is no time for that, its steps are dropped."""
    took = 0.0

    def ask(seen: "list[Seen]") -> "Brief":
        nonlocal took
        if took and took > client.seconds_left():
            raise TooSlow("There is no time for a second call.")
        began = time.monotonic()
        brief = client.fetch(routes.get_brief, asked | {"seen": seen}, until_passed_on=True)
        took = time.monotonic() - began
        return brief

    brief, unreported = brief_after_merges(client.sign_in, repo.project, repo.checkout, ask, client.seconds_for_git)
    client.passed_on()
    return brief | {"parts": _without_merged_steps(client, brief["parts"], brief["notes"], unreported)}


def cached_after_merges(
    client: SessionClient, repo: Repo, parts: "list[Part]", notes: "Sequence[Placed]"
) -> "list[Part]":
    """A cached brief, without the steps of the work that has been merged since."""
    to_check: list[ToCheck] = [
        {
            "id": note["id"],
            "date": note["date"],
            "branch": note["branch"] or "",
            "remote": None,
            "commit": note["commit"],
            "work": note["work"],
            "stage": 0,
        }
        for note in notes
        if (thread := note.get("thread")) and thread["newest"] == note["id"] and note["on_trunk"] is False
    ]
    seen = news(repo.project, repo.checkout, to_check, client.seconds_for_git())
    return _without_merged_steps(client, parts, notes, seen)


def _without_merged_steps(
    client: SessionClient, parts: "list[Part]", notes: "Sequence[Placed]", seen: "list[Seen]"
) -> "list[Part]":
    """A merged thread's last step stays with its holder."""
    merged = {each["note"] for each in seen}
    finished = {
        note["id"]
        for note in notes
        if (thread := note.get("thread")) and thread["newest"] in merged and thread["holder"] != client.sign_in.member
    }
    return [without_steps(part) if part.get("note") in finished else part for part in parts]


def brief_after_merges(
    sign_in: SignIn,
    project: str,
    checkout: Checkout | None,
    ask: "Callable[[list[Seen]], Brief]",
    seconds: "Callable[[], float]" = lambda: _SECONDS_WITHOUT_A_HOOK,
) -> "tuple[Brief, list[Seen]]":
    """The brief, and the verdicts that it does not know of, because the second call failed.

    `ask` calls the server with these as `seen`. It is called again only if git, given `seconds()`, finds news.
    """
    waiting = Unreported(sign_in, project)
    brief = ask(waiting.seen)
    sent, found = waiting.seen, news(project, checkout, brief["to_check"], seconds())
    new = [each for each in found if each not in sent]
    waiting.keep(found, is_sent=not new)
    if not new:
        return brief, []
    try:
        brief = ask([*sent, *new][-limits.THREADS_TO_CHECK :])
    except CullyError:
        return brief, new
    waiting.keep(news(project, checkout, brief["to_check"], 0), is_sent=True)
    return brief, []


def news(project: str, checkout: Checkout | None, to_check: "Sequence[ToCheck]", seconds: float) -> "list[Seen]":
    """What the trunks show that the server does not know."""
    if checkout is None or not any(note["work"] for note in to_check):
        return []
    from cully.local.git.merges import REVERTED, Merges
    from cully.local.git.pairs import Files
    from cully.local.git.trunks import Trunks

    found = Merges(Trunks(checkout, project), Files(checkout.root, time.monotonic() + seconds)).verdicts(to_check)
    known = {note["id"]: note["stage"] for note in to_check}
    return [
        {"note": note, "state": state, "trunk": trunk[: limits.BRANCH_CHARS], "reverts": reverts}
        for note, (state, trunk, reverts) in found.items()
        if merge_stage(state == REVERTED, reverts) > known[note]
    ]


class Unreported:
    """Verdicts that the server does not know of. It forgets a viewer's, so those go with each of their starts."""

    def __init__(self, sign_in: SignIn, project: str) -> None:
        self._path = sign_in.project_path("seen", project)
        self.seen: list[Seen] = []
        self.is_sent = True
        with contextlib.suppress(OSError, ValueError), open(self._path, "rb") as file:
            self.seen, self.is_sent = json.load(file)

    def keep(self, seen: "list[Seen]", *, is_sent: bool) -> None:
        with contextlib.suppress(OSError):
            if seen and (seen, is_sent) != (self.seen, self.is_sent):
                write_private(self._path, json.dumps([seen, is_sent]), durable=False)
            elif self.seen and not seen:
                os.unlink(self._path)
        self.seen, self.is_sent = seen, is_sent
