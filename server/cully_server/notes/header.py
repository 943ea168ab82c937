"""A note's header: the line of Cully's own that stands above its quoted text, and that the text cannot forge."""

from cully_server.notes.evidence import worst_label
from cully_server.notes.models import Note

_LOW_CONFIDENCE = 0.5


def header(note: Note, project: str | None) -> str:
    """Says only what is not the usual: an active team work note of the asked project has no more words."""
    parts = [
        f"{note.date:%Y-%m-%d}",
        f"{note.author} (imported by {note.imported_by})" if note.imported_by else note.author,
        note.agent,
        note.session_ref,
        note.project if note.project != project else None,
        note.type if note.type != "work" else None,
        note.visibility if note.visibility != "team" else None,
        note.status if note.status != "active" else None,
        validity(note),
        f"{'overdue since' if note.overdue else 'due'} {note.due}" if note.due and note.status == "active" else None,
        "model-written" if note.written_by else None,
        "low confidence" if is_doubted(note) else None,
        f"approved by {note.approved_by}" if note.is_guidance else None,
        f"proposes to {note.proposes} {note.target}"
        if note.in_review_since and note.proposes not in (None, "conflict")
        else None,
        f"checks {worst_label(note.checks)}" if note.checks else None,
    ]
    return f"[{note.id}] " + " · ".join(filter(None, parts))


def is_doubted(note: Note) -> bool:
    return note.confidence is not None and note.confidence < _LOW_CONFIDENCE


def validity(note: Note) -> str | None:
    if note.expired:
        return f"expired {note.valid_until:%Y-%m-%d}"
    return None if note.is_valid else f"not valid before {note.valid_from:%Y-%m-%d}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
