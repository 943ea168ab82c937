"""Failures that a caller may be told about, each with its HTTP status and its code."""

from cully.shared import error_codes
from cully.shared.errors import CullyError
from cully.shared.masking import mask_secrets
from cully.shared.text import shorten


class ServiceError(CullyError):
    status = 500
    code = error_codes.FAILED
    retry_after: int | None = None


class InvalidInput(ServiceError):
    status = 400
    code = error_codes.INVALID_INPUT


class NotSignedIn(ServiceError):
    status = 401
    code = error_codes.NOT_SIGNED_IN


class Forbidden(ServiceError):
    status = 403
    code = error_codes.FORBIDDEN


class NotFound(ServiceError):
    status = 404
    code = error_codes.NOT_FOUND


class TooSlow(ServiceError):
    status = 408
    code = error_codes.TOO_SLOW


class Conflict(ServiceError):
    status = 409
    code = error_codes.CONFLICT


class TooLarge(ServiceError):
    status = 413
    code = error_codes.TOO_LARGE


class WrongHost(ServiceError):
    status = 421
    code = error_codes.WRONG_HOST


class TooManyCalls(ServiceError):
    status = 429
    code = error_codes.TOO_MANY_CALLS


class Unavailable(ServiceError):
    status = 503
    code = error_codes.UNAVAILABLE
    retry_after = 1


def echo(value: object) -> str:
    """A caller's value, fit to stand in a message: short, on one line, and with no secret."""
    return '"' + shorten(mask_secrets(str(value)[:500])[0], 60) + '"'
