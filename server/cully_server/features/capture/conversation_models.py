from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from cully.shared import limits
from cully_server.base.errors import InvalidInput, ServiceError
from cully_server.base.inputs import AnyCase, Input, Project, list_from_text
from cully_server.notes.inputs import Approach, Date, Due, NoteId, People, SessionRef, Share, Summary, Tags, type_name
from cully_server.notes.models import Note, Visibility

ItemType = Literal["decision", "action", "blocker", "requirement", "scope_change", "fact", "finding", "status_update"]
_SOURCE_CHARS = 64


def at_item(place: int, error: ServiceError) -> str:
    return f"Item {place + 1} (`items[{place}]`): {error.message} Nothing was saved."


class Item(Input):
    type: Annotated[ItemType, BeforeValidator(lambda given: type_name(given, task="action"))]
    summary: Summary = Field(description="One sentence that stands alone.")
    detail: Approach | None = Field(None, description="Reasons.")
    people: People = Field([], description="Owners.")
    tags: Tags = Field([])
    due: Due | None = Field(None, description="YYYY-MM-DD")
    supersedes: NoteId | None = Field(None, description="Id it replaces.")
    resolves: NoteId | None = Field(None, description="Id it closes.")
    confidence: SkipJsonSchema[Share | None] = None
    importance: SkipJsonSchema[Share | None] = None


class Capture(Input):
    project: Project
    source: str = Field(max_length=_SOURCE_CHARS, description="Slack, a meeting")
    reference: str | None = Field(
        None, max_length=limits.SOURCE_CHARS - _SOURCE_CHARS - 2, description="Link or channel."
    )
    date: Date | None = Field(None, description="YYYY-MM-DD")
    summary: Summary
    participants: People = Field([])
    items: Annotated[list[Item], Field(max_length=limits.ITEMS)]
    visibility: Annotated[Visibility, AnyCase] = "team"
    session_ref: SkipJsonSchema[SessionRef | None] = None

    @model_validator(mode="before")
    @classmethod
    def _source_as_an_object(cls, data: Any) -> Any:
        """Models also send `{"type": "slack", "reference": ..., "date": ...}`."""
        if not (isinstance(data, dict) and isinstance(source := data.get("source"), dict)):
            return data
        names = [str(value) for name, value in source.items() if name in ("type", "kind", "name") and value]
        others = {name: value for name, value in source.items() if name not in ("type", "kind", "name") and value}
        return data | others | {"source": " ".join(names)}

    @field_validator("items", mode="before")
    @classmethod
    def _name_the_position(cls, given: Any) -> Any:
        entries = list_from_text(given)
        if not isinstance(entries, list) or len(entries) > limits.ITEMS:
            return entries
        items = []
        for place, entry in enumerate(entries):
            try:
                items.append(Item.model_validate(entry))
            except InvalidInput as error:
                raise InvalidInput(at_item(place, error), error.hint) from None
        return items


class Captured(BaseModel):
    conversation: Note
    items: list[Note] = Field(description="In the order given.")
    created: int = Field(description="The notes that are new, the conversation among them. 0 for a repeat.")
    notices: list[str]
