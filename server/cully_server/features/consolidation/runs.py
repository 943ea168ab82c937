"""A run of consolidation, by a member's command or by the timer."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeVar

from anyio import to_thread

from cully.llm.errors import BadOutput, CapReached, Halted, TryLater
from cully.llm.model import Model
from cully.llm.options import ModelOptions
from cully.llm.provider import NotSent
from cully.local.config import checked_config
from cully.shared.errors import CullyError
from cully.shared.limits import PREVIEW_SUMMARY_CHARS
from cully.shared.text import shorten
from cully_server.base.background import keep_working
from cully_server.base.errors import Conflict
from cully_server.base.logs import log
from cully_server.base.pool import Database
from cully_server.base.settings import Settings
from cully_server.features.consolidation import results, store
from cully_server.features.consolidation.grouping import related_groups
from cully_server.features.consolidation.lease import leased
from cully_server.features.consolidation.ledger import DatabaseLedger
from cully_server.features.consolidation.models import (
    Consolidated,
    ConsolidateRequest,
    ConsolidationState,
    Failure,
    Group,
    SourceNote,
    Stop,
)
from cully_server.features.consolidation.question import ask_about
from cully_server.features.writing.writer import writing_notes
from cully_server.identity import projects
from cully_server.identity.access import Caller
from cully_server.identity.writing import NO_TOKEN, writing
from cully_server.notes.models import StoredNote

T = TypeVar("T")

# No member has this id, so the access rule shows it no private note.
_TIMER = Caller(0, "the timer", "viewer", "agent", NO_TOKEN)
_LOOK_SECONDS = 60
_NEVER = datetime.min.replace(tzinfo=UTC)
_TURN_ON = (
    "On the server's machine, choose a model with `cully config llm auto`, add `consolidate = true` to its "
    "config.toml (or set CULLY_LLM and CULLY_CONSOLIDATE), and restart the server."
)
_ON_THE_SERVER = "That is for the server, which must be restarted after a change of its variables."
_CHANGED = Failure(message="One of its notes changed during the run, so nothing was kept.", hint="Run it again.")


class Consolidation:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._ledger = DatabaseLedger(database)
        self._options = settings.model_options
        self._destination: str | None = None
        self._obstacle: Stop | None = None

    async def announcement(self) -> str:
        """For the server's start: which text goes where."""
        if not self._settings.consolidate:
            return ""
        await self._model()
        if self._obstacle:
            return f"Consolidation is halted. {self._obstacle.message} {self._obstacle.hint}"
        hours = self._settings.consolidate_hours
        timer = f", and every {hours:g} h from every project, restricted ones too" if hours else ""
        return (
            f"Consolidation is on. It sends the text of handoffs and other episodic notes to {self._destination}.\n"
            f"  Team notes: when a member runs `cully consolidate`{timer}.\n"
            "  Private notes and captured turns: only when their own author runs it."
        )

    async def state(self) -> ConsolidationState | None:
        if not self._settings.consolidate:
            return None
        await self._model()
        use, halt = await self._ledger.standing()
        return ConsolidationState(
            destination=self._destination,
            timer_hours=self._settings.consolidate_hours or None,
            calls_today=use.calls,
            daily_calls=self._options.daily_calls,
            dollars_today=round(use.dollars, 6),
            daily_dollars=self._options.daily_dollars,
            halt=self._obstacle or halt,
        )

    async def run(self, caller: Caller, asked: ConsolidateRequest) -> Consolidated:
        caller.must_write()
        caller.must_be_person("send notes to a model", "`cully consolidate`")
        model = await self._model()
        run = Consolidated(
            dry_run=asked.dry_run, destination=self._destination, groups=[], remaining=0, stopped=self._obstacle
        )
        if self._obstacle and not asked.dry_run:
            raise Conflict(self._obstacle.message, self._obstacle.hint)
        async with self._database.connection() as connection:
            project = await projects.find(connection, caller, asked.project) if asked.project else None
            if asked.project and project is None:
                run.notices.append(await projects.not_found_notice(connection, caller, asked.project))
                return run
        wanted = store.Wanted(project.id if project else None, asked.visibility, tuple(asked.skip))
        if asked.dry_run:
            groups = await self._groups(caller, wanted)
            run.groups = [_described(group) for group in groups[: asked.limit]]
            run.remaining = len(groups) - len(run.groups)
            return run
        async with leased(self._database) as may_run:
            if not may_run:
                raise Conflict(
                    "A consolidation is running already: a member's, or the timer's.", "Try again when it has ended."
                )
            await self._work(run, model, caller, wanted, asked.limit)
        return run

    async def keep_consolidating(self) -> None:
        if not (self._settings.consolidate and self._settings.consolidate_hours):
            return
        every = timedelta(hours=self._settings.consolidate_hours)

        async def consolidate_team_notes() -> bool:
            async with leased(self._database, every=every) as may_run:
                if may_run:
                    model = await self._model()
                    run = Consolidated(dry_run=False, destination=None, groups=[], remaining=0, stopped=self._obstacle)
                    if not run.stopped:
                        await self._work(run, model, _TIMER, store.Wanted(visibility="team", timed=True), None)
                    states = [group.state for group in run.groups]
                    counts = {"done": states.count("done"), "failed": states.count("failed")}
                    log.info("consolidated", **counts, stopped=run.stopped and run.stopped.reason)
            return False

        await keep_working(consolidate_team_notes, asyncio.Event(), min(_LOOK_SECONDS, every.total_seconds()))

    async def _model(self) -> Model:
        """Anew for each run, so that changed settings and a mended key file count without a restart."""
        model = Model(ModelOptions(), self._ledger)
        try:
            self._options = await _on_a_thread(self._current_options)
            if self._options.provider == "off":
                raise Halted("The server has no model.", _TURN_ON)
            model = Model(self._options, self._ledger, self._current_options)
            self._destination, self._obstacle = await _on_a_thread(lambda: model.destination), None
        except Halted as halt:
            self._destination, self._obstacle = None, _stop(halt)
        return model

    def _current_options(self) -> ModelOptions:
        """Turning consolidation on takes a start, which announces it. Turning it off does not."""
        try:
            current = self._settings.consolidate and self._settings.anew()
            checked_config()
        except CullyError as error:
            # Members read this, and the cause names the server's files.
            raise Halted("The server's settings are faulty.", "`cully status` on its machine names the fix.") from error
        if not (current and current.consolidate):
            raise Halted("Consolidation is off on this server.", _TURN_ON)
        return current.model_options

    async def _groups(self, caller: Caller, wanted: store.Wanted) -> list[list[StoredNote]]:
        """The newest first, but those that failed come last, so that they hold up no other."""
        async with self._database.connection() as connection:
            scopes = await store.scopes(connection, caller, wanted)
            failed_at = await store.failed_at(connection)
        groups = []
        for scope in scopes:
            async with self._database.connection() as connection:
                notes = await store.waiting(connection, caller, wanted, *scope)
            groups += await _on_a_thread(partial(related_groups, notes))
        groups.sort(key=lambda group: (group[-1].date, group[-1].seq), reverse=True)
        return sorted(groups, key=lambda group: max(failed_at.get(note.seq, _NEVER) for note in group))

    async def _work(
        self, run: Consolidated, model: Model, caller: Caller, wanted: store.Wanted, limit: int | None
    ) -> None:
        groups = await self._groups(caller, wanted)
        try:
            for group in groups[:limit]:
                run.groups.append(await self._consolidate(model, caller, group))
        except (Halted, CapReached, TryLater) as error:
            run.stopped = _stop(error)
        run.remaining = len(groups) - len(run.groups)

    async def _consolidate(self, model: Model, caller: Caller, group: list[StoredNote]) -> Group:
        described = _described(group)
        async with self._database.connection() as connection:
            # Earlier groups took their time, and a note may have become private meanwhile.
            if not await results.is_unchanged(connection, caller, group):
                return described.model_copy(update={"state": "failed", "problem": _CHANGED})
        try:
            answer = await _on_a_thread(partial(ask_about, model, group))
        except BadOutput as error:
            async with writing(self._database, caller) as write:
                await store.mark(write.connection, group, "failed")
            problem = Failure(message=error.message, hint=error.hint)
            return described.model_copy(update={"state": "failed", "problem": problem})
        except TryLater as error:
            # This group may be what the model chokes on, and would then end every run before the others' turn.
            if not isinstance(error, NotSent):
                async with writing(self._database, caller) as write:
                    await store.mark(write.connection, group, "put off")
            raise
        async with writing_notes(self._database, _author(caller, group).as_agent("consolidation")) as writer:
            saved = await results.save(writer, group, answer)
        if saved is None:
            return described.model_copy(update={"state": "failed", "problem": _CHANGED})
        described.state = "done"
        described.notes = [note for note, outcome in saved if outcome == "created"]
        described.known = [note.id for note, outcome in saved if outcome != "created"]
        return described


async def _on_a_thread(work: Callable[[], T]) -> T:
    """A server that stops does not wait for the model."""
    return await to_thread.run_sync(work, abandon_on_cancel=True)


def _author(caller: Caller, group: list[StoredNote]) -> Caller:
    """Every note belongs to a member. The timer's go to whoever saved the latest of their sources."""
    latest = group[-1]
    return (
        Caller(latest.author_id, latest.imported_by or latest.author, "member", "agent", NO_TOKEN)
        if caller is _TIMER
        else caller
    )


def _described(group: list[StoredNote]) -> Group:
    sources = [SourceNote(id=note.id, summary=shorten(note.summary, PREVIEW_SUMMARY_CHARS)) for note in group]
    return Group(project=group[0].project, visibility=group[0].visibility, sources=sources, state="waiting")


def _stop(error: CullyError) -> Stop:
    if isinstance(error, Halted):
        hint = error.hint if error.hint == _TURN_ON else f"{error.hint} {_ON_THE_SERVER}"
        return Stop(reason="halted", message=error.message, hint=hint)
    reason = "cap_reached" if isinstance(error, CapReached) else "try_later"
    return Stop.model_validate({"reason": reason, "message": error.message, "hint": error.hint})
