"""Failures that a caller may be told about, each with its HTTP status."""

from cully.shared.errors import CullyError
from cully.shared.masking import mask_secrets
from cully.shared.text import shorten


class ServiceError(CullyError):
    status = 500
    retry_after: int | None = None


class InvalidInput(ServiceError):
    status = 400


class NotSignedIn(ServiceError):
    status = 401


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class TooSlow(ServiceError):
    status = 408


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class WrongHost(ServiceError):
    status = 421


class TooManyCalls(ServiceError):
    status = 429


class Unavailable(ServiceError):
    status = 503
    retry_after = 1


def echo(value: object) -> str:
    """A caller's value, fit to stand in a message: short, on one line, and with no secret."""
    return '"' + shorten(mask_secrets(str(value)[:500])[0], 60) + '"'
