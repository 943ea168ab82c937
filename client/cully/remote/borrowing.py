"""A hook's request on the open connection of a bridge, over a Unix socket. `cully.bridge.lending` is the other end.

The hook names its route, the bridge says whether that is its own, and only then does the hook hand over its request.
So a hook knows when nothing was sent, and may open a connection of its own.
"""

import _socket  # `socket` takes ten times as long to import
import contextlib
import json
import os
import time

from cully.local import time_limits
from cully.local.credentials import SignIn
from cully.local.home import home_path
from cully.remote.connections import ROUTE_VARIABLES
from cully.shared.digest import sha256_hex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from cully.remote.connections import Request, Response

# Bridges outlive an upgrade. Raise this with any change to what the two ends say.
_VERSION = 1
# A socket's time of change says what to expect of it. Where the connection is open, that is the present time.
SILENT, COLD = 0, 1
_MOST_TRIED = 8
# macOS takes 103 bytes, and Linux 107.
_MOST_ADDRESS_BYTES = 100
_MOST_MESSAGE_BYTES = 32 * 1024 * 1024


class Lost(OSError):
    """The request may have reached the server."""


def sockets_folder() -> str:
    return home_path("bridges")


def route_of(sign_in: SignIn) -> str:
    """The same for two processes that would open the same connection, and that understand each other."""
    route = [_VERSION, sign_in.url, sign_in.authority, *(os.environ.get(name, "") for name in ROUTE_VARIABLES)]
    return sha256_hex(json.dumps(route).encode())


def is_offered() -> bool:
    return bool(_sockets())


def borrowed(sign_in: SignIn, request: "Request", ends: float, meanwhile: "Callable[[], None]") -> "Response | None":
    """None if nothing was sent. `TimeoutError` and `Lost` leave that open."""
    route = route_of(sign_in)
    for path in _sockets()[:_MOST_TRIED]:
        if ends <= time.monotonic():
            break
        try:
            bridge = _socket.socket(_socket.AF_UNIX)
        except OSError:
            break  # a sandbox may allow none
        try:
            if _is_willing(bridge, path, route, ends):
                return _exchange(bridge, request, ends, meanwhile)
        finally:
            bridge.close()
    return None


def _sockets() -> list[str]:
    """The user's own, those with an open connection first."""
    found = []
    with contextlib.suppress(OSError), os.scandir(sockets_folder()) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                if status.st_uid == os.geteuid() and status.st_mtime != SILENT and not entry.is_symlink():
                    found.append((status.st_mtime, entry.path))
    return [path for _, path in sorted(found, reverse=True)]


def _is_willing(bridge: _socket.socket, path: str, route: str, ends: float) -> bool:
    soon = time.monotonic() + time_limits.BRIDGE_SECONDS
    try:
        bridge.settimeout(time_limits.BRIDGE_SECONDS)
        at_address(path, bridge.connect)
        send(bridge, route)
        return receive(bridge, min(soon, ends))[0] is True
    except (ConnectionError, TimeoutError, BlockingIOError):
        # It was killed, or suspended with its agent. One that lives puts its own mark back.
        mark(path, SILENT)
    except (OSError, ValueError):
        pass
    return False


def _exchange(
    bridge: _socket.socket, request: "Request", ends: float, meanwhile: "Callable[[], None]"
) -> "Response | None":
    method, path, body, headers = request
    if (seconds := ends - time.monotonic()) <= 0:
        return None
    try:
        bridge.settimeout(seconds)
        send(bridge, {"method": method, "path": path, "headers": headers, "seconds": seconds}, body or b"")
    except OSError:
        return None  # a bridge passes on only a whole request
    meanwhile()
    if ends <= time.monotonic():
        ends = time.monotonic() + time_limits.BRIDGE_SECONDS  # a reply that came in time is still to be read
    try:
        reply, content = receive(bridge, ends)
    except TimeoutError:
        raise
    except (OSError, ValueError) as error:
        raise Lost(0, "the bridge that carried the call has ended") from error
    if "lost" in reply:
        raise Lost(0, reply["lost"])
    return (reply["status"], content, reply["outdated"]) if "status" in reply else None


def mark(path: str, when: float) -> None:
    with contextlib.suppress(OSError):
        os.utime(path, (when, when))


def at_address(path: str, use: "Callable[[str], object]") -> None:
    """A long path fits no socket's address, so it is used from its folder. No other thread may be at work then."""
    if len(os.fsencode(path)) <= _MOST_ADDRESS_BYTES:
        use(path)
        return
    here = os.open(".", os.O_RDONLY)
    try:
        os.chdir(os.path.dirname(path))
        use(os.path.basename(path))
    finally:
        os.fchdir(here)
        os.close(here)


def send(peer: _socket.socket, head: object, body: bytes = b"") -> None:
    message = json.dumps(head).encode() + b"\n" + body
    peer.sendall(len(message).to_bytes(4) + message)


def receive(peer: _socket.socket, ends: float) -> "tuple[Any, bytes]":
    if (size := int.from_bytes(_read(peer, 4, ends))) > _MOST_MESSAGE_BYTES:
        raise ValueError("the message is too long")
    head, _, body = _read(peer, size, ends).partition(b"\n")
    return json.loads(head), body


def _read(peer: _socket.socket, size: int, ends: float) -> bytes:
    data = bytearray()
    while len(data) < size:
        if (seconds := ends - time.monotonic()) <= 0:
            raise TimeoutError
        peer.settimeout(seconds)
        if not (more := peer.recv(min(size - len(data), 256 * 1024))):
            raise ConnectionResetError
        data += more
    return bytes(data)
