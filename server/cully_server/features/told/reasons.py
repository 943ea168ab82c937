"""Why a line is there, in words for a person."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from cully.local.git.location import as_reported
from cully.shared.parts import note_ids, render, with_room_for_labels
from cully_server.activity.file_models import FileNote
from cully_server.activity.push_models import Pack
from cully_server.features.brief.composing import Composed
from cully_server.features.brief.packing import candidates
from cully_server.features.told.models import LeftOut, Moment, Said
from cully_server.notes.models import Note
from cully_server.notes.parts import Part
from cully_server.notes.thread_sql import is_work_branch

if TYPE_CHECKING:
    from cully.local.git.location import Placed

IN_THE_BRIEF = {
    "session": "This session saved it.",
    "branch": "It is the latest handoff of the unfinished work on this branch.",
    "private": "It is your private, unfinished work on this branch.",
    "trunk": "It is your latest unfinished work on the trunk.",
    "ended": "The last work on a branch of this name is finished, so its step is not given.",
    "turn": "It is your last captured turn.",
    "handed": "Someone handed this work to you.",
    "actions": "It is an open action of yours.",
    "closed": "Someone else closed this work of yours, and no agent has told you yet.",
    "held": "You hold this work, and it is unfinished.",
    "merged": "Your work is finished or merged, and this step was left over.",
    "blockers": "It is an open blocker in this project.",
    "cards": "It is a pinned card.",
    "nearby": "A teammate's unfinished work changes the same files as the work here.",
    "rest": "It is recent work, and there was room left. Its step is not given.",
}
_OF_A_KIND = {
    "unfinished": "A session of yours stopped with work that no handoff holds.",
    "counts": "These are counted and not shown, so that the agent can ask for them.",
}
_STANDING = "Its author's step or blocker still stands in that work."
_EARLIER = "It is an earlier handoff of that work, and says what was tried."
_WHERE = "A checkout adds whether this work is in it."
_MAY_BE_GONE = "A checkout that lacks its work says so, and leaves the note out if the work was undone."
NO_ROOM = "There was no room for it."
OVERLAP = "A teammate's unfinished work has changed this file."
MAY_BE_SETTLED = "A checkout that has this work, or sees it merged, leaves the line out."


def of_brief(made: Composed) -> Moment:
    shown, whys, left_out = note_ids(made.parts), dict[str, str](), []
    for section, (first, *others) in candidates(made.name, made.contents):
        why = IN_THE_BRIEF[section]
        if section == "cards" and first.id in made.packed.mentioned:
            why += " There was room for its summary only."
        whys.setdefault(first.id, why)
        for note in others:
            stands = note.thread is not None and note.thread.current
            whys.setdefault(note.id, why if section == "blockers" else _STANDING if stands else _EARLIER)
        if shown.isdisjoint(note.id for note in (first, *others)):
            left_out.append(LeftOut(first.id, first.summary, NO_ROOM))
    return Moment(said(made.parts, whys, made.packed.notes), left_out)


def of_pack(pack: Pack) -> Moment:
    sent = [each for each in pack.weighed if each.sent]
    whys = {each.note.id: _sentence(each.why) for each in pack.weighed}
    left_out = [LeftOut(e.note.id, e.note.summary, whys[e.note.id]) for e in pack.weighed if not e.sent]
    return Moment(said(pack.parts, whys, [each.note for each in sent]), left_out, list(pack.notices))


def of_file_notes(parts: Sequence[Part], offered: Sequence[FileNote]) -> list[Said]:
    placed = (note for note in offered if (note.work or note.commit) and not (note.reverted or note.globs))
    return said(parts, {note.id: _at_a_file(note) for note in offered}, doubts={n.id: _MAY_BE_GONE for n in placed})


def said(
    parts: Sequence[Part], whys: Mapping[str, str], notes: Iterable[Note] = (), doubts: Mapping[str, str] | None = None
) -> list[Said]:
    """Each part as a hook renders it, with as much of a handoff's label as is known without a checkout."""
    with_room = with_room_for_labels(parts)
    handoffs = [note for note in notes if note.id in with_room and note.thread]
    labels = {note.id: label for note in handoffs if (label := _label(note))}
    doubts = {note.id: _WHERE for note in handoffs if note.work} | dict(doubts or {})
    rows: list[Said] = []
    for part in (part for part in parts if part["lines"]):
        note = part.get("note")
        text = render([part], {note: labels.pop(note)} if note in labels and note else None)
        why = whys[note] if note else _OF_A_KIND.get(part["kind"], "")
        if rows and not (why or rows[-1].why):
            text = f"{rows.pop().text}\n{text}"
        rows.append(Said(text, why, note, doubts.get(note or "", "")))
    return rows


def _label(note: Note) -> list[str]:
    place = as_reported(cast("Placed", note.model_dump(mode="json")), lambda name: not is_work_branch(name, None))
    return [place.line()] if place.branch else []


def _at_a_file(note: FileNote) -> str:
    if note.globs:
        return "It is a lesson, and one of its paths matches this file."
    if note.reverted:
        return "Its work changed this file, and was reverted."
    if note.imported:
        return "It is imported history of this file."
    return "It is about this file." if note.close else "It was saved with work that changed this file."


def _sentence(words: str) -> str:
    """One that begins with a note's id keeps that as it is."""
    return f"{words}." if words.startswith("n_") else f"{words[:1].upper()}{words[1:]}."
