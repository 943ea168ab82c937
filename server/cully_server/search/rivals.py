"""Finds the active decisions that are on the subject of a given one, and so may disagree with it.

An embedding says that two decisions share a subject, never that they conflict. The reader judges that.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cully_server.base.pool import Connection, Database
from cully_server.identity.access import Caller, visible
from cully_server.notes import store
from cully_server.notes.filters import Filters
from cully_server.notes.models import Note, StoredNote
from cully_server.search import text_index, vectors
from cully_server.search.claims import differ, subject
from cully_server.search.query import read_query
from cully_server.search.scope import Scope
from cully_server.search.semantic import Semantic, SemanticUnavailable
from cully_server.search.totals import totals_of

# Chosen on half of `benchmarks/rivals_set.txt`.
_CLOSE_COSINE = 0.5
_CLOSE_SHARE, _CLOSE_SHARE_ALONE = 0.6, 0.5
# To an English model, all texts in another script are alike.
_LEAST_SHARE_IN_ANOTHER_SCRIPT = 0.25
# Among hundreds of decisions each has close neighbours, so a rival must also stand out from the fourth closest. A
# wrong rival costs its writer a line to read, but a reader the place of a better note.
_CROWD = 4
LEAD_FOR_A_WRITER, LEAD_FOR_A_READER = 0.1, 0.25
_COMPARED_CHARS = 500
_NOMINATED = 6
_MOST_RIVALS = 2
_MEANING_SECONDS = 1.5
_DECISIONS = Filters(types=("decision",), statuses=("active",))


def standing_out(summary: str, others: Sequence[tuple[str, float | None]], lead: float) -> list[int]:
    """The places of the summary's rivals among other summaries and their cosines, the closest first."""
    compared = [(*_compare(summary, *other), place) for place, other in enumerate(others)]
    compared.sort(key=lambda each: -each[0])
    least = compared[_CROWD - 1][0] + lead if len(compared) >= _CROWD else 0
    return [place for likeness, is_close, place in compared if is_close and likeness >= least]


def are_close(one: str, other: str, cosine: float | None = None) -> bool:
    """Whether two summaries are on one subject. Without a cosine, the words alone decide."""
    return _compare(one, other, cosine)[1]


def _compare(one: str, other: str, cosine: float | None) -> tuple[float, bool]:
    ours, theirs = subject(one[:_COMPARED_CHARS]), subject(other[:_COMPARED_CHARS])
    share = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
    by_words = share if len(ours & theirs) > 1 or ours == theirs else 0.0
    if cosine is None or (share < _LEAST_SHARE_IN_ANOTHER_SCRIPT and _is_in_another_script(one)):
        return share, by_words >= _CLOSE_SHARE_ALONE
    return max(cosine, by_words), cosine >= _CLOSE_COSINE or by_words >= _CLOSE_SHARE


def is_decision_in_force(note: Note) -> bool:
    return note.type == "decision" and note.status == "active" and not note.expired


@dataclass(frozen=True)
class Rivals:
    """Call it with no connection in hand: it may wait for the embedder."""

    database: Database
    semantic: Semantic

    async def of(self, caller: Caller, note: Note) -> list[StoredNote]:
        """For the decision's writer, who also wants to hear of one that says the same. The closest first."""
        return (await self._close(caller, note, LEAD_FOR_A_WRITER, by_meaning=True))[:_MOST_RIVALS]

    async def disagreeing(self, caller: Caller, note: Note, *, by_meaning: bool = True) -> list[StoredNote]:
        """For its reader. The closest first."""
        close = await self._close(caller, note, LEAD_FOR_A_READER, by_meaning=by_meaning)
        return [other for other in close if differ(_stated(note), _stated(other))][:_MOST_RIVALS]

    async def newer_than(self, caller: Caller, note: StoredNote) -> StoredNote | None:
        return next((each for each in await self.disagreeing(caller, note) if is_newer(each, note)), None)

    async def _close(self, caller: Caller, note: Note, lead: float, *, by_meaning: bool) -> list[StoredNote]:
        if not isinstance(note, StoredNote) or not is_decision_in_force(note):
            return []
        scope = Scope(caller, (note.project_id,), _DECISIONS)
        async with self.database.connection() as connection:
            seqs = await _latest(connection, scope, note)  # these may have no vectors yet
            has_more = len(seqs) == _NOMINATED
            if has_more or lead == LEAD_FOR_A_WRITER:
                scope = replace(scope, totals=await totals_of(connection, scope))
            if lead == LEAD_FOR_A_WRITER:
                # Only a writer hears of an imported decision: they can supersede it, and a reader would lose a place.
                for shelf in filter(None, [scope if has_more else None, scope.of_history]):
                    seqs += await _by_words(connection, shelf, note)
            if not seqs:
                return []
        cosines: dict[int, float] = {}
        if by_meaning and self.semantic.state.state == "ready":
            with suppress(SemanticUnavailable, TimeoutError):
                async with asyncio.timeout(_MEANING_SECONDS):
                    await self._measure(scope, note, seqs, cosines, nominate=has_more)
        async with self.database.connection() as connection:
            # A search is frequent and a save is not, so a reader asks the text index only for want of vectors.
            if has_more and lead != LEAD_FOR_A_WRITER and not cosines:
                seqs += await _by_words(connection, scope, note)
            others = await store.by_seqs(connection, caller, list({*seqs, *cosines}))
        others = sorted((each for each in others if _may_be_rivals(note, each)), key=lambda each: -each.seq)
        compared = [(other.summary, cosines.get(other.seq)) for other in others]
        return [others[place] for place in standing_out(note.summary, compared, lead)]

    async def _measure(
        self, scope: Scope, note: StoredNote, seqs: list[int], cosines: dict[int, float], *, nominate: bool
    ) -> None:
        """Fills `cosines` as it goes, so that a deadline keeps what is known by then."""
        vector = {seq: each async for seq, each in self._summary_vectors(scope.caller, [note.seq])}.get(note.seq)
        if vector is None:
            return
        if nominate:
            async with self.database.connection() as connection:
                nearest = await vectors.nearest(connection, scope, self.semantic.model, vector, _NOMINATED + 1)
            seqs = [*seqs, *(seq for seq, _ in nearest)]
        async for seq, other in self._summary_vectors(scope.caller, [seq for seq in seqs if seq != note.seq]):
            cosines[seq] = self.semantic.rescaled(float(np.dot(vector, other)))

    async def _summary_vectors(self, caller: Caller, seqs: list[int]) -> AsyncIterator[tuple[int, Sequence[float]]]:
        """The stored ones first. A summary that still waits for the indexer is embedded now."""
        async with self.database.connection() as connection:
            rows = await connection.fetch(
                f"""SELECT n.seq, n.summary, v.embedding::real[] AS vector
                    FROM notes n LEFT JOIN note_vectors v ON v.note_seq = n.seq AND v.part = 0 AND v.model = $3
                    WHERE n.seq = ANY($2) AND {visible("n")} ORDER BY v.note_seq IS NULL, n.seq DESC""",
                *(caller.sight, seqs, self.semantic.model),
            )
        for row in rows:
            yield row["seq"], row["vector"] or await self.semantic.document(row["summary"])


async def _latest(connection: Connection, scope: Scope, note: StoredNote) -> list[int]:
    rows = await connection.fetch(
        f"""SELECT seq FROM notes n
            WHERE n.project_id = $2 AND {_DECISIONS.conditions("$3")} AND n.seq <> $4 AND {visible("n")}
                AND n.imported_from IS NULL
            ORDER BY n.date DESC, n.seq DESC LIMIT {_NOMINATED}""",
        *(scope.caller.sight, note.project_id, _DECISIONS.values, note.seq),
    )
    return [row["seq"] for row in rows]


async def _by_words(connection: Connection, scope: Scope, note: StoredNote) -> list[int]:
    return (await text_index.search(connection, scope, read_query(_stated(note)), _NOMINATED + 1)).seqs


def is_newer(rival: StoredNote, note: StoredNote) -> bool:
    return rival.is_valid and (rival.date, rival.seq) > (note.date, note.seq)


def _may_be_rivals(note: StoredNote, other: StoredNote) -> bool:
    """Not where one has a successor, they never hold at the same time, or one meeting made both."""
    if other.seq == note.seq or not is_decision_in_force(other) or note.superseded_by or other.superseded_by:
        return False
    if note.conversation and note.conversation == other.conversation:
        return False
    pairs = ((note, other), (other, note))
    return not any(one.valid_until and two.valid_from and one.valid_until <= two.valid_from for one, two in pairs)


def _stated(note: Note) -> str:
    return note.summary[:_COMPARED_CHARS]


def _is_in_another_script(text: str) -> bool:
    letters = [letter for letter in text[:_COMPARED_CHARS] if letter.isalpha()]
    return 2 * sum(map(str.isascii, letters)) < len(letters)
