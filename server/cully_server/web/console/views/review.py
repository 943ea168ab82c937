"""The review queue."""

from litestar import get, post
from litestar.params import FromPath

from cully.shared.cards import CARD_TYPES
from cully_server.base.errors import ServiceError
from cully_server.features.review.models import Decision, ReviewQuery
from cully_server.notes.approval import CHANGES
from cully_server.notes.inputs import NoteRef
from cully_server.web.console import differences, note_form
from cully_server.web.console.templating import address
from cully_server.web.console.visit import REFUSALS, Page, Visit, Visiting

_LISTED = 30
_COMPARED = ("type", "summary", "approach", "paths")


@get("/review")
async def review(visit: Visiting) -> Page:
    return await _show(visit, None)


@get("/review/{id:str}")
async def review_note(visit: Visiting, id: FromPath[str]) -> Page:
    return await _show(visit, NoteRef(id=id).id)


@post("/review/{id:str}")
async def decide(visit: Visiting, id: FromPath[str]) -> Page:
    visit.caller.must_write()
    note_id = NoteRef(id=id).id
    try:
        decision = visit.sent(Decision, **note_form.as_input({n: v for n, v in visit.form.items() if n == "paths"}))
        decided = await visit.services.review.decide(visit.caller, note_id, decision)
    except REFUSALS as error:
        return await _show(visit, note_id, error)
    undone = decision.verdict == "undo"
    following = note_id if undone else visit.form.get("following")
    path = f"/review/{following}" if following else "/review"
    return visit.done(decided.text, address(path, visit.query, undo=None if undone else note_id, edit=None))


async def _show(visit: Visit, note_id: str | None, error: ServiceError | None = None) -> Page:
    review, asked = visit.services.review, visit.asked(ReviewQuery, limit=_LISTED)
    # It becomes the address of a form, where `../notes/ID/erase` would make Undo another button.
    if "undo" in visit.query:
        NoteRef(id=visit.query["undo"])
    listed, total = await review.waiting(visit.caller, asked)
    ids = [note.id for note in listed]
    note_id = note_id or next(iter(ids), None)
    entry = await review.entry(visit.caller, note_id) if note_id else None
    place = ids.index(note_id) if note_id in ids else -1
    compared = []
    if entry and entry.beside and entry.note.proposes in ("edit", "replace", "conflict"):
        names = note_form.FIELDS if entry.note.proposes == "edit" else _COMPARED
        compared = differences.between(entry.beside.model_dump(mode="json"), entry.note.model_dump(mode="json"), names)
    return await visit.page(
        *("review.html", error),
        listed=listed,
        total=total,
        offset=asked.offset,
        page_size=_LISTED,
        entry=entry,
        previous=ids[place - 1] if place > 0 else None,
        following=next(iter(ids[place + 1 :]), None),
        compared=compared,
        is_change=bool(entry and entry.note.proposes in CHANGES),
        fields=note_form.fields_of(entry.note) | visit.form if entry else {},
        types=dict.fromkeys([*CARD_TYPES, *([entry.note.type] if entry else [])]),
        projects=await visit.services.projects.names(visit.caller),
    )


ROUTES = [review, review_note, decide]
