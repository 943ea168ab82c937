from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cully.shared.limits import PROJECT_CHARS
from cully_server.base.inputs import AnyCase, Input, ListOrText, Project
from cully_server.identity.access import TokenKind
from cully_server.identity.member_models import SHOWN_ONCE, Name

Origin = Literal["made", "login", "browser", "oauth"]


class NewToken(Input):
    kind: Annotated[TokenKind, AnyCase] = "agent"
    label: Name = Field("unnamed", description="What the token is for.")
    read_only: bool | None = Field(None, description="Like each limit, the same as the calling token's unless given.")
    projects: Annotated[list[Project], Field(min_length=1, max_length=50), ListOrText] | None = Field(
        None, description="The only projects that it reaches. `global` is among them only if it is named."
    )
    days: float | None = Field(None, gt=0, le=3_650, description="It expires after this many days.")
    tied: bool = Field(False, description="Whether it ends when the calling token is revoked.")


class EnablementRule(Input):
    pattern: str = Field(
        max_length=2 * PROJECT_CHARS, pattern=r"^[^\x00-\x1f]+$", description="A project, where `*` is any text."
    )
    enabled: bool


class TokenEnablement(Input):
    token_sha256: str = Field(pattern="^[0-9a-f]{64}$", description="The SHA-256 of one of your agent tokens.")
    rules: list[EnablementRule] = Field(max_length=2_000, description="The last that matches a name decides.")


class TokenQuery(Input):
    member: Name | None = Field(None, description="Another member's. For admins.")
    everyone: bool = Field(False, description="Every member's. For admins.")


class Token(BaseModel):
    id: int
    member: str
    kind: TokenKind
    label: str
    origin: Origin = Field(description="Made by hand, by `cully login`, by a browser's sign-in, or for an MCP client.")
    read_only: bool
    projects: list[str] | None
    expires_at: datetime | None
    created_at: datetime
    last_used_at: datetime | None = Field(description="To the minute.")
    current: bool = Field(description="Whether it made this call.")


class Tokens(BaseModel):
    tokens: list[Token]


class IssuedToken(Token):
    token: str = Field(description=SHOWN_ONCE)
