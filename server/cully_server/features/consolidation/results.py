"""Saves a model's claims about a group, together with the mark that the group is paid for."""

from typing import Any

from cully.llm.model import Answer
from cully.shared import limits
from cully.shared.masking import mask_secrets
from cully.shared.text import one_line, plain_text
from cully_server.base.pool import Connection
from cully_server.features.consolidation import store
from cully_server.features.consolidation.question import Claim, Claims
from cully_server.features.writing import saving
from cully_server.features.writing.writer import Writer
from cully_server.identity import projects
from cully_server.identity.access import Caller
from cully_server.notes import store as notes
from cully_server.notes.models import Outcome, StoredNote


async def is_unchanged(connection: Connection, caller: Caller, group: list[StoredNote]) -> bool:
    def versions(of: list[StoredNote]) -> list[tuple[int, int, int]]:
        return [(note.seq, note.revision, note.project_id) for note in of]

    return versions(await notes.by_seqs(connection, caller, [note.seq for note in group])) == versions(group)


async def save(
    writer: Writer, group: list[StoredNote], answer: Answer[Claims]
) -> list[tuple[StoredNote, Outcome]] | None:
    """None if a source changed while the model worked: any claim may hold what has been erased or hidden since."""
    project = projects.Project(group[0].project_id, group[0].project)
    await writer.lock(project)
    if not await is_unchanged(writer.connection, writer.caller, group):
        return None
    saved = []
    for claim in answer.value.claims:
        values = _as_note(claim, group) | {"written_by": one_line(answer.model)[: limits.KEY_CHARS] or "a model"}
        saved.append(await saving.save(writer, writer.draft(project, values), set(values)))
    await store.mark(writer.connection, group, "done")
    return saved


def _as_note(claim: Claim, group: list[StoredNote]) -> dict[str, Any]:
    """Never a card: even when approved it is data, until a person gives it a card's type."""
    visibility = group[0].visibility
    return {
        "type": "fact",
        "kind": "procedural" if claim.kind == "procedure" else "semantic",
        "summary": mask_secrets(one_line(claim.summary))[0],
        "approach": mask_secrets(plain_text(claim.detail))[0] or None,
        "cites": [note.id for note in group if note.id in claim.cites],
        "visibility": visibility,
        "status": "candidate" if visibility == "team" else "active",
    }
