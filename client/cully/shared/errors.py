"""The one kind of error that Cully shows to people and models."""

from cully.shared import error_codes

RUN_STATUS = "Run `cully status`."
"""The hint where only `cully status` can name the fix."""


class CullyError(Exception):
    """A failure with its cause in one line, and its fix in another."""

    code = error_codes.OTHER

    def __init__(self, message: str, hint: str = "", code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code or self.code

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class Unreachable(CullyError):
    """The server, or its database, did not answer. The same call may work later."""

    code = error_codes.UNREACHABLE


class TokenRefused(CullyError):
    """The server answered, and does not know the token."""

    code = error_codes.NOT_SIGNED_IN
