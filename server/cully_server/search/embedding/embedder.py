"""What Cully asks of an embedder."""

import hashlib
from typing import Protocol

from cully.shared.errors import CullyError


class EmbedderFailed(CullyError):
    """Every member may read the message, so it holds no path, key or text."""


class Embedder(Protocol):
    """Blocking calls that answer unit vectors. `key` changes with anything that changes a stored vector."""

    key: str

    def document(self, text: str) -> list[float]: ...

    def query(self, text: str) -> list[float]: ...


def fingerprint(*facts: str) -> str:
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:16]
