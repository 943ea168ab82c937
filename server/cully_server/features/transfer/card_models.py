"""The steps that `cully cards import` sends."""

from pydantic import Field

from cully_server.base.inputs import Input
from cully_server.notes.inputs import (
    NewNote,
    NoteChanges,
    NoteId,
)
from cully_server.notes.models import Origin


class NewCard(Input):
    card: NewNote
    origin: Origin | None = None
    seen: list[NoteId] = Field([], description="The cards with this source, key or summary that the plan knew of.")


class CardChange(Input):
    revision: int = Field(description="The revision that the plan was made for.")
    changes: NoteChanges = Field(default_factory=lambda: NoteChanges.model_validate({}))
    origin: Origin | None = Field(None, description="With the state `left`, it retires the card.")
