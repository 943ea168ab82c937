"""Sorts the vectors of each large project into clusters, and those of a large server into clusters that all share.

The clusters are an IVFFlat index over sketches of the vectors. It has a seventh of the size of an HNSW graph over
the vectors, is built many times sooner and in memory that does not grow, and costs a save next to nothing.

The shared clusters serve only searches of all projects: filtered to one project, they would be mostly others' notes.
A small project needs none: scanning its vectors is exact, and as quick. Imported history has clusters apart from its
project's, or a search would meet little else.
"""

import asyncio
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import asyncpg

from cully_server.base import role_limits
from cully_server.base.background import keep_working
from cully_server.base.logs import log
from cully_server.base.pool import Connection, Database, Writable
from cully_server.identity.writing import server_writing

LARGE_NOTES = 1_500
MANY_NOTES = 10_000
SHARED = 0  # no project has this id
# With these two, a build fits into PostgreSQL's default `maintenance_work_mem`.
COUNT, MOST_DIMENSIONS = 300, 4_000
# Clusters fit the notes that they were made from, so they are made anew each time that those grow by this factor.
_GROWTH = 2
# In standard deviations of a unit vector's components.
_STEP = 0.8
_LOOK_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 600
_BUILD_SECONDS = 6 * 3_600
_PREFIX = "note_clusters_"
_NAME = re.compile(rf"{_PREFIX}(\d+)_(own|history)_([0-9a-f]+)_(\d+)")
_INDEXES = f"""SELECT c.relname AS name, i.indisvalid AS valid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid = 'note_vectors'::regclass AND starts_with(c.relname, '{_PREFIX}')"""
BUILT = f"ARRAY(SELECT name::text FROM ({_INDEXES}) built WHERE valid)"


@dataclass(frozen=True)
class Clusters:
    """One index. Its name says all of this."""

    project_id: int
    imported: bool
    model_digest: str
    notes: int
    """It was made from at least so many."""

    @classmethod
    def named(cls, name: str) -> "Clusters | None":
        found = _NAME.fullmatch(name)
        return cls(int(found[1]), found[2] == "history", found[3], int(found[4])) if found else None

    @property
    def name(self) -> str:
        return f"{_PREFIX}{self.project_id}_{'history' if self.imported else 'own'}_{self.model_digest}_{self.notes}"

    def serves_for(self, other: "Clusters") -> bool:
        return self.shelf == other.shelf and self.model_digest == other.model_digest and self.notes >= other.notes

    @property
    def shelf(self) -> tuple[int, bool]:
        return self.project_id, self.imported


class _Change(Protocol):
    async def __call__(self, name: str, definition: str | None = None) -> None: ...


def sketch(vector: str, dimensions: int) -> str:
    """SQL. Three bits say on which of four levels each component is, so that differing bits count the levels between.

    Signs alone would need twenty times the nominees. An index serves only the very expression that it was built on.
    """
    step = f"array_fill({_STEP / dimensions**0.5:.4f}::real, ARRAY[{dimensions}])::halfvec"
    bits = " || ".join(f"binary_quantize({vector}{shift})" for shift in (f" - {step}", "", f" + {step}"))
    return f"(({bits})::bit({3 * dimensions}))"


def ready(built: Iterable[str], model: str, *, imported: bool) -> dict[int, Clusters]:
    """Of the `BUILT` ones, by project and `SHARED`."""
    digest, found = _digest(model), filter(None, map(Clusters.named, built))
    return {each.project_id: each for each in found if each.model_digest == digest and each.imported == imported}


def rows_of(clusters: Clusters, model: str) -> str:
    """SQL. It spells its values out, or a plan that is kept could not use the index."""
    shelf = "imported" if clusters.imported else "NOT imported"
    project = "" if clusters.project_id == SHARED else f"project_id = {clusters.project_id} AND "
    escaped = model.replace("\\", "\\\\").replace("'", "''")
    return f"{project}{shelf} AND model = E'{escaped}'"


async def keep_clusters(database: Database, model: Callable[[], str]) -> None:
    async def build_vector_indexes() -> bool:
        async with server_writing(database, atomic=False) as connection:
            change = partial(_change_index, connection, own_session=database.own_sessions)
            obsolete, missing = await _obsolete(connection, model()), await wanted(connection, model())
            if not (obsolete or missing) or not await _claim(connection):
                return False
            if obsolete:
                await change(obsolete[0].name)
            else:
                await _build(connection, change, model(), *missing[0])
            await connection.execute("UPDATE deployment SET clusters_claimed_at = NULL")
        return True

    await asyncio.sleep(_LOOK_SECONDS)
    await keep_working(build_vector_indexes, asyncio.Event(), _LOOK_SECONDS, longest_pause=_LONGEST_PAUSE_SECONDS)


async def wanted(connection: Connection, model: str) -> list[tuple[Clusters, int]]:
    """The missing ones, with their dimensions. A note counts once it has its vectors, which clusters are made from."""
    large = await connection.fetch(
        f"""WITH totals AS (
                SELECT coalesce(project_id, {SHARED}) AS id, sum(notes - imported) AS own, sum(imported) AS history
                FROM term_totals GROUP BY ROLLUP (project_id)
            ), waiting AS (
                SELECT coalesce(project_id, {SHARED}) AS id, count(*) AS jobs
                FROM index_jobs GROUP BY ROLLUP (project_id)
            )
            SELECT id, imported, notes - coalesce(jobs, 0)
            FROM totals LEFT JOIN waiting USING (id), LATERAL (VALUES (false, own), (true, history)) s (imported, notes)
            WHERE notes - coalesce(jobs, 0) >= CASE WHEN id = {SHARED} THEN $3::integer ELSE $2::integer END
                AND NOT (id = {SHARED} AND imported) AND (SELECT model FROM index_model) = $1
                AND NOT EXISTS (SELECT FROM index_rebuild WHERE stage = 'notes' AND reason = 'embedder')
            ORDER BY id = {SHARED}, 3 DESC""",
        *(model, LARGE_NOTES, MANY_NOTES),
    )
    built = [each for each, valid in (await _existing(connection)).items() if valid] if large else []
    missing = []
    for project_id, imported, notes in large:
        size = MANY_NOTES if project_id == SHARED else LARGE_NOTES
        while size * _GROWTH <= notes:
            size *= _GROWTH
        due = Clusters(project_id, imported, _digest(model), size)
        if not any(each.serves_for(due) for each in built):
            query = f"SELECT vector_dims(embedding) FROM note_vectors WHERE {rows_of(due, model)} LIMIT 1"
            dimensions = await connection.fetchval(query)
            if dimensions and dimensions <= MOST_DIMENSIONS:
                missing.append((due, dimensions))
    return missing


async def _existing(connection: Connection) -> dict[Clusters, bool]:
    """Each with whether its build has ended well."""
    return {each: valid for name, valid in await connection.fetch(_INDEXES) if (each := Clusters.named(name))}


async def _obsolete(connection: Connection, model: str) -> list[Clusters]:
    """Those that a later build has replaced, and those of a project that was merged into another."""
    existing = await _existing(connection)
    # A server whose model is still loading, or has been displaced, is no judge of them.
    if not existing or not await connection.fetchval("SELECT model = $1 FROM index_model", model):
        return []
    projects = await connection.fetchval(
        "SELECT ARRAY(SELECT id FROM projects WHERE id = ANY($1))", [each.project_id for each in existing]
    )
    built = [each for each, valid in existing.items() if valid]
    return [
        each
        for each in existing
        if each.project_id not in (SHARED, *projects)
        or each.model_digest != _digest(model)
        or any(other != each and other.serves_for(each) for other in built)
    ]


async def _build(connection: Writable, change: _Change, model: str, clusters: Clusters, dimensions: int) -> None:
    # What has this name is a build that broke off.
    if clusters in await _existing(connection):
        await change(clusters.name)
    # Taking these rows for a handful, as just after an import, the planner would sort them and leave the index unused.
    async with connection.transaction():
        await role_limits.lift(connection)
        await connection.execute("ANALYZE note_vectors (project_id, imported, model)", timeout=_BUILD_SECONDS)
    await change(
        clusters.name,
        f"""ON note_vectors USING ivfflat ({sketch("embedding", dimensions)} bit_hamming_ops) WITH (lists = {COUNT})
            WHERE {rows_of(clusters, model)}""",
    )
    log.info("clusters_built", project_id=clusters.project_id)


async def _change_index(connection: Writable, name: str, definition: str | None = None, *, own_session: bool) -> None:
    """Makes the index, or without a definition drops it, past the role's timeouts."""

    async def run(how: str) -> None:
        drop, create = f'DROP INDEX {how} IF EXISTS "{name}"', f'CREATE INDEX {how} "{name}" {definition}'
        await connection.execute(create if definition else drop, timeout=_BUILD_SECONDS)

    if own_session:
        async with role_limits.lifted_in_session(connection):
            await run("CONCURRENTLY")
        return
    try:
        await run("CONCURRENTLY")
    except asyncpg.QueryCanceledError:
        if not definition or await connection.fetchval("SHOW statement_timeout") == "0":
            raise
        # Behind this pooler only a transaction can lift the timeout, and there a build holds up the table's writers.
        log.warning("clusters_built_under_lock", index=name)
        await _change_index(connection, name, own_session=False)
        async with connection.transaction():
            await role_limits.lift(connection)
            await run("")


async def _claim(connection: Writable) -> bool:
    """Two builds on one table would wait for each other. A build that has begun is its own claim."""
    claimed = await connection.fetchval(
        """UPDATE deployment SET clusters_claimed_at = now()
           WHERE coalesce(clusters_claimed_at < now() - interval '15 seconds', true) AND NOT EXISTS (
               SELECT FROM pg_stat_progress_create_index
               WHERE datname = current_database() AND relid = 'note_vectors'::regclass
           ) RETURNING true"""
    )
    return bool(claimed)


def _digest(model: str) -> str:
    return hashlib.sha256(model.encode()).hexdigest()[:12]
