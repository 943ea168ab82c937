"""Turns the model's findings into notes. The excerpts are their user's, so a team's candidate quotes none."""

from collections.abc import Sequence

from cully.learning.excerpts import Excerpt
from cully.learning.questions import Finding, as_task
from cully.session.transcripts import Record
from cully.shared import limits
from cully.shared.cards import stored_text
from cully.shared.text import shorten
from cully.shared.wire.notes import Note

_SENTENCE_CHARS = 300
# About twelve words, or twenty CJK characters. Shorter runs are mostly the names of commands and files.
_QUOTATION_BYTES = 60


def notes_for(
    finding: Finding, batch: Sequence[Excerpt], cards: Sequence[Note], model: str, *, style: bool
) -> list[Record]:
    """One for each session that shows it: the server folds them into one card and its sightings."""
    cited = [excerpt for number, excerpt in enumerate(batch, 1) if number in finding.excerpts]
    if 1 <= finding.repeats <= len(cards):
        known = cards[finding.repeats - 1]
        content: Record = {"type": known["type"], "summary": known["summary"]}
    else:
        content = _own_content(finding, batch) | {"type": "style" if style else finding.type}
    if len(cited) < (2 if style else 1) or not any(map(str.isalnum, content["summary"])):
        return []
    content |= {"project": batch[0].project, "status": "candidate", "written_by": shorten(model, limits.KEY_CHARS)}
    return [
        content | {"source": f"cully learn, from a {agent} transcript", "session_ref": ref}
        for ref, agent in {excerpt.session_ref: excerpt.agent for excerpt in cited}.items()
    ]


def _own_content(finding: Finding, batch: Sequence[Excerpt]) -> Record:
    summary, reason = (shorten(stored_text(text), _SENTENCE_CHARS) for text in (finding.summary, finding.reason))
    content = {"summary": summary, "visibility": "private" if _quotes(summary, batch) else "team"}
    if task := as_task([line for line in finding.when if not _quotes(line, batch)]):
        content["task"] = task
    return content | ({"approach": reason} if reason and not _quotes(reason, batch) else {})


def _quotes(text: str, batch: Sequence[Excerpt]) -> bool:
    written, said = _letters(text), b" ".join(_letters(excerpt.text) for excerpt in batch)
    starts = range(len(written) - _QUOTATION_BYTES + 1)
    return any(written[start : start + _QUOTATION_BYTES] in said for start in starts)


def _letters(text: str) -> bytes:
    return "".join(filter(str.isalnum, text.casefold())).encode()
