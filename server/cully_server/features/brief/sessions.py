"""What the hooks tell the server, and ask of it."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Any

from cully.shared.cached import STEP
from cully.shared.parts import render
from cully_server.activity import closings, delivery_store, handed, overlaps, session_store
from cully_server.activity.deliveries import Deliveries, News
from cully_server.activity.file_models import NotedFiles
from cully_server.activity.models import (
    Brief,
    BriefQuery,
    HandoverQuery,
    HandoverReply,
    HookCall,
    PromptQuery,
    PromptReply,
    SessionReport,
    Unsaved,
    Why,
)
from cully_server.activity.overlap_models import OthersWork
from cully_server.base.background import keep_working
from cully_server.base.pool import Connection, Database, Writable
from cully_server.features.at_file import listing
from cully_server.features.brief.composing import compose
from cully_server.features.brief.interrupted import left_and_covered, successor
from cully_server.features.push import rules
from cully_server.features.push.selection import Push
from cully_server.features.threads.board import remember_merges
from cully_server.identity import team_settings
from cully_server.identity.access import Caller
from cully_server.identity.agents import agent_label
from cully_server.identity.project_lookup import ProjectLookup
from cully_server.identity.writing import server_writing, writing
from cully_server.notes import thread_store
from cully_server.notes.cleaning import clean
from cully_server.notes.models import Note
from cully_server.notes.parts import Part

_PRUNE_SECONDS = 3_600


class Sessions:
    def __init__(self, database: Database, push: Push) -> None:
        self._database, self._push = database, push

    async def report(self, caller: Caller, report: SessionReport) -> None:
        async with writing(self._database, caller) as write:
            await _keep(write.connection, write.caller, ProjectLookup(write.caller), report)

    async def brief(self, caller: Caller, asked: BriefQuery) -> Brief:
        ref = asked.session.session_ref if asked.session else None
        await remember_merges(self._database, caller, asked.project, asked.seen)
        async with writing(self._database, caller) as write:
            connection, caller = write.connection, write.caller
            lookup = ProjectLookup(caller)
            for report in (*asked.earlier, *filter(None, [asked.session])):
                await _keep(connection, caller, lookup, report)
            deliveries = Deliveries(connection, caller, ref, asked.call)
            await deliveries.catch_up(asked)
            made = await compose(connection, caller, asked, lookup)
            project, contents, work, (lasting, shown, mentioned) = made.project, made.contents, made.work, made.packed
            to_check = await thread_store.to_check(connection, caller, project.id) if project else []
            others = await _others_work(connection, caller, lookup, asked.project, asked.known_threads)
            closed = [each.thread.id for each in contents.closed if each.thread.newest in shown]
            await deliveries.was_briefed(shown, lasting, mentioned, closed)
        return Brief(
            project=made.name,
            notes=shown,
            is_empty=not (shown or contents.counts or contents.imported),
            parts=made.parts,
            text=render(made.parts),
            lasting_text=render(lasting),
            watch=made.watch,
            noted=await self._noted(caller, lookup, asked.project, asked),
            trigger_list=rules.listed(made.cards, asked.known_triggers),
            covered=work.covered,
            unfinished=work.sessions,
            unfinished_tokens=work.tokens,
            to_check=to_check,
            others=others,
            sign_in_by=caller.sign_in_by,
        )

    async def handover(self, caller: Caller, asked: HandoverQuery) -> HandoverReply:
        async with writing(self._database, caller) as write:
            connection, caller = write.connection, write.caller
            caller.must_be_person("share an interrupted session", "`cully handoff`")
            caller.must_write()
            lookup = ProjectLookup(caller)
            for report in asked.earlier:
                await _keep(connection, caller, lookup, report)
            project = await lookup.find(connection, asked.project)
            known_as = await lookup.within_reach(connection, asked.project)
            left, covered = await left_and_covered(connection, caller, known_as, None, asked.earlier)
            to = await successor(connection, caller, project.id if project else None, asked.to) if asked.to else None
        return HandoverReply(covered=covered, unfinished=left, to=to)

    async def prompt(self, caller: Caller, asked: PromptQuery) -> PromptReply:
        ref, name = asked.session.session_ref, asked.session.project
        await remember_merges(self._database, caller, name, asked.seen)
        async with writing(self._database, caller) as write:
            connection, caller = write.connection, write.caller
            lookup = ProjectLookup(caller)
            await _keep(connection, caller, lookup, asked.session)
            deliveries = Deliveries(connection, caller, ref, asked.call)
            await delivery_store.add_shown(connection, caller, ref, asked.shown)
            await deliveries.catch_up(asked)
            news = News([], [], []) if asked.subagent or asked.room is not None else await deliveries.news()
            # Both at once could pass the notices' budget, so this one waits for the next prompt.
            if asked.known_threads is not None and not news.parts:
                project = await lookup.find(connection, name)
                if project and (yours := await handed.untold(connection, caller, project.id, ref)):
                    news = News(handed.notice(yours), list(yours), [])
                    await deliveries.was_given("handed", yours, news.parts)
            others = await _others_work(connection, caller, lookup, name, asked.known_threads)
            holding = await delivery_store.still_active(connection, caller, asked.cached) if asked.cached else {}
        chosen = await self._push.choose(
            caller, name, asked, ref, subagent=asked.subagent, known_triggers=asked.known_triggers, lookup=lookup
        )
        pushed = []
        if chosen.text:
            async with writing(self._database, caller) as write:
                pushed = await Deliveries(write.connection, write.caller, ref, asked.call, asked.subagent).was_pushed(
                    chosen
                )
        return PromptReply(
            text=render(news.parts),
            parts=news.parts,
            named=news.named,
            pack=chosen.text,
            pack_parts=chosen.parts,
            watch=chosen.watch,
            noted=await self._noted(caller, lookup, name, asked),
            trigger_list=chosen.trigger_list,
            waiting_triggers=chosen.waiting_triggers,
            budget=chosen.budget,
            notes=[*news.successors, *pushed],
            others=others,
            withdrawn=[id for id in asked.cached if id not in holding],
        )

    async def _noted(self, caller: Caller, lookup: ProjectLookup, project: str, asked: HookCall) -> NotedFiles | None:
        if asked.noted is None:
            return None
        async with self._database.connection() as connection:
            return await listing.changes(connection, caller, await lookup.find(connection, project), asked.noted)

    async def outdated(
        self, caller: Caller, kept: Sequence[tuple[str, int | None]], with_steps: Sequence[str]
    ) -> list[str]:
        """Of the notes that a client keeps, each with its revision if it knows it, and of the steps that it keeps."""
        async with self._database.connection() as connection:
            holding = await delivery_store.still_active(connection, caller, [id for id, _ in kept])
            past = await thread_store.past_steps(connection, caller, with_steps) if with_steps else []
        gone = (id for id, revision in kept if id not in holding or revision not in (None, holding[id]))
        return [*dict.fromkeys(gone), *(id + STEP for id in past if id in holding)]

    async def gave(self, caller: Caller, ref: str | None, why: Why, notes: Sequence[Note], text: str) -> None:
        if ref and notes:
            async with writing(self._database, caller) as write:
                whole = Part(kind="own", lines=[text])  # its notes share the cost equally
                await Deliveries(write.connection, write.caller, ref).was_given(why, notes, [whole])

    async def news(self, caller: Caller, ref: str | None, project: str | None, known: Collection[str | None]) -> str:
        """For the end of a tool's reply. A client with no hooks has no session, and hears only of closed threads."""
        if ref is None:
            return await self._closed_in(caller, project) if project else ""
        async with self._database.connection() as connection:
            if not await delivery_store.may_have_news(connection, caller, ref):
                return ""
        async with writing(self._database, caller) as write:
            return render((await Deliveries(write.connection, write.caller, ref).news(known)).parts)

    async def _closed_in(self, caller: Caller, project: str) -> str:
        async with self._database.connection() as connection:
            project_id = await closings.waiting_in(connection, caller, project)
        if project_id is None:
            return ""
        async with writing(self._database, caller) as write:
            return render(await closings.take(write.connection, write.caller, None, project_id=project_id))

    async def keep_pruning(self, days: int) -> None:
        async def prune_activity() -> bool:
            async with server_writing(self._database, atomic=False) as connection:
                return await session_store.prune(
                    connection, (await team_settings.read(connection)).activity_days or days
                )

        await keep_working(prune_activity, asyncio.Event(), _PRUNE_SECONDS)


async def _keep(connection: Writable, caller: Caller, lookup: ProjectLookup, report: SessionReport) -> None:
    values = clean(report).values | {"project": await lookup.among_sessions(connection, report.project)}
    unsaved = _cleaned(report.unsaved) if report.unsaved else None
    await session_store.report(connection, caller, agent_label(report.agent) or caller.agent, values, unsaved)
    await overlaps.were_said(connection, caller, report.session_ref, report.overlaps)
    if report.evidence:
        checks = clean(report.evidence).values["checks"]
        await session_store.keep_evidence(
            connection, caller, report.session_ref, report.evidence.summary_digest, checks
        )


async def _others_work(
    connection: Connection, caller: Caller, lookup: ProjectLookup, name: str, known: str | None
) -> OthersWork | None:
    if known is None:
        return None
    project, known_as = await lookup.find(connection, name), await lookup.within_reach(connection, name)
    return await overlaps.others_work(connection, caller, project.id if project else None, known_as, known)


def _cleaned(unsaved: Unsaved) -> dict[str, Any]:
    return unsaved.model_copy(update=clean(unsaved).values).model_dump()
