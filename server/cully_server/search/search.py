"""One search: gathers candidates from both indexes, ranks them, and reads the best as they stand now."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from cully_server.base.pool import Connection, Database
from cully_server.notes import store
from cully_server.notes.header import counted
from cully_server.notes.models import StoredNote
from cully_server.search import candidates, files, jobs, own_first, ranking, text_index, vectors
from cully_server.search.candidates import Candidate
from cully_server.search.models import Found, Mode
from cully_server.search.query import Query
from cully_server.search.scope import Scope
from cully_server.search.semantic import Nearest, Semantic, SemanticUnavailable
from cully_server.search.variety import Pick, Variety

_BY_TEXT = 40
_BY_MEANING = 30
_BY_FILES = 20


@dataclass
class Answer:
    mode: Mode
    found: list[Found] = field(default_factory=list)
    more: int = 0
    more_is_exact: bool = True
    weak: bool = False
    notices: list[str] = field(default_factory=list)
    picks: list[Pick] = field(default_factory=list)
    """What was found by rank, with its scores, for a reranker."""
    read: dict[str, StoredNote] = field(default_factory=dict)
    """By id, all that was read on the way."""


@dataclass(frozen=True)
class _Nominated:
    """What one shelf gives without the query's vector."""

    text: text_index.TextHits = field(default_factory=lambda: text_index.TextHits([], {}))
    in_hand: files.Rarity = files.NO_FILES
    by_files: Sequence[int] = ()


@dataclass(frozen=True)
class Search:
    database: Database
    semantic: Semantic
    scope: Scope
    query: Query
    session_ref: str | None
    answer: Answer
    in_hand: Sequence[str] = ()
    """The files that the caller is working with."""

    async def run(self, limit: int) -> None:
        answer = self.answer
        searches = [self, replace(self, scope=scope)] if (scope := self.scope.of_history) else [self]
        shelves, nearest = await self._gather(searches)
        if nearest is None:
            answer.mode = "text"
        named = await self._named()
        (picks, scored), *of_history = await asyncio.gather(
            *(each._rank(shelf, nearest, named, limit) for each, shelf in zip(searches, shelves, strict=True))
        )
        for imported_picks, imported in of_history:
            picks, scored = own_first.join(picks, imported_picks)[:limit], scored + imported
        self._answer_with(named, picks, scored, limit)
        if nearest and (answer.mode == "semantic" or answer.weak or not answer.found):
            async with self.database.connection() as connection:
                waiting = await jobs.pending(connection, self.scope.caller, self.scope.project_ids)
            if waiting:
                answer.notices.append(f"Not yet searchable by meaning: {counted(waiting, 'note')}.")

    async def _gather(self, searches: list["Search"]) -> tuple[list[_Nominated], Nearest | None]:
        """Each shelf's hits by text and by files, which are read while the query is embedded."""

        async def without_meaning() -> list[_Nominated]:
            return [await each._nominate() for each in searches]

        if self.answer.mode == "text":
            return await without_meaning(), None
        if self.answer.mode == "semantic":
            nearest = await self._by_meaning()
            return (await without_meaning() if nearest is None else [_Nominated()] * len(searches)), nearest
        nearest, shelves = await asyncio.gather(self._by_meaning(), without_meaning())
        return shelves, nearest

    async def _nominate(self) -> _Nominated:
        # The usual plan is for a project and `global`, and is slow for hundreds.
        connect = self.database.planning_afresh if self.scope.everywhere else self.database.connection
        async with connect() as connection:
            text = await text_index.search(connection, self.scope, self.query, _BY_TEXT)
            in_hand = (await files.rarity(connection, self.scope, self.in_hand)).asked_about(self.query)
            return _Nominated(text, in_hand, await files.nominate(connection, self.scope, in_hand, _BY_FILES))

    async def _by_meaning(self) -> Nearest | None:
        try:
            return await self.semantic.search(self.query.text, self.scope, _BY_MEANING)
        except SemanticUnavailable as reason:
            self.answer.notices.append(f"Semantic recall is unavailable ({reason}), so this was a text search only.")
            return None

    async def _rank(
        self, shelf: _Nominated, nearest: Nearest | None, named: list[Found], limit: int
    ) -> tuple[list[Pick], list[Candidate]]:
        """`nearest` has the team's own notes, so imported history takes only the query's vector from it."""
        meaning, near = ((self.semantic.model, nearest.vector), nearest.seqs) if nearest else (None, [])
        async with self.database.connection() as connection:
            if meaning and self.scope.imported:
                near = [seq for seq, _ in await vectors.nearest(connection, self.scope, *meaning, _BY_MEANING)]
            seqs = [*shelf.text.seqs, *near, *shelf.by_files]
            scored = await candidates.score(
                connection, self.scope, seqs, self.query, shelf.text, meaning, self.session_ref, shelf.in_hand
            )
            scored = [self.semantic.on_the_default_scale(each) for each in scored]
            return await self._pick(connection, scored, named, limit), scored

    async def _pick(
        self, connection: Connection, scored: list[Candidate], named: list[Found], limit: int
    ) -> list[Pick]:
        seen, variety = {found.note.id for found in named}, Variety()
        by_meaning = self.answer.mode == "semantic"
        ranked, read = ranking.by_meaning(scored) if by_meaning else ranking.strong_first(scored, self.query), 0
        while len(variety) < limit and (batch := _next(ranked, limit - len(variety) + read // 2)):
            read += len(batch)
            notes = await store.with_newest(connection, self.scope.caller, list(batch))
            self.answer.read |= {note.id: note for note in notes.values()}
            for hit in (notes[seq] for seq in batch if seq in notes):
                found, candidate = await self._live(connection, hit), batch[hit.seq]
                if found and found.note.id not in seen:
                    seen.add(found.note.id)
                    variety.add(Pick(found, ranking.is_strong(candidate, self.query), candidate))
        return variety.best(limit)

    def _answer_with(self, named: list[Found], picks: list[Pick], scored: list[Candidate], limit: int) -> None:
        shown = self.answer.found = [*named, *(pick.found for pick in picks)][:limit]
        self.answer.picks = picks
        self.answer.weak = bool(picks) and not named and not any(pick.strong for pick in picks)
        matches = [each for each in scored if each.active and ranking.is_match(each)]
        shown_seqs = {found.note.seq for found in shown if isinstance(found.note, StoredNote)}
        self.answer.more = sum(each.seq not in shown_seqs for each in matches)
        self.answer.more_is_exact = len(matches) < _BY_MEANING

    async def _named(self) -> list[Found]:
        """The notes whose ids stand in the query, in whichever project and status."""
        named: dict[str, Found] = {}
        for note_id in self.query.note_ids:
            async with self.database.connection() as connection:
                note = await store.by_id(connection, self.scope.caller, note_id)
                if note and await self._fits(connection, note):
                    named[note.id] = Found(note)
                    if (later := await self._live(connection, note)) and later.replaced:
                        named[later.note.id] = Found(later.note)
        return list(named.values())

    async def _live(self, connection: Connection, hit: StoredNote) -> Found | None:
        """A superseded hit leads to its successor. Imported history whose successor is not here stands for itself."""
        live = await store.latest_successor(connection, self.scope.caller, hit) or hit
        is_last_word = live.imported_from and live.status == "superseded" and not live.superseded_by
        if not (live.status in ("active", "resolved") or is_last_word) or not live.is_valid:
            return None
        if live is not hit and not await self._fits(connection, live):
            return None
        return Found(live, None if live is hit else hit)

    async def _fits(self, connection: Connection, note: StoredNote) -> bool:
        """For a note that no index nominated."""
        wanted = self.scope.wanted
        return not wanted or await store.fits(connection, self.scope.caller, note, wanted)


def _next(ranked: Iterator[Candidate], count: int) -> dict[int, Candidate]:
    return {each.seq: each for each in islice(ranked, count)}
