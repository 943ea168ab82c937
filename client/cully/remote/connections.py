"""Connections to the server: opening one, a request on it, and whether it can take another."""

import _thread
import os
import time

from cully.shared.addresses import is_loopback
from cully.shared.cached import OUTDATED_HEADER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from http.client import HTTPConnection
    from socket import socket
    from ssl import SSLContext
    from typing import TypeAlias, TypeVar

    Result = TypeVar("Result")
    Request: TypeAlias = tuple[str, str, bytes | None, dict[str, str]]
    """The method, the path below the server's address, the body and the headers."""
    Response: TypeAlias = tuple[int, bytes, str | None]
    """The status, the body, and the cached notes that are out of date."""

# Besides the sign-in, these decide where a connection leads and whom it trusts.
ROUTE_VARIABLES = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR")
_MOST_REPLY_BYTES = 4 * 1024 * 1024


def in_background(work: "Callable[[], Result]") -> "Callable[[float], Result | None]":
    """Starts `work`, and gives a function that waits so many seconds for its result. Nothing else waits for it."""
    results: list[Result] = []
    errors: list[Exception] = []
    done = _thread.allocate_lock()

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)
        done.release()

    def result(seconds: float) -> "Result | None":
        if not done.acquire(timeout=max(seconds, 0)):
            return None
        if errors:
            raise errors[0]
        return results[0]

    done.acquire()
    _thread.start_new_thread(run, ())
    return result


class Connection:
    """It is open once it is made, and never opens again by itself. So a request on it is sent once at most."""

    def __init__(self, http: "HTTPConnection", base: str) -> None:
        self._http, self._base = http, base
        self._http.auto_open = 0
        self.has_answered = False
        self._used_at = time.time(), time.monotonic()

    def exchange(self, request: "Request", seconds: float) -> "Response":
        method, path, body, headers = request
        try:
            self._http.sock.settimeout(seconds)
            self._http.request(method, self._base + path, body, headers)
            with self._http.getresponse() as reply:
                content = reply.read(_MOST_REPLY_BYTES)
                if not reply.isclosed():
                    self.close()  # the rest would be taken for the next reply
        except BaseException:
            self.close()
            raise
        self.has_answered, self._used_at = True, (time.time(), time.monotonic())
        return reply.status, content, reply.getheader(OUTDATED_HEADER)

    def idle_seconds(self) -> float:
        """By both clocks: one stands still while a laptop sleeps, and the other can be set back."""
        return max(time.time() - self._used_at[0], time.monotonic() - self._used_at[1])

    def is_open(self) -> bool:
        """As far as this end has heard. An idle connection has something to read only when it ends."""
        from ssl import SSLWantReadError

        if self._http.sock is None:
            return False
        try:
            self._http.sock.settimeout(0)
            self._http.sock.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | SSLWantReadError)
        return False

    def close(self) -> None:
        self._http.close()


class Opening:
    """A connection on its way. Its round trips pass in the background, while the imports and the authorities load."""

    def __init__(self, url: str, authority: str | None, seconds: float) -> None:
        from socket import create_connection
        from urllib.parse import urlsplit

        server = urlsplit(url)
        self._is_secure, self._base = server.scheme == "https", server.path
        self._address = server.hostname or "", server.port or (443 if self._is_secure else 80)
        self._authority, self._seconds = authority, seconds
        self._proxy = _proxy(server.netloc) if self._is_secure and not is_loopback(url) else None
        if not self._proxy:
            self._connected = in_background(lambda: create_connection(self._address, seconds))
            self._secured = in_background(self._secure)

    def connection(self) -> Connection:
        if self._proxy:
            return Connection(_through(self._proxy, self._address, self._authority, self._seconds), self._base)
        from http.client import HTTPConnection, HTTPSConnection

        # Connecting may take that long, and so may the handshake.
        if (secured := self._secured(2 * self._seconds)) is None:
            raise TimeoutError
        sock, context = secured
        http = HTTPSConnection(*self._address, context=context) if context else HTTPConnection(*self._address)
        http.sock = sock
        return Connection(http, self._base)

    def _secure(self) -> "tuple[socket, SSLContext | None]":
        from socket import IPPROTO_TCP, TCP_NODELAY

        context = _tls_context(self._authority) if self._is_secure else None
        if (plain := self._connected(self._seconds)) is None:
            raise TimeoutError
        plain.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        return context.wrap_socket(plain, server_hostname=self._address[0]) if context else plain, context


def _through(proxy: str, address: tuple[str, int], authority: str | None, seconds: float) -> "HTTPConnection":
    from http.client import HTTPSConnection
    from urllib.parse import unquote, urlsplit

    via, headers = urlsplit(proxy if "//" in proxy else f"//{proxy}"), {}
    if via.username:
        from base64 import b64encode

        secret = unquote(f"{via.username}:{via.password or ''}").encode()
        headers["Proxy-Authorization"] = f"Basic {b64encode(secret).decode()}"
    http = HTTPSConnection(via.hostname or "", via.port or 80, timeout=seconds, context=_tls_context(authority))
    http.set_tunnel(*address, headers)
    try:
        http.connect()
    except BaseException:
        http.close()
        raise
    return http


def _tls_context(authority: str | None) -> "SSLContext":
    import ssl

    from cully.local.tls import also_trusting

    return also_trusting(ssl.create_default_context(), authority)


def _proxy(host: str) -> str | None:
    proxy = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not proxy:
        return None
    from urllib.request import proxy_bypass

    return None if proxy_bypass(host) else proxy
