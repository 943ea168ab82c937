"""How many notes a search has before it, which decides how it weighs words and which vector index it uses."""

from dataclasses import replace

from cully_server.base.pool import Connection
from cully_server.identity.access import visible
from cully_server.search import clusters
from cully_server.search.scope import Scope, Totals

_TOTALS = f"""
    SELECT project_id, sum(notes - imported), sum(length - imported_length)::float8,
        sum(imported), sum(imported_length)::float8,
        CASE WHEN project_id IS NULL AND sum(notes) >= {clusters.LARGE_NOTES} THEN {clusters.BUILT} END AS clusters
    FROM term_totals t WHERE project_id = ANY($2) AND notes > 0 AND {visible("t")}
    GROUP BY ROLLUP (project_id) ORDER BY project_id NULLS LAST"""


async def totals_of(connection: Connection, scope: Scope) -> Totals:
    """Only visible notes shape the statistics, and imported history has its own."""
    *rows, of_all = await connection.fetch(_TOTALS, *scope.arguments[:2])
    built = tuple(of_all["clusters"] or ())
    history = _totals([(row[0], row[3], row[4]) for row in rows], built)
    return replace(_totals([row[:3] for row in rows], built), history=history if history.notes else None)


def _totals(rows: list[tuple[int, int, float]], built: tuple[str, ...]) -> Totals:
    notes = {project_id: count for project_id, count, _ in rows if count}
    mean_length = max(1.0, sum(length for _, _, length in rows) / max(1, sum(notes.values())))
    return Totals(notes, mean_length, clusters=built)
