"""SQL for the durable queue of notes that wait for their vectors."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from cully.shared.cards import CARD_TYPES
from cully.shared.note_fields import TEXTS
from cully_server.base.pool import Connection, Writable
from cully_server.identity.access import Caller, visible
from cully_server.notes.card_occasions import occasions
from cully_server.notes.models import TEXT_FIELDS, StoredNote

# A claimed job comes back by itself after this long, so the death of a server loses none.
_LEASE = "interval '10 seconds'"
_KINDS = {None: "", True: "AND backlog", False: "AND NOT backlog"}


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    project_id: int
    note_id: str
    texts: dict[str, str]
    backlog: bool
    occasions: list[str]


async def add(connection: Writable, notes: Iterable[StoredNote], *, backlog: bool) -> None:
    await connection.executemany(
        "INSERT INTO index_jobs (note_seq, project_id, private_to, backlog) VALUES ($1, $2, $3, $4)",
        [(note.seq, note.project_id, note.private_to, backlog) for note in notes],
    )


async def renew(connection: Writable, note_seqs: list[int]) -> None:
    """Queues notes behind the fresh ones. A job that stands gets a new id, which voids the work under way on it."""
    await connection.execute(
        """INSERT INTO index_jobs (note_seq, project_id, private_to, backlog)
           SELECT seq, project_id, private_to, true FROM notes WHERE seq = ANY($1) ORDER BY seq
           ON CONFLICT (note_seq) DO UPDATE SET id = DEFAULT, attempts = 0, run_at = now()""",
        note_seqs,
    )


async def remove(connection: Writable, note_seq: int) -> None:
    await connection.execute("DELETE FROM index_jobs WHERE note_seq = $1", note_seq)


async def claim(
    connection: Writable, model: str, in_hand: Collection[int], most: int, *, backlog: bool | None
) -> list[Job]:
    """The next jobs of that kind, or else fresh notes before the backlog, unless the index is for another model.

    One that keeps failing waits longer each time. This server is still at those `in_hand`, whatever their lease says.
    """
    rows = await connection.fetch(
        f"""UPDATE index_jobs j
            SET attempts = attempts + 1, run_at = now() + {_LEASE} * power(2, least(attempts, 8))
            FROM notes n WHERE n.seq = j.note_seq AND j.id = ANY(ARRAY(
                SELECT id FROM index_jobs WHERE run_at <= now() AND (SELECT model FROM index_model) = $1
                    AND id <> ALL($2) {_KINDS[backlog]}
                ORDER BY backlog, id LIMIT {most:d} FOR UPDATE SKIP LOCKED
            )) RETURNING j.id, j.project_id, j.backlog, n.id AS note_id, n.type, {", ".join(TEXT_FIELDS)}""",
        *(model, list(in_hand)),
    )
    claimed = []
    for row in sorted(rows, key=lambda row: row["id"]):
        texts = {text.name: row[text.name] for text in TEXTS if text.embedded and row[text.name]}
        when = occasions(row["task"]) if row["type"] in CARD_TYPES else []
        claimed.append(Job(row["id"], row["project_id"], row["note_id"], texts, row["backlog"], when))
    return claimed


async def has_backlog(connection: Connection) -> bool:
    return bool(await connection.fetchval("SELECT true FROM index_jobs WHERE backlog ORDER BY id LIMIT 1"))


async def release(connection: Writable, job: Job) -> None:
    """Takes back an attempt whose failure was not the note's fault."""
    await connection.execute("UPDATE index_jobs SET attempts = attempts - 1, run_at = now() WHERE id = $1", job.id)


async def pending(connection: Connection, caller: Caller, project_ids: tuple[int, ...] | None = None) -> int:
    count: int = await connection.fetchval(
        f"""SELECT count(*) FROM index_jobs j
            WHERE {visible("j")} AND {"$2::integer[] IS NULL" if project_ids is None else "project_id = ANY($2)"}""",
        *(caller.sight, project_ids),
    )
    return count


async def longest_wait(connection: Connection, caller: Caller) -> float:
    seconds = await connection.fetchval(
        f"SELECT extract(epoch FROM now() - min(queued_at)) FROM index_jobs j WHERE {visible('j')}", caller.sight
    )
    return float(seconds or 0)
