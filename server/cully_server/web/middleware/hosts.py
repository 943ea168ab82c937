"""Which names the server answers to. A web page can point its own name here, but cannot choose Host or Origin."""

from contextlib import suppress

from cully.shared.addresses import is_loopback
from cully_server.base.addresses import public_url
from cully_server.base.errors import Forbidden, WrongHost
from cully_server.base.settings import Settings


class Hosts:
    def __init__(self, settings: Settings) -> None:
        self._public_url = settings.public_url
        # Without a public address, a server on every interface cannot know its names.
        self._any_name = settings.public_url is None and not is_loopback(settings.host)

    def check(self, host: str, origin: str | None) -> None:
        public = self._public_url
        is_public = public is not None and _name(host) == _name(public)
        if not (is_public or self._any_name or is_loopback(host)):
            if public:
                raise WrongHost("This server does not answer to that name.", f"Call it as {public}.")
            raise WrongHost("This server answers on loopback only.", "Call it as 127.0.0.1, or set CULLY_PUBLIC_URL.")
        if origin is None or origin.lower() == public:
            return
        if is_public or origin.lower().partition("://")[2] != host.lower():
            raise Forbidden("Pages of other sites cannot call Cully.", "Call it without an Origin header.")

    def server_url(self, scheme: str, host: str) -> str:
        """In one spelling, since a token's audience is compared with it."""
        if self._public_url:
            return self._public_url
        called = f"{scheme}://{host.lower()}"
        with suppress(ValueError):
            return public_url(called)
        return called


def _name(address: str) -> str:
    """Without the port, which a proxy may keep, change or drop."""
    host = address.lower().rpartition("://")[2]
    return host.partition("]")[0] if host.startswith("[") else host.partition(":")[0]
