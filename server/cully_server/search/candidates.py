"""Scores what either search found by both measures, so that no candidate is judged on half of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cully_server.base.plans import unseen
from cully_server.base.pool import Connection
from cully_server.identity.access import CALLER_ID, visible
from cully_server.search import files
from cully_server.search.query import Query
from cully_server.search.scope import Scope
from cully_server.search.text_index import OF_HISTORY, TextHits, bm25


@dataclass(frozen=True, slots=True)
class Candidate:
    seq: int
    active: bool
    date: datetime
    bm25: float
    coverage: float
    """The share of the query that it holds, with rare terms counting more."""
    identifiers: int
    cosine: float | None
    """Of its nearest part. None until it is indexed, or without semantic recall."""
    affinity: int
    """One for being from the caller's branch, and one for having a file in common with their session."""
    standing: float = 0.0
    """Its importance above the ordinary, less half of what its confidence lacks, less 1 for a captured turn."""
    files: float = 0.0
    """What it shares of the files in hand: 1 for a note whose one file is in hand, and is in no other note."""


_SEQS = unseen("$2", "bigint[]")
_SCORES = f"""
    WITH by_text AS MATERIALIZED (
        SELECT t.note_seq, sum(w.weight * {bm25("t.count", "t.length", "$7::float8")}) AS bm25,
            sum(w.share) AS coverage, count(*) FILTER (WHERE w.term = ANY($6)) AS identifiers
        FROM (SELECT note_seq, length, unnest(terms) AS term, unnest(counts) AS count FROM note_terms
              WHERE note_seq = ANY({_SEQS})) t
        JOIN (SELECT unnest(ARRAY[term, '{OF_HISTORY}' || term]) COLLATE "C" AS stored, *
              FROM unnest({unseen("$3", "text[]")}, $4::float8[], $5::float8[]) w (term, weight, share)) w
            ON w.stored = t.term
        GROUP BY t.note_seq
    ), session AS MATERIALIZED (
        SELECT branch, files FROM sessions WHERE member_id = {CALLER_ID} AND ref = $8 ORDER BY seen_at DESC LIMIT 1
    )
    SELECT n.seq, n.status IN ('active', 'resolved') AS active, n.date,
        coalesce(bm25, 0) AS bm25, coalesce(coverage, 0) AS coverage,
        coalesce(identifiers, 0) AS identifiers,
        {{cosine}} AS cosine,
        coalesce((n.branch = s.branch)::int, 0) + coalesce((n.files && s.files)::int, 0) AS affinity,
        coalesce(n.importance - 0.5, 0) + coalesce(n.confidence - 1, 0) / 2 - (n.type = 'turn')::int AS standing,
        CASE WHEN $9 THEN n.files END AS files, CASE WHEN $9 THEN n.paths END AS paths
    FROM notes n LEFT JOIN by_text ON by_text.note_seq = n.seq LEFT JOIN session s ON true
    WHERE n.seq = ANY({_SEQS}) AND {visible("n")}
"""
_WITH_COSINES = _SCORES.format(
    cosine="(SELECT -min(embedding <#> $11) FROM note_vectors v WHERE v.note_seq = n.seq AND model = $10)"
)
# A text search must answer even when the vector table is what holds semantic recall up.
_TEXT_ONLY = _SCORES.format(cosine="NULL::float8")


def term_shares(query: Query, text: TextHits) -> dict[str, float]:
    """What each term adds to a note's coverage."""
    # One is added so that in a tiny project, where every known term is common, a match still counts.
    shares = {term: query.weights[term] * (1 + idf) for term, idf in text.idf.items()}
    either = [term for term in query.completions if term in shares]
    shares |= dict.fromkeys(either, max((shares[term] for term in either), default=0.0))
    total = sum(share for term, share in shares.items() if term not in either[1:])
    return {term: share / total for term, share in shares.items()}


async def score(
    connection: Connection,
    scope: Scope,
    seqs: list[int],
    query: Query,
    text: TextHits,
    meaning: tuple[str, Sequence[float]] | None,
    session_ref: str | None,
    in_hand: files.Rarity = files.NO_FILES,
) -> list[Candidate]:
    """`meaning` is the model and the query's vector."""
    rows = await connection.fetch(
        _WITH_COSINES if meaning else _TEXT_ONLY,
        *(scope.caller.sight, seqs, list(text.idf)),
        *([query.weights[term] * idf for term, idf in text.idf.items()], list(term_shares(query, text).values())),
        *(query.identifiers, scope.totals.mean_length, session_ref, bool(in_hand.notes), *(meaning or ())),
    )
    shared = files.scores(in_hand, ((row["seq"], row["files"], row["paths"]) for row in rows))
    return [Candidate(*row[:-2], files=shared.get(row["seq"], 0.0)) for row in rows]  # type: ignore[misc]
