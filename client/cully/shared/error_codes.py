"""The stable names of errors. Callers match on these, and never on an error's words."""

MEANINGS: dict[str, str] = {}
"""Of the codes that the server answers with."""


def _code(name: str, meaning: str) -> str:
    MEANINGS[name] = meaning
    return name


INVALID_INPUT = _code("invalid_input", "The input is wrong.")
FUTURE_DATE = _code("future_date", "A note's date is more than a day ahead of the server's clock.")
NOT_SIGNED_IN = _code("not_signed_in", "There is no token, or it has expired, or its member must sign in again.")
TOKEN_UNKNOWN = _code("token_unknown", "The server does not know the token, or it was revoked.")
FORBIDDEN = _code("forbidden", "Not allowed for this caller.")
NOT_FOUND = _code("not_found", "Not found, or not visible to this caller.")
NO_SUCH_ROUTE = _code("no_such_route", "The API has no such path, or the path no such method.")
TOO_SLOW = _code("too_slow", "The request did not arrive in time.")
CONFLICT = _code("conflict", "It conflicts with what is stored.")
TOO_LARGE = _code("too_large", "The body is past its limit.")
WRONG_HOST = _code("wrong_host", "The server does not answer under this host name.")
TOO_MANY_CALLS = _code("too_many_calls", "Past a rate limit.")
FAILED = _code("failed", "The server failed on this call. Its log has the cause.")
UNAVAILABLE = _code("unavailable", "The database is away, or the server is overloaded.")
DISK_FULL = _code("disk_full", "The database's disk is full.")
SIGN_INS_HELD = _code("sign_ins_held", "The sign-ins of a restored backup are held.")

# The client's own, where the server has said nothing.
UNREACHABLE = "unreachable"
PROJECT_UNSETTLED = "project_unsettled"
OTHER = "other"
