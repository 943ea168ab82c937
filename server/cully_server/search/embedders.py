"""What Cully asks of an embedder, and the choice of one from the settings."""

import hashlib
from collections.abc import Callable
from typing import Protocol

from cully.shared.errors import CullyError
from cully_server.base.settings import Settings


class EmbedderFailed(CullyError):
    """Every member may read the message, so it holds no path, key or text."""


class Embedder(Protocol):
    """Blocking calls that answer unit vectors. `key` changes with anything that changes a stored vector."""

    key: str

    def document(self, text: str) -> list[float]: ...

    def query(self, text: str) -> list[float]: ...


def fingerprint(*facts: str) -> str:
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:16]


def open_embedder(settings: Settings, on_download: Callable[[], None]) -> Embedder:
    """Imports its libraries only now, which takes a while."""
    if settings.embedder_url:
        from cully_server.search.endpoint import EndpointEmbedder

        return EndpointEmbedder(settings)

    from cully_server.search import embedder

    files = embedder.local_files(settings.embedder_model, settings.embedder_file)
    if files is None:
        on_download()
        files = embedder.download(settings.embedder_model, settings.embedder_file)
    return embedder.OnnxEmbedder(files, settings)
