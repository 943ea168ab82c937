"""The one place through which every stored change of a note passes, whether of one note or of thousands.

Whatever must follow from a change, in the same transaction, belongs here.
"""

from typing import Any

from cully_server.base.pool import Writable
from cully_server.notes import thread_upkeep

CHANGED = "n.seq, n.id, n.type, n.project_id, n.revision"
"""What each such statement returns of the notes that it inserted, updated or deleted."""


async def apply(
    connection: Writable, statement: str, *arguments: Any, seconds: float | None = None, inserts: bool = False
) -> list[Any]:
    """Runs a statement that returns `CHANGED`, and gives its rows."""
    if not connection.is_in_transaction():
        raise RuntimeError("Notes change only inside a transaction.")
    rows = await connection.fetch(statement, *arguments, timeout=seconds)
    # A note that has been edited may have been a handoff before.
    if seqs := [row["seq"] for row in rows if row["type"] == "work" or row["revision"] > 1]:
        await (thread_upkeep.place_new if inserts else thread_upkeep.follow)(connection, seqs)
    return rows
