"""Cards: the review queue, imports, votes, and why a prompt gets what it gets."""

from litestar import get, post
from litestar.params import FromPath

from cully_server.activity.push_models import ExplainQuery, Pack
from cully_server.features.review.models import Decided, Decision, ReviewQuery, ReviewQueue, Vote, Votes
from cully_server.features.transfer.card_models import CardChange, NewCard
from cully_server.notes.inputs import NoteRef
from cully_server.notes.models import SavedNote
from cully_server.web.binding import Call, Uses, body, query, takes
from cully_server.web.problems import PROBLEMS


@get("/review", operation_class=takes(query=ReviewQuery), responses=PROBLEMS)
async def list_review(request: Call, services: Uses) -> ReviewQueue:
    """List what waits for a person, each beside the card that it is about or nearest to."""
    return await services.review.queue(request.user, query(request, ReviewQuery))


@post("/review/{id:str}", status_code=200, operation_class=takes(body=Decision), responses=PROBLEMS)
async def decide_review(request: Call, services: Uses, id: FromPath[str]) -> Decided:
    """Approve, replace, fold, keep or reject a note in review, or undo that. Takes a person's token."""
    return await services.review.decide(request.user, NoteRef(id=id).id, await body(request, Decision))


@post("/cards/import", status_code=200, operation_class=takes(body=NewCard), responses=PROBLEMS)
async def import_card(request: Call, services: Uses) -> SavedNote:
    """Save a file's card as approved, unless another import just did. Takes a person's token."""
    return await services.card_import.add(request.user, await body(request, NewCard))


@post("/cards/import/{id:str}", status_code=200, operation_class=takes(body=CardChange), responses=PROBLEMS)
async def import_card_again(request: Call, services: Uses, id: FromPath[str]) -> SavedNote:
    """Bring a card in line with its file: approve and edit it, or retire it, all or nothing. Takes a person's token."""
    return await services.card_import.change(request.user, NoteRef(id=id).id, await body(request, CardChange))


@post("/notes/{id:str}/vote", status_code=200, operation_class=takes(body=Vote), responses=PROBLEMS)
async def vote_on_card(request: Call, services: Uses, id: FromPath[str]) -> Votes:
    """Mark a card helpful or not. That moves its rank a little, and fades."""
    return await services.review.vote(request.user, NoteRef(id=id).id, await body(request, Vote))


@post("/explain", status_code=200, operation_class=takes(body=ExplainQuery), responses=PROBLEMS)
async def explain_push(request: Call, services: Uses) -> Pack:
    """What a prompt would be given, with the scores and why each note is sent or left out. Records nothing."""
    asked = await body(request, ExplainQuery)
    return await services.push.choose(request.user, asked.project, asked, asked.session_ref, explain=True)


ROUTES = [list_review, decide_review, import_card, import_card_again, vote_on_card, explain_push]
