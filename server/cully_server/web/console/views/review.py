"""The review queue."""

from litestar import get, post
from litestar.params import FromPath

from cully.shared.cards import CARD_TYPES
from cully_server.base.errors import ServiceError
from cully_server.notes.approval import CHANGES
from cully_server.notes.card_models import Decision, ReviewQuery
from cully_server.notes.inputs import NoteRef
from cully_server.web.console import differences, note_form
from cully_server.web.console.templating import address
from cully_server.web.console.visit import REFUSALS, Look, Looking, Page

_LISTED = 30
_COMPARED = ("type", "summary", "approach", "paths")


@get("/review")
async def review(look: Looking) -> Page:
    return await _show(look, None)


@get("/review/{id:str}")
async def review_note(look: Looking, id: FromPath[str]) -> Page:
    return await _show(look, NoteRef(id=id).id)


@post("/review/{id:str}")
async def decide(look: Looking, id: FromPath[str]) -> Page:
    look.caller.must_write()
    note_id = NoteRef(id=id).id
    try:
        decision = look.sent(Decision, **note_form.as_input({n: v for n, v in look.form.items() if n == "paths"}))
        decided = await look.services.review.decide(look.caller, note_id, decision)
    except REFUSALS as error:
        return await _show(look, note_id, error)
    undone = decision.verdict == "undo"
    following = note_id if undone else look.form.get("following")
    path = f"/review/{following}" if following else "/review"
    return look.done(decided.text, address(path, look.query, undo=None if undone else note_id, edit=None))


async def _show(look: Look, note_id: str | None, error: ServiceError | None = None) -> Page:
    review, asked = look.services.review, look.asked(ReviewQuery, limit=_LISTED)
    # It becomes the address of a form, where `../notes/ID/erase` would make Undo another button.
    if "undo" in look.query:
        NoteRef(id=look.query["undo"])
    listed, total = await review.waiting(look.caller, asked)
    ids = [note.id for note in listed]
    note_id = note_id or next(iter(ids), None)
    entry = await review.entry(look.caller, note_id) if note_id else None
    place = ids.index(note_id) if note_id in ids else -1
    compared = []
    if entry and entry.beside and entry.note.proposes in ("edit", "replace", "conflict"):
        names = note_form.FIELDS if entry.note.proposes == "edit" else _COMPARED
        compared = differences.between(entry.beside.model_dump(mode="json"), entry.note.model_dump(mode="json"), names)
    return await look.page(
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
        fields=note_form.fields_of(entry.note) | look.form if entry else {},
        types=dict.fromkeys([*CARD_TYPES, *([entry.note.type] if entry else [])]),
        projects=await look.services.projects.names(look.caller),
    )


ROUTES = [review, review_note, decide]
