"""What Cully asks of an embedder."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Protocol

from cully.shared.errors import CullyError


class EmbedderFailed(CullyError):
    """Every member may read the message, so it holds no path, key or text."""


class Embedder(Protocol):
    """Blocking calls that answer unit vectors. `key` changes with anything that changes a stored vector."""

    key: str

    def document(self, text: str) -> list[float]: ...

    def query(self, text: str) -> list[float]: ...

    def batches(self, texts: Iterable[str]) -> Iterator[dict[str, list[float]]]:
        """What `document` would answer, for only those texts that cost less together. Each step is one call."""


def fingerprint(*facts: str) -> str:
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:16]
