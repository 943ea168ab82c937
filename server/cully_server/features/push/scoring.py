"""Scores every card against a prompt, and the other notes that are nearest to it."""

import asyncio
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cully_server.base.pool import Connection, Database
from cully_server.features.push import store
from cully_server.features.push.routine import Routine
from cully_server.features.push.threshold import CardBar, NoteBar
from cully_server.notes.card_store import CardInForce
from cully_server.notes.filters import Filters
from cully_server.search import candidates, files, text_index, vectors
from cully_server.search.candidates import Candidate
from cully_server.search.query import Query, read_query
from cully_server.search.scope import Scope
from cully_server.search.semantic import Nearest, Semantic, SemanticUnavailable
from cully_server.search.terms import term_spans
from cully_server.search.text_index import TextHits
from cully_server.search.totals import totals_of

_NO_HANDOFFS = Filters(types=store.TYPES, statuses=("active",))
_NOMINATED, _LEAST_NOMINATED, _OF_ANY_TYPE = 12, 6, 30
# Most notes are handoffs, so it takes this many of the nearest to hold the nominees of the other types.
_LOOKED_AT = 150
# As only code has them: SHA-256, HTTP/2 and e.g. are any project's words.
_NAME = re.compile(r"[A-Za-z]_+[A-Za-z0-9]|[a-z]{2}[A-Z][a-z]|[A-Za-z]{2}/\w+\.[a-z]")
_RARE_NOTES = 3
# History gets one place at most, so few of its notes are read closely, and none at most prompts.
_OF_HISTORY, _LEAST_FOR_HISTORY = 3, 0.4


@dataclass(frozen=True, slots=True)
class Scored:
    cards: list[Candidate] = field(default_factory=list)
    notes: list[Candidate] = field(default_factory=list)
    card_bar: CardBar | None = None
    """None when no card was scored."""
    note_bar: NoteBar | None = None
    blockers: set[int] = field(default_factory=set)
    vector: Sequence[float] = ()
    shares: dict[str, float] = field(default_factory=dict)
    """Each term's share of the prompt."""
    notices: list[str] = field(default_factory=list)
    history: "Scored | None" = None
    """Imported decisions, lessons and reverted attempts. They are judged apart, and so change no other verdict."""


class Scorer:
    def __init__(self, database: Database, semantic: Semantic, routine: Routine) -> None:
        self._database, self._semantic, self._routine = database, semantic, routine

    async def score(self, scope: Scope, asked: str, cards: list[CardInForce], in_hand: Sequence[str] = ()) -> Scored:
        query = read_query(asked)
        if not query.weights:
            return Scored()
        async with self._database.connection() as connection:
            scope = replace(scope, totals=await totals_of(connection, scope))
        if not (scope.totals.all_notes or scope.of_history):
            return Scored()
        try:
            nearest, (text, blockers, rarity, by_file) = await asyncio.gather(
                self._semantic.search(query.text, scope, _LOOKED_AT),
                self._without_meaning(scope, query, in_hand),
            )
            like_a_request, like_a_chore = await self._routine.cosines(nearest.vector)
        except SemanticUnavailable as reason:
            notice = f"Semantic recall is unavailable ({reason}), so only cards with `paths` can be sent."
            return Scored(notices=[notice])
        meaning, card_seqs = (self._semantic.model, nearest.vector), {card.seq for card in cards}
        async with self._database.connection() as connection:
            types = await self._nominees(connection, scope, nearest, [*text.seqs, *by_file, *blockers])
            history = await self._of_history(connection, scope, query, meaning, in_hand, like_a_chore)
            query = replace(query, identifiers=_rare_names(query, text, scope.totals.all_notes))
            found = await candidates.score(connection, scope, [*types, *card_seqs], query, text, meaning, None, rarity)
        found = [self._semantic.on_the_default_scale(each) for each in found if each.active]
        return Scored(
            cards=[each for each in found if each.seq in card_seqs],
            notes=[each for each in found if each.seq not in card_seqs],
            card_bar=CardBar(sum(not card.paths for card in cards), like_a_request) if cards else None,
            note_bar=NoteBar(scope.totals.all_notes, len(blockers), like_a_chore) if types else None,
            blockers={*blockers, *(seq for seq, note_type in types.items() if note_type == "blocker")},
            vector=nearest.vector,
            shares=candidates.term_shares(query, text),
            history=history,
        )

    async def _nominees(
        self, connection: Connection, scope: Scope, nearest: Nearest, others: list[int]
    ) -> dict[int, str]:
        """Each one's type: the nearest notes, the nearest that are no handoffs, and these others."""
        types = await store.pushable(connection, scope, [*nearest.seqs, *others])
        no_handoffs = [seq for seq in nearest.seqs if types.get(seq) in store.TYPES][:_NOMINATED]
        if len(no_handoffs) < _LEAST_NOMINATED and len(nearest.seqs) < scope.totals.all_notes:
            # A search with a filter reads all that it lets through, so it comes last.
            among = replace(scope, wanted=_NO_HANDOFFS)
            near = await vectors.nearest(connection, among, self._semantic.model, nearest.vector, _NOMINATED)
            if farther := [seq for seq, _ in near if seq not in types]:
                types |= await store.pushable(connection, scope, farther)
                no_handoffs += farther
        return {seq: types[seq] for seq in [*no_handoffs, *nearest.seqs[:_OF_ANY_TYPE], *others] if seq in types}

    async def _without_meaning(
        self, scope: Scope, query: Query, in_hand: Sequence[str]
    ) -> tuple[TextHits, list[int], files.Rarity, list[int]]:
        """What can be read while the prompt is embedded."""
        async with self._database.connection() as connection:
            text = await text_index.search(connection, scope, query, _OF_ANY_TYPE)
            blockers = await store.blockers(connection, scope)
            rarity = await files.rarity(connection, scope, in_hand)
            return text, blockers, rarity, await files.nominate(connection, scope, rarity, _NOMINATED)

    async def _of_history(
        self,
        connection: Connection,
        own: Scope,
        query: Query,
        meaning: tuple[str, Sequence[float]],
        in_hand: Sequence[str],
        like_a_chore: float,
    ) -> Scored | None:
        if not ((scope := own.of_history) and (seqs := await store.telling_history(connection, scope))):
            return None
        nearest = await vectors.nearest_of(connection, seqs, *meaning, _OF_HISTORY)
        if not (near := [seq for seq, cosine in nearest if self._semantic.rescaled(cosine) >= _LEAST_FOR_HISTORY]):
            return None
        text = await text_index.search(connection, scope, query, 0)
        query = replace(query, identifiers=_rare_names(query, text, scope.totals.all_notes))
        rarity = await files.rarity(connection, scope, in_hand)
        found = await candidates.score(connection, scope, near, query, text, meaning, None, rarity)
        return Scored(
            notes=list(map(self._semantic.on_the_default_scale, found)),
            note_bar=NoteBar(own.totals.all_notes + len(seqs), 0, like_a_chore),
            vector=meaning[1],
            shares=candidates.term_shares(query, text),
        )


def _rare_names(query: Query, text: TextHits, notes: int) -> list[str]:
    """The tests, functions and files that a prompt names, and that few notes do. An embedder makes little of them."""
    least_idf = math.log((notes + 1) / (_RARE_NOTES + 1))
    named = (whole for start, end, (whole, *_) in term_spans(query.text) if _NAME.search(query.text, start, end))
    return [name for name in named if text.idf.get(name, -math.inf) > least_idf]
