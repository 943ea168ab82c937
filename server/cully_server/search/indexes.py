"""Keeps the indexes in step with a note, inside the note's transaction."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from cully_server.base.pool import Writable
from cully_server.notes.models import TEXT_FIELDS, Note, StoredNote
from cully_server.search import file_index, jobs, text_index, vectors
from cully_server.search.postings import Changes
from cully_server.search.text_index import term_counts

# Below this, tokenizing costs less than the hand-over to a thread.
_INLINE_CHARS = 3_000


def is_long(*notes: Note) -> bool:
    """Whether work on their text belongs on a thread."""
    return sum(len(getattr(note, name) or "") for note in notes for name in TEXT_FIELDS) > _INLINE_CHARS


async def add(connection: Writable, notes: Sequence[StoredNote], changes: Changes, *, backlog: bool) -> None:
    def count() -> list[tuple[StoredNote, Counter[str]]]:
        return [(note, term_counts(note)) for note in notes]

    await text_index.add(connection, await asyncio.to_thread(count) if is_long(*notes) else count(), changes)
    await file_index.add(connection, notes)
    await jobs.add(connection, notes, backlog=backlog)


async def remove(connection: Writable, note: StoredNote, changes: Changes) -> None:
    await text_index.remove(connection, note.seq, changes)
    await file_index.remove(connection, note.seq)
    # The job goes first: that waits for a vector that is being written, which then goes too.
    await jobs.remove(connection, note.seq)
    await vectors.remove(connection, note.seq)
