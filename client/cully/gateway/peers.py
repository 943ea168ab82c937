"""Which of this machine's users is at the other end of a loopback connection. Linux tells."""

import os
import socket
import struct

Address = tuple[str, int]

# A client with an IPv6 socket reaches 127.0.0.1 under a mapped address, and is in the second table.
_TABLES = {"/proc/net/tcp": b"", "/proc/net/tcp6": bytes(10) + b"\xff\xff"}
# The kernel lists in pieces, and can skip a row while other sockets close.
_READINGS = 3


def is_own_or_root(client: Address, server: Address) -> bool:
    owners = (_owner(client, server) for _ in range(_READINGS))
    return next((owner for owner in owners if owner is not None), None) in (0, os.geteuid())


def _owner(client: Address, server: Address) -> int | None:
    for table, prefix in _TABLES.items():
        if not os.path.exists(table):
            continue
        ends = f" {_as_listed(prefix, client)} {_as_listed(prefix, server)} "
        with open(table, encoding="ascii") as rows:
            for row in rows:
                if ends in row:
                    uid, _, inode = row.split()[7:10]
                    # A socket that its program has closed has no inode, and may be listed as root's.
                    if inode != "0":
                        return int(uid)
    return None


def _as_listed(prefix: bytes, address: Address) -> str:
    words = struct.iter_unpack("=I", prefix + socket.inet_aton(address[0]))
    return "".join(f"{word:08X}" for (word,) in words) + f":{address[1]:04X}"
