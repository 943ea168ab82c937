"""One run: transcripts to excerpts, excerpts to the model, and its findings to the server."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

from cully.cards.server_cards import ServerCards
from cully.learning import questions
from cully.learning.candidates import notes_for
from cully.learning.excerpts import Excerpt
from cully.learning.jobs import Jobs, open_jobs
from cully.learning.scanning import Scan, scan
from cully.learning.scope import Scope
from cully.llm.errors import BadOutput, CapReached, Halted, TryLater
from cully.llm.model import Model
from cully.local.credentials import SignIn
from cully.local.off_marks import was_off
from cully.remote.api import Api
from cully.remote.enablement import Enablement
from cully.session.transcripts import Record
from cully.shared.errors import CullyError, TokenRefused, Unreachable
from cully.shared.wire import routes
from cully.shared.wire.notes import NewNote

# More of them in a row speak of the model, not of the excerpts, and would use up the day's calls.
_MOST_BAD_ANSWERS = 3
_ENDS_THE_RUN = (Halted, CapReached, TryLater, Unreachable, TokenRefused)


@dataclass
class Outcome:
    mined: int = 0
    """Excerpts that the model has answered for."""
    dropped: int = 0
    """Findings without words, without their excerpts, or past the most for one call."""
    cards: dict[str, Record] = field(default_factory=dict)
    """By id, each with `new`."""
    problems: list[CullyError] = field(default_factory=list)
    stopped_by: CullyError | None = None


@contextmanager
def open_mine(sign_in: SignIn, *, style: bool = False, rehearsal: bool = False) -> Iterator["Mine"]:
    """Unless it is a rehearsal, the caller is the only worker."""
    with open_jobs(sign_in.member_path("learning.sqlite"), rehearsal=rehearsal) as jobs:
        yield Mine(jobs, sign_in, style=style)
        jobs.prune()


class Mine:
    def __init__(self, jobs: Jobs, sign_in: SignIn, *, style: bool) -> None:
        self.jobs, self._sign_in, self._style = jobs, sign_in, style

    def scan(self, *, from_start: bool = False) -> Scan:
        if from_start:
            self.jobs.forgive_failures()
        return scan(self.jobs, self._scope(), from_start=from_start)

    def batches(self, busy_sessions: Collection[str] = ()) -> list[list[Excerpt]]:
        """Each is one question."""
        scope = self._scope()
        # A session may have gone on with Cully off after these were found.
        self.jobs.bar([each for batch in self._waiting() for each in batch if was_off(each.session_ref, each.folder)])
        ready = (
            [
                excerpt
                for excerpt in batch
                if excerpt.session_ref not in busy_sessions and scope.still_allows(excerpt.project, excerpt.folder)
            ]
            for batch in self._waiting()
        )
        return [batch for batch in ready if batch]

    def work(
        self,
        model: Model,
        batches: list[list[Excerpt]],
        *,
        capped: bool = True,
        on_progress: Callable[[int], None] = lambda _done: None,
    ) -> Outcome:
        outcome, bad_answers = Outcome(), 0
        with Api(self._sign_in) as api:
            try:
                self._deliver(api, outcome)
                for done, batch in enumerate(batches, 1):
                    try:
                        self._ask(api, model, batch, outcome, capped=capped)
                        bad_answers = 0
                    except _ENDS_THE_RUN:
                        raise
                    except CullyError as error:
                        outcome.problems.append(error)
                        bad_answers += isinstance(error, BadOutput)
                    if bad_answers == _MOST_BAD_ANSWERS:
                        break
                    on_progress(done)
            except _ENDS_THE_RUN as error:
                outcome.stopped_by = error
        return outcome

    def _waiting(self) -> list[list[Excerpt]]:
        return self.jobs.style_batches(questions.STYLE_EXCERPTS) if self._style else self.jobs.batches()

    def _scope(self) -> Scope:
        return Scope(Enablement(self._sign_in))

    def _ask(self, api: Api, model: Model, batch: list[Excerpt], outcome: Outcome, *, capped: bool) -> None:
        # A run can be long, and `cully disable` holds from the moment that it is given.
        if not self._scope().still_allows(batch[0].project, batch[0].folder):
            return
        stored = ServerCards(api)
        known = stored.cards(batch[0].project) | stored.cards("global")
        cards = questions.nearest_cards(known.values(), [excerpt.text for excerpt in batch])
        try:
            answer = model.ask(
                questions.STYLE if self._style else questions.LESSONS,
                questions.question(batch, cards, style=self._style),
                questions.Findings,
                max_tokens=questions.ANSWER_TOKENS,
                capped=capped,
            )
        except (BadOutput, TryLater) as error:
            self.jobs.put_back(batch, failed=isinstance(error, BadOutput) and not self._style)
            raise
        findings = answer.value.findings
        drawn = (notes_for(finding, batch, cards, answer.model, style=self._style) for finding in findings)
        usable = list(filter(None, drawn))[: questions.MOST_FINDINGS]
        self.jobs.answered(batch, [note for notes in usable for note in notes], style=self._style)
        outcome.dropped += len(findings) - len(usable)
        outcome.mined += len(batch)
        self._deliver(api, outcome)

    def _deliver(self, api: Api, outcome: Outcome) -> None:
        """Sending one twice is harmless: the server counts a session's sighting once."""
        scope = self._scope()
        for number, folder, note in self.jobs.findings():
            if not scope.still_allows(note["project"], folder):
                continue
            try:
                saved = api.call(routes.save_note(cast("NewNote", note)))
            except _ENDS_THE_RUN:
                raise
            except CullyError as error:
                outcome.problems.append(error)
                continue
            self.jobs.delivered(number)
            new = saved["saved"] == "created" or outcome.cards.get(saved["id"], {}).get("new", False)
            shown = ("id", "project", "type", "status", "visibility", "summary", "sightings")
            outcome.cards[saved["id"]] = {name: saved.get(name) for name in shown} | {"new": new}
