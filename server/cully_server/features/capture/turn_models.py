"""A turn, as a hook or the gateway sends it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cully.shared import limits
from cully_server.base.inputs import Input, Project
from cully_server.notes.inputs import PROJECT, Date, SessionRef, Source

Said = Annotated[str, Field(max_length=limits.TURN_CHARS)]


class Turn(Input):
    project: Project = Field(description=PROJECT)
    reply: Said = Field(description=f"The assistant's text. About {limits.TURN_REPLY_CHARS:,} characters are kept.")
    prompt: Said = Field("", description=f"The user's text. About {limits.TURN_PROMPT_CHARS:,} characters are kept.")
    model: Annotated[str, Field(max_length=limits.KEY_CHARS)] = Field("", description="The model that replied.")
    source: Source = Field("", description="What captured it, such as `gateway`.")
    session_ref: SessionRef | None = Field(None, description="The session that it belongs to.")
    date: Date | None = Field(None, description="When it was said. Now, unless given.")

    @classmethod
    def empty_clears(cls, name: str) -> bool:
        """A reply of tool calls alone has no text. That is no fault of the sender's."""
        return name == "reply"


class CapturedTurn(BaseModel):
    kept: bool
    id: str | None = Field(None, description="The new note, or for a duplicate the earlier one.")
    reason: Literal["too_short", "duplicate"] | None = Field(None, description="Why it was not kept.")
    notices: list[str] = []
