"""One hook's dealings with the server, for one session and within one time limit."""

import contextlib
import os
import time
from functools import cache

from cully.local import hook_log, this_process, time_limits
from cully.local.credentials import SignIn
from cully.local.journal import Journal, compactions, edited_in, last
from cully.remote import transport
from cully.remote.backoff import Backoff
from cully.remote.enablement import Enablement
from cully.remote.queue import Queue
from cully.remote.token_rules import TokenRules, has_own_agent_token
from cully.session import reports
from cully.session.repos import Repo, member_key, note_where_off, worked_in
from cully.session.said_overlaps import uncounted, were_counted
from cully.session.unsaved_work import has_ended, owned, record_location, unsaved_work
from cully.shared.errors import RUN_STATUS, CullyError, TokenRefused, Unreachable
from cully.shared.parts import render, with_room_for_labels
from cully.shared.wire import routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    from cully.local.git.location import Placed
    from cully.shared.wire.activity import Brief, BriefQuery, PromptQuery, PromptReply, SessionReport, Unsaved
    from cully.shared.wire.call import Call, Reply
    from cully.shared.wire.parts import Part

    Asked = TypeVar("Asked", BriefQuery, PromptQuery)
    Result = TypeVar("Result")
    Told = TypeVar("Told", Brief, PromptReply)

_ALL_THAT_IS_LEFT = float("inf")
_MOST_MISSED = 20


class SessionClient:
    def __init__(self, agent: str, ref: str, journal: Journal, folder: str, sign_in: SignIn) -> None:
        self.agent, self.ref, self.journal, self.folder, self.sign_in = agent, ref, journal, folder, sign_in
        self.queue, self.backoff = Queue(sign_in), Backoff(sign_in)
        self.is_probe = bool(os.environ.get("CULLY_PROBE"))
        self._ends = time.monotonic() + time_limits.NETWORK_SECONDS
        self._settled: list[int] = []
        self._ahead: Callable[[], object] | None = None

    def enablement(self) -> Enablement:
        return Enablement(self.sign_in)

    def arrive(self, repo: Repo | None) -> None:
        if not self.is_probe:
            with contextlib.suppress(OSError):
                note_where_off(self.journal, self.enablement(), self.folder, repo)
                record_location(self.journal, member_key(self.sign_in), self.agent, repo)

    def report(self, repo: Repo) -> "SessionReport":
        if this_process.is_hook:
            reports.wait_for_earlier(time_limits.EARLIER_REPORT_SECONDS)
        entries = repo.own_entries(owned(self.journal.entries()))
        report = repo.report(self.agent, self.ref, edited_in(entries, repo.root))
        if has_ended(entries):
            report["ended"] = True
        if said := uncounted(entries):
            report["overlaps"] = said
        return report | {"folder": repo.own_folder(self.folder), "unsaved": unsaved_work(entries, repo)}

    def report_of_work(self, repo: Repo) -> "SessionReport":
        """Of whichever of the repository's worktrees and branches has the session's work."""
        return self.report(worked_in(self.enablement(), repo, self.journal.entries()))

    def told(self, report: "SessionReport") -> None:
        """The server has heard this report."""
        if said := report.get("overlaps"):
            were_counted(self.journal, said)
        if report["unsaved"] and not self.has_told(report):
            with contextlib.suppress(OSError):
                self.journal.add("told", **_mark(report["unsaved"]))

    def report_now(self, report: "SessionReport", seconds: float = _ALL_THAT_IS_LEFT) -> None:
        try:
            self.call(routes.report_session(report), seconds)
        except CullyError:
            self.backoff.failed()  # the next prompt or start sends it, and records a fault if it cannot
        else:
            self.backoff.answered()
            self.told(report)

    def report_later(self, report: "SessionReport | None") -> None:
        """With no `report`, what else is due: the rules, and the notes that were shown at a file."""
        reports.send_later(self.agent, self.ref, member_key(self.sign_in), report)

    def has_told(self, report: "SessionReport") -> bool:
        work = report["unsaved"]
        return work is not None and _mark(work).items() <= last(self.journal.entries(), "told").items()

    def expect_call(self) -> None:
        transport.open_ahead(self.sign_in, self.seconds_left())

    def while_waiting(self, work: "Callable[[], Result]") -> "Callable[[], Result]":
        """Gives a function for the result of `work`, which is done during the next call, or else when that is asked."""
        self._ahead = once = cache(work)
        return once

    def call(self, route: "Call[Reply]", seconds: float = _ALL_THAT_IS_LEFT) -> "Reply":
        seconds = min(seconds, self._ends - time.monotonic())
        return transport.call(self.sign_in, route, agent=self.agent, seconds=seconds, meanwhile=self._work_ahead)

    def fetch(
        self,
        route: "Callable[[Asked], Call[Told]]",
        body: "Asked",
        seconds: float = _ALL_THAT_IS_LEFT,
        *,
        until_passed_on: bool = False,
    ) -> "Told":
        """A call whose text the server counts as delivered. It hears of each whose answer never arrived.

        With `until_passed_on` the call counts as missed until `passed_on()`, whatever ends the hook before that.
        """
        entries = self.journal.entries()
        number = int.from_bytes(os.urandom(4)) >> 1
        missed: list[int] = last(entries, "missed").get("calls", [])
        if until_passed_on:
            self._note_missed(add=number)
        try:
            reply = self.call(
                route(body | {"call": number, "missed": missed, "compactions": compactions(entries)}), seconds
            )
            if not isinstance(reply.get("parts"), list):
                raise Unreachable(f"{self.sign_in.url} does not answer as a Cully server of this version.", RUN_STATUS)
        except CullyError:
            self.backoff.failed()
            if not until_passed_on:
                self._note_missed(add=number)
            raise
        finally:
            self._renew_rules()
        self.backoff.answered()
        self._settled = [*missed, number] if until_passed_on else missed
        if not until_passed_on:
            self.passed_on()
        return reply

    def passed_on(self) -> None:
        if self._settled:
            self._note_missed()
        self._settled = []

    def deliver_queue(self, seconds: float = _ALL_THAT_IS_LEFT) -> None:
        """What does not go in time goes in the background."""
        if self.is_probe:
            return
        try:
            with contextlib.suppress(transport.TooSlow):
                self.queue.deliver(min(seconds, time_limits.QUEUE_SECONDS, self._ends - time.monotonic()))
            self.queue.deliver_in_background()
        except (Unreachable, TokenRefused):
            pass  # the brief and `cully status` show what is still queued
        except OSError as error:
            hook_log.fault(self.agent, "queue", error)

    def with_labels(self, parts: "list[Part]", notes: "Sequence[Placed]", repo: Repo) -> str:
        shown = with_room_for_labels(parts)
        # A brief that an earlier version cached has no threads.
        if not (notes := [note for note in notes if note["id"] in shown and note.get("thread")]):
            return render(parts)
        from cully.local.git.location import labels, locate

        return render(parts, labels(locate(notes, repo.checkout, repo.project, self.seconds_for_git())))

    def seconds_left(self) -> float:
        return self._ends - time.monotonic()

    def seconds_for_git(self) -> float:
        return min(time_limits.GIT_SECONDS, self.seconds_left() + time_limits.GIT_OVERTIME_SECONDS)

    def _work_ahead(self) -> None:
        if self._ahead:
            with contextlib.suppress(Exception):  # it is tried again when its result is asked for, and raises there
                self._ahead()

    def _renew_rules(self) -> None:
        if this_process.is_hook and has_own_agent_token(self.sign_in):
            rules = TokenRules(self.sign_in)
            if rules.are_due() and not rules.have_changed():
                self.report_later(None)

    def _note_missed(self, add: int | None = None) -> None:
        if not self.is_probe:
            with contextlib.suppress(OSError), self.journal:
                earlier = last(self.journal.entries(), "missed").get("calls", [])
                calls = [call for call in earlier if call not in self._settled]
                # The earliest matter most: after them the server had nothing left to tell.
                self.journal.add("missed", calls=calls if add is None else [*calls[: _MOST_MISSED - 1], add])


def _mark(work: "Unsaved") -> "dict[str, Any]":
    return {"worked_at": work["worked_at"], "ended": work["ended"]}
