"""BM25 in PostgreSQL, over postings that are written in the note's own transaction."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cully.shared.note_fields import WORDED
from cully_server.base.plans import unseen
from cully_server.base.pool import Connection, Writable
from cully_server.base.rows import as_rows, given_rows
from cully_server.identity.access import visible
from cully_server.notes.models import StoredNote
from cully_server.search.postings import ENTRY_COLUMNS, MOST_COUNTED, Changes
from cully_server.search.query import Query, month_term, other_spellings
from cully_server.search.scope import Scope
from cully_server.search.terms import terms

K1 = 1.2
# Low, because a long handoff is long by saying more, not by saying the same at length.
B = 0.3
_WEIGHTS = sorted({field.weight for field in WORDED} - {0})
NOMINATING_POSTINGS = 8_000
# No term starts with a space. With one in front, imported history has lists of postings of its own.
OF_HISTORY = " "
# Of one term in imported history. A term that is more common than this tells little, however common it is.
_HISTORY_POSTINGS = 2_000


@dataclass(frozen=True)
class TextHits:
    seqs: list[int]
    idf: dict[str, float]
    """For each of the query's terms."""


def term_counts(note: StoredNote) -> Counter[str]:
    counts: Counter[str] = Counter()
    for weight in _WEIGHTS:
        # Together, since a field of stop words alone would otherwise have them indexed.
        texts = (text for field in WORDED if field.weight == weight for text in note.wording(field.name))
        counts.update(terms("\n".join(texts)) * weight)
    # Once each: a hundred paths under one folder must not make the note all about that folder.
    counts.update(set(terms("\n".join([*note.files, note.branch or "", note.commit or ""]))))
    counts.update({other for term in counts for other in other_spellings(term)} - counts.keys())
    counts[month_term(note.date)] = 1
    return Counter({OF_HISTORY + term: count for term, count in counts.items()}) if note.imported_from else counts


async def add(connection: Writable, counted: Sequence[tuple[StoredNote, Counter[str]]], changes: Changes) -> None:
    await connection.execute(
        f"""WITH by_note AS (
               INSERT INTO note_terms SELECT * FROM {given_rows("note_terms", "$1")}
               RETURNING project_id, private_to, length, imported::integer
           )
           INSERT INTO term_totals AS t (project_id, private_to, notes, length, imported, imported_length)
           SELECT project_id, private_to, count(*), sum(length), sum(imported), sum(imported * length)
           FROM by_note GROUP BY project_id, private_to
           ON CONFLICT (project_id, private_to) DO UPDATE SET notes = t.notes + excluded.notes,
               length = t.length + excluded.length, imported = t.imported + excluded.imported,
               imported_length = t.imported_length + excluded.imported_length""",
        as_rows(_terms_row(note, counts) for note, counts in counted),
    )
    for note, counts in counted:
        await changes.add(note.seq, counts)


def _terms_row(note: StoredNote, counts: Counter[str]) -> dict[str, object]:
    return {
        "note_seq": note.seq,
        "project_id": note.project_id,
        "private_to": note.private_to,
        "length": counts.total(),
        "terms": list(counts),
        "counts": [min(count, MOST_COUNTED) for count in counts.values()],
        "imported": note.imported_from is not None,
    }


async def remove(connection: Writable, note_seq: int, changes: Changes) -> None:
    gone = await connection.fetchrow(
        """WITH gone AS (DELETE FROM note_terms WHERE note_seq = $1 RETURNING *), counted AS (
               UPDATE term_totals t SET notes = t.notes - 1, length = t.length - gone.length,
                   imported = t.imported - gone.imported::integer,
                   imported_length = t.imported_length - gone.imported::integer * gone.length FROM gone
               WHERE t.project_id = gone.project_id AND t.private_to IS NOT DISTINCT FROM gone.private_to
           )
           SELECT note_seq, project_id, private_to, terms FROM gone""",
        note_seq,
    )
    if gone:
        await changes.remove(*gone)


def bm25(count: str, length: str, mean_length: str) -> str:
    """SQL for one term's score in one note, before the term's weight."""
    saturation = f"{K1 * (1 - B)}::float8 + {K1 * B}::float8 * {length} / {mean_length}"
    return f"({count} * {K1 + 1}::float8 / ({count} + {saturation}))"


async def search(connection: Connection, scope: Scope, query: Query, limit: int) -> TextHits:
    """Any term may match. In a large project the rarest terms nominate, and the common ones only score later."""
    term = f"'{OF_HISTORY}' || w.term" if scope.imported else "w.term"
    projects = "$2" if scope.everywhere or scope.is_filtered else unseen("$2", "integer[]")
    blocks = f"postings p WHERE p.project_id = ANY({projects}) AND p.term = {term} AND {visible('p')}"
    found_in, entries = "coalesce(sum(cardinality(entries)), 0)", f"SELECT unnest(entries) AS entry FROM {blocks}"
    if scope.imported and not scope.is_filtered:
        found_in = f"least({found_in}, {_HISTORY_POSTINGS})"
        entries += f" ORDER BY project_id DESC, first_seq DESC LIMIT {_HISTORY_POSTINGS}"
    (row,) = await connection.fetch(
        f"""WITH counted AS MATERIALIZED (
                SELECT term, weight, (SELECT {found_in}::float8 FROM {blocks}) AS found_in
                FROM unnest({unseen("$4", "text[]")}, {unseen("$5", "float8[]")}) w (term, weight)
            ), weighed AS MATERIALIZED (
                SELECT term, weight, found_in, ln(1 + (greatest($6 - found_in, 0) + 0.5) / (found_in + 0.5)) AS idf,
                    sum(found_in) OVER (ORDER BY found_in / weight, term) - found_in AS read_before
                FROM counted
            )
            SELECT array_agg(term) AS terms, array_agg(idf) AS idf, ARRAY(
                SELECT note_seq FROM (
                    SELECT note_seq, bool_or(is_name) AS has_name,
                        sum(worth * {bm25("count", "length", "$7::float8")}) AS score
                    FROM (
                        SELECT term, weight * idf AS worth, term = ANY($10) AS is_name FROM weighed
                        WHERE found_in > 0 AND read_before < $8 OFFSET 0
                    ) w, LATERAL (SELECT {ENTRY_COLUMNS} FROM ({entries} OFFSET 0) e) p
                    WHERE {scope.filters("p")} GROUP BY note_seq
                ) scored ORDER BY has_name DESC, score DESC, note_seq DESC LIMIT (SELECT $9::integer)
            ) AS seqs FROM weighed""",
        *(*scope.arguments, list(query.weights), list(query.weights.values())),
        *(scope.totals.all_notes, scope.totals.mean_length),
        # A filter may leave only notes that the common terms alone would find.
        *(math.inf if scope.is_filtered else NOMINATING_POSTINGS, limit, query.identifiers),
    )
    return TextHits(row["seqs"], dict(zip(row["terms"] or (), row["idf"] or (), strict=True)))
