"""Answers "what should I know?" with a few previews."""

import asyncio
from dataclasses import replace
from functools import partial

from cully.shared import limits
from cully.shared.parts import render
from cully_server.activity import session_store
from cully_server.activity.deliveries import Deliveries
from cully_server.base.errors import InvalidInput
from cully_server.base.pool import Database
from cully_server.features.recall import budget
from cully_server.identity import projects
from cully_server.identity.access import Caller
from cully_server.identity.writing import writing
from cully_server.notes.filters import Filters
from cully_server.notes.header import counted
from cully_server.notes.narrowing import filters_of
from cully_server.search import completing, newer_first, recent, reranking
from cully_server.search.indexes import is_long
from cully_server.search.models import Context, ContextQuery, Found, Mode
from cully_server.search.query import read_query
from cully_server.search.reranker import Reranker
from cully_server.search.scope import Scope
from cully_server.search.search import Answer, Search
from cully_server.search.semantic import Semantic
from cully_server.search.totals import totals_of

_WEAK = "These are only weak matches: they may have nothing to do with the query."


class Recall:
    def __init__(self, database: Database, semantic: Semantic, reranker: Reranker | None) -> None:
        self._database = database
        self._semantic = semantic
        self._reranker = reranker

    async def context(
        self,
        caller: Caller,
        asked: ContextQuery,
        offset: int = 0,
        max_chars: int | None = None,
        most: int = limits.MAX_PREVIEWS,
        rerank: bool = True,
        *,
        typing: bool = False,
    ) -> Context:
        """`typing` says that the query's last word may be unfinished, even if it is a word already."""
        query = read_query("" if asked.mode == "recent" else asked.query)
        if not asked.project and not asked.all_projects:
            raise InvalidInput("`project` is required.", "Add `project`, or set `all_projects`.")
        if not query.text and asked.mode in ("text", "semantic"):
            raise InvalidInput(f"`query` is required in {asked.mode} mode.", "Add `query`, or use mode recent.")
        answer = Answer(asked.mode if query.text else "recent")
        wanted, name = offset + min(asked.limit, most), None if asked.all_projects else asked.project
        in_hand = list(asked.files)
        async with self._database.connection() as connection:
            project = await projects.find(connection, caller, name) if name else None
            if name and project is None:
                answer.notices.append(await projects.not_found_notice(connection, caller, name))
            among = projects.with_global(project) if name else await projects.with_notes(connection, caller)
            filters = await filters_of(connection, caller, asked, project.id if project else None)
            scope = Scope(caller, among, filters, everywhere=name is None)
            if answer.mode == "recent":
                answer.found = [Found(note) for note in await recent.newest(connection, scope, wanted)]
                answer.more = max(0, await recent.count(connection, scope) - len(answer.found))
            else:
                scope = replace(scope, totals=await totals_of(connection, scope))
                if asked.mode != "semantic":
                    query = await completing.completed(connection, scope, query, typing=typing)
                if asked.session_ref and project:
                    in_hand += await session_store.files_in_hand(connection, caller, asked.session_ref, project.name)
        if answer.mode != "recent":
            search = Search(self._database, self._semantic, scope, query, asked.session_ref, answer, in_hand)
            depth = max(wanted, limits.DEFAULT_PREVIEWS)  # rivals are arranged alike at any limit
            if self._reranker and rerank and asked.mode == "auto":
                await reranking.run(search, self._reranker, depth)
            else:
                await search.run(depth)
            await newer_first.arrange(search, wanted)
        found, name = answer.found[offset:], project.name if project else name
        if answer.weak:
            answer.notices.insert(0, _WEAK)
        elif (project or scope.everywhere) and not answer.found:
            answer.notices.insert(0, _nothing_found(name or "any project", answer.mode, scope.wanted))
        fit = partial(budget.within, max_chars, name, found, list(query.weights), answer.notices, _left_out(answer))
        parts, shown = await asyncio.to_thread(fit) if any(is_long(each.note) for each in found) else fit()
        text = render(parts)
        answer.more += len(found) - len(shown)
        notes = [each.note for each in shown]
        if asked.session_ref and notes:
            async with writing(self._database, caller) as write:
                await Deliveries(write.connection, write.caller, asked.session_ref).was_given("search", notes, parts)
        return Context(
            project=name,
            mode=answer.mode,
            notes=notes,
            more=answer.more,
            weak=answer.weak,
            notices=answer.notices,
            text=text,
            parts=parts,
        )


def _left_out(answer: Answer) -> list[str]:
    if not answer.more:
        return []
    more = counted(answer.more, "more note")
    if answer.mode == "recent":
        return [f"{more}: search with a query, or list them."]
    return [f"{more if answer.more_is_exact else f'At least {more}'} matched less well."]


def _nothing_found(project: str, mode: Mode, wanted: Filters) -> str:
    kind = " or ".join("handoffs" if name == "work" else f"{name} notes" for name in wanted.types) or "notes"
    kind += " with these filters" * bool(wanted.values.keys() - {"types"})
    return f"No active {kind} in {project}." if mode == "recent" else f"No {kind} in {project} match."
