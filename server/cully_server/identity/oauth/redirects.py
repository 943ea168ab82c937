"""Where a code may be sent. Addresses are read as a browser reads them."""

import re
from urllib.parse import urlencode

from pydantic import AnyUrl

from cully.shared.addresses import is_loopback
from cully_server.identity.agents import APP_REDIRECT
from cully_server.identity.oauth.models import Refusal

MOST_REDIRECTS = 10
REDIRECT_CHARS = 500


def check(redirects: list[AnyUrl]) -> None:
    if not 0 < len(redirects) <= MOST_REDIRECTS or any(len(str(each)) > REDIRECT_CHARS for each in redirects):
        raise Refusal(
            "invalid_redirect_uri", f"Give 1 to {MOST_REDIRECTS} redirects, each within {REDIRECT_CHARS} characters."
        )
    if not all(map(_allowed, redirects)):
        raise Refusal(
            "invalid_redirect_uri",
            f"A redirect is HTTPS, HTTP on loopback or {'://'.join(APP_REDIRECT)}, with no user name or fragment.",
        )


def matches(registered: AnyUrl, asked: AnyUrl) -> bool:
    """Exactly, but a program on the user's machine listens on whichever port is free (RFC 8252, 7.3)."""
    if not (_on_loopback(registered) and _allowed(asked)):
        return asked == registered
    return all(getattr(asked, part) == getattr(registered, part) for part in ("scheme", "host", "path", "query"))


def is_local(redirect: AnyUrl) -> bool:
    """Whether it leads to a program on the user's machine."""
    return _on_loopback(redirect) or (redirect.scheme, redirect.host) == APP_REDIRECT


def with_answer(redirect: str, **answer: str | None) -> str:
    """The redirect's own query stays as it is."""
    query = urlencode({name: value for name, value in answer.items() if value is not None})
    return f"{redirect}{'&' if '?' in redirect else '?'}{query}"


def _allowed(redirect: AnyUrl) -> bool:
    if redirect.username or redirect.password or redirect.fragment is not None:
        return False
    plain_host = re.fullmatch(r"[a-z0-9._-]+|\[[0-9a-f:]+\]", redirect.host or "")
    return bool(plain_host) and (redirect.scheme == "https" or is_local(redirect))


def _on_loopback(redirect: AnyUrl) -> bool:
    return redirect.scheme in ("http", "https") and is_loopback(redirect.host or "")
