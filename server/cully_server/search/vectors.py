"""SQL for the vector table that Mem0 writes and searches."""

from collections.abc import Sequence
from dataclasses import replace

from cully_server.base.plans import unseen
from cully_server.base.pool import Connection, Writable
from cully_server.identity.access import visible
from cully_server.search import clusters
from cully_server.search.clusters import LARGE_NOTES, MANY_NOTES, SHARED, Clusters, sketch
from cully_server.search.scope import Scope, unless_lapsed

_LEAST_SHARE_SEEN = 0.125
# Up to so many notes, every cluster is read. A search of all projects is rare, and may take longer.
_ALL_READ, _ALL_SHARED_READ = 2_000, 40_000
# The limit is worked out before a row is read, so these settings need no statement of their own. They end with the
# transaction, and so hold behind a connection pooler too. The index sorts by itself, in `work_mem`.
_NOMINEES = """(SELECT $5::integer
    FROM set_config('ivfflat.probes', $6::integer::text, true) probes, set_config('work_mem', '32MB', true) memory)"""


async def put(connection: Writable, job_id: int, model: str, parts: Sequence[Sequence[float]]) -> None:
    """Replaces a note's vectors and ends its job. An edit or an erasure ends it sooner, which drops late ones."""
    await connection.execute(
        """WITH done AS (DELETE FROM index_jobs WHERE id = $1 RETURNING note_seq, project_id, private_to), surplus AS (
               DELETE FROM note_vectors WHERE note_seq = (SELECT note_seq FROM done) AND part >= $4::integer
           )
           INSERT INTO note_vectors (note_seq, project_id, private_to, part, model, embedding, imported)
           SELECT done.*, part, $2, ($3::real[])[part * $5::integer + 1 : (part + 1) * $5]::halfvec,
               (SELECT imported_from IS NOT NULL FROM notes WHERE seq = note_seq)
           FROM done, generate_series(0, $4 - 1) part
           ON CONFLICT (note_seq, part) DO UPDATE SET model = $2, embedding = excluded.embedding""",
        *(job_id, model, [value for part in parts for value in part], len(parts), len(parts[0])),
    )


async def remove(connection: Writable, note_seq: int) -> None:
    await connection.execute("DELETE FROM note_vectors WHERE note_seq = $1", note_seq)


async def nearest(
    connection: Connection, scope: Scope, model: str, vector: Sequence[float], limit: int
) -> list[tuple[int, float]]:
    """Notes by `seq`, each with the cosine of its nearest part."""
    notes, all_notes = scope.totals.notes, scope.totals.all_notes
    is_many = scope.everywhere and all_notes >= MANY_NOTES
    ready = {} if scope.is_filtered else clusters.ready(scope.totals.clusters, model, imported=scope.imported)
    # For one who may see only a small part of the server, the shared clusters are mostly in the way.
    if is_many and SHARED in ready and all_notes >= _LEAST_SHARE_SEEN * ready[SHARED].notes:
        return await _probe(connection, scope, ready[SHARED], model, vector, limit)
    large = [project for project in notes if notes[project] >= LARGE_NOTES and project in ready]
    small = tuple(project for project in notes if project not in large)
    found = await _scan(connection, replace(scope, project_ids=small), model, vector, limit) if small else []
    for project_id in large:
        found += await _probe(connection, scope, ready[project_id], model, vector, limit)
    return sorted(found, key=lambda hit: hit[1], reverse=True)[:limit]


async def nearest_of(
    connection: Connection, seqs: Sequence[int], model: str, vector: Sequence[float], limit: int
) -> list[tuple[int, float]]:
    """As `nearest`, among a few notes that the caller may see."""
    rows = await connection.fetch(
        """SELECT seq, -distance AS cosine FROM unnest($1::bigint[]) seq, LATERAL (
               SELECT min(embedding <#> $3) AS distance FROM note_vectors WHERE note_seq = seq AND model = $2
           ) nearest WHERE distance IS NOT NULL ORDER BY distance LIMIT $4""",
        *(seqs, model, vector, limit),
    )
    return [(row["seq"], row["cosine"]) for row in rows]


async def _scan(
    connection: Connection, scope: Scope, model: str, vector: Sequence[float], limit: int
) -> list[tuple[int, float]]:
    """Exact: the filters come first, so no note is missed."""
    rows = await connection.fetch(
        f"""SELECT note_seq, -min(distance) AS cosine FROM (
                SELECT note_seq, embedding <#> $5 AS distance FROM note_vectors v
                WHERE project_id = ANY($2) AND model = $4 AND {scope.shelf("v")} AND {visible("v")}
                    AND {scope.filters("v")}
                OFFSET 0  -- or the grouping would sort whole vectors
            ) parts GROUP BY note_seq ORDER BY cosine DESC LIMIT $6""",
        *(*scope.arguments, model, vector, limit),
    )
    return [(row["note_seq"], row["cosine"]) for row in rows]


async def _probe(
    connection: Connection, scope: Scope, index: Clusters, model: str, vector: Sequence[float], limit: int
) -> list[tuple[int, float]]:
    """The sketches in the nearest clusters nominate, past notes that the caller may not see, and the vectors decide."""
    is_shared = index.project_id == SHARED
    notes = scope.totals.all_notes if is_shared else scope.totals.notes[index.project_id]
    probes, nominees = _effort(notes, is_shared=is_shared)
    rows = await connection.fetch(
        f"""SELECT note_seq, -min(distance) AS cosine FROM (
                SELECT note_seq, embedding <#> $3 AS distance FROM note_vectors v
                WHERE {clusters.rows_of(index, model)} AND {visible("v")}
                    AND {unless_lapsed("note_seq", f"ANY({unseen('$2', 'integer[]')})")}
                ORDER BY {sketch("embedding", len(vector))} <~> (SELECT {sketch("$3::halfvec", len(vector))})
                LIMIT {_NOMINEES}
            ) parts GROUP BY note_seq ORDER BY cosine DESC LIMIT (SELECT $4::integer)""",
        *(scope.caller.sight, scope.project_ids if is_shared else [index.project_id], vector, limit, nominees, probes),
    )
    return [(row["note_seq"], row["cosine"]) for row in rows]


def _effort(notes: int, *, is_shared: bool) -> tuple[int, int]:
    """The clusters to read and the parts to nominate, fitted so that a search finds 99% of the five nearest notes.

    Among more notes the nearest are nearer, and so lie in fewer clusters, but more sketches look alike.
    """
    share = _ALL_SHARED_READ / notes if is_shared else (_ALL_READ / notes) ** 0.35
    return round(clusters.COUNT * min(1, max(1 / 3, share))), round(250 * (notes / LARGE_NOTES) ** 0.38)
