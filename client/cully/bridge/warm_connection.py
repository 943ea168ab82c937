"""Keeps one connection to the server open while hooks are likely to want it."""

import contextlib
import threading
import time
from collections.abc import Callable

from cully.local.credentials import SignIn
from cully.remote.borrowing import route_of
from cully.remote.connections import Connection, Opening

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.remote.connections import Request

# Since the last hook. Time in which the machine slept does not count.
WARM_SECONDS = 3_600.0
# The server closes a connection that has been idle for 30 s. Pings come sooner where something closes it sooner.
PING_SECONDS = 20.0
LEAST_PING_SECONDS = 3.0
TICK_SECONDS = 1.0
_NETWORK_SECONDS = 5
# It carries no token, and the server neither logs it nor asks its database.
_PING: "Request" = ("GET", "/healthz", None, {"User-Agent": "bridge (cully)"})


class WarmConnection:
    """`sign_in` gives that of this moment, or None while nothing may be sent. `show` is told whether one is open."""

    def __init__(self, sign_in: Callable[[], SignIn | None], show: Callable[[bool], None]) -> None:
        self._sign_in, self._show = sign_in, show
        self._changed = threading.Condition()
        self._idle: Connection | None = None
        self._route = ""
        self._lent = 0
        self._is_tended = False
        self._wanted_until = self._opens_at = 0.0
        self._ping_seconds = PING_SECONDS

    def want(self) -> None:
        self._wanted_until = time.monotonic() + WARM_SECONDS

    def show(self) -> None:
        self._show(bool(self._idle or self._lent))

    def take(self, sign_in: SignIn, seconds: float) -> Connection:
        """The open one, or a new one while another hook has that. It must be given back."""
        self.want()
        with self._changed:
            # A ping or an opening that is under way ends sooner than another opening would.
            self._changed.wait_for(lambda: not self._is_tended, seconds / 2)
            connection = self._take_idle(route_of(sign_in))
        connection = connection or Opening(sign_in.url, sign_in.authority, _NETWORK_SECONDS).connection()
        with self._changed:
            self._lent += 1
        return connection

    def give_back(self, sign_in: SignIn, connection: Connection) -> None:
        with self._changed:
            self._lent -= 1
            self._keep(sign_in, connection)

    def keep_warm(self) -> None:
        while True:
            self.tend()
            self.show()
            time.sleep(TICK_SECONDS if time.monotonic() < self._wanted_until else PING_SECONDS)

    def tend(self) -> None:
        with self._changed:
            connection = self._idle = self._take_idle(self._route)
            if not self._is_due(connection):
                return
            sign_in = self._sign_in() if time.monotonic() < self._wanted_until else None
            connection = self._take_idle(route_of(sign_in) if sign_in else "")
            if sign_in is None:
                self._opens_at = time.monotonic() + PING_SECONDS
                return
            self._is_tended = True
        self._opens_at = time.monotonic() + PING_SECONDS
        # A hook that meets the same failure reports it.
        with contextlib.suppress(Exception):
            if connection:
                connection.exchange(_PING, _NETWORK_SECONDS)
            else:
                connection = Opening(sign_in.url, sign_in.authority, _NETWORK_SECONDS).connection()
        with self._changed:
            if connection and self._keep(sign_in, connection):
                self._opens_at = time.monotonic() + LEAST_PING_SECONDS
                # A restart of the server looks like a short limit too, so the pause grows back.
                self._ping_seconds = min(self._ping_seconds * 1.01, PING_SECONDS)
            self._is_tended = False
            self._changed.notify_all()

    def _is_due(self, connection: Connection | None) -> bool:
        if connection is None:
            return not self._lent and self._opens_at <= time.monotonic()
        # Proxies give a new connection less time for its first request.
        return connection.idle_seconds() >= (self._ping_seconds if connection.has_answered else LEAST_PING_SECONDS)

    def _take_idle(self, route: str) -> Connection | None:
        connection, self._idle = self._idle, None
        if connection is None:
            return None
        idle_seconds = connection.idle_seconds()
        # After a sleep it may look open, though the other end has long forgotten it.
        if route == self._route and idle_seconds < PING_SECONDS + 5 * TICK_SECONDS:
            if connection.is_open():
                return connection
            self._ping_seconds = max(min(self._ping_seconds, idle_seconds / 2), LEAST_PING_SECONDS)
        connection.close()
        return None

    def _keep(self, sign_in: SignIn, connection: Connection) -> bool:
        if not connection.is_open():
            connection.close()
            return False
        if self._idle:
            self._idle.close()
        self._idle, self._route = connection, route_of(sign_in)
        return True
