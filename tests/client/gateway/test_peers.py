import os
import socket
import sys

import pytest

from cully.gateway.peers import is_own_or_root

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lists a socket's owner.")
NOBODY = 65534


def test_another_users_connection_is_refused(gateway, monkeypatch):
    if os.geteuid() == 0:
        os.seteuid(NOBODY)
        try:
            client = socket.socket()
        finally:
            os.seteuid(0)
    else:
        # Only root can make another user's socket, so the gateway is the other user.
        client = socket.socket()
        monkeypatch.setattr(os, "geteuid", lambda: NOBODY)
    with client:
        client.connect(("127.0.0.1", gateway.port))
        client.sendall(b"GET /v1/models HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        with client.makefile("rb") as stream:
            answer = stream.read()
    assert answer.startswith(b"HTTP/1.1 403") and b"only the user who started it" in answer


@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_ones_own_socket_is_known_until_it_is_closed(host):
    if ":" in host and not os.path.exists("/proc/net/tcp6"):
        pytest.skip("This machine has no IPv6.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection((host, listener.getsockname()[1]))
        accepted, address = listener.accept()
        with accepted:
            assert is_own_or_root(address, listener.getsockname())
            client.close()
            assert not is_own_or_root(address, listener.getsockname())
