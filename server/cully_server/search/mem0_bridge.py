"""Mem0, over our vector table and our embedder. Import it late: that takes seconds."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cully_server.search.embedding import embedder as embedders
from cully_server.search.providers.library import (
    EmbedderConfig,
    EmbedderFactory,
    LlmConfig,
    LlmFactory,
    Memory,
    MemoryConfig,
    VectorStoreConfig,
    VectorStoreFactory,
)
from cully_server.search.scope import Scope

Put = Callable[[int, int, Sequence[float]], None]
Nearest = Callable[[Scope, Sequence[float], int], list[tuple[int, float]]]
_PROVIDER = "cully"


class Mem0Bridge:
    """Blocking calls: run them on a thread."""

    def __init__(self, embedder: embedders.Embedder, put: Put, nearest: Nearest) -> None:
        EmbedderFactory.provider_to_class[_PROVIDER] = f"{__name__}.Embedder"
        VectorStoreFactory.provider_to_class[_PROVIDER] = f"{__name__}.Store"
        LlmFactory.register_provider(_PROVIDER, f"{__name__}.NoLanguageModel")
        # Mem0's validators know only its own providers, hence `model_construct`.
        config = MemoryConfig.model_construct(
            embedder=EmbedderConfig.model_construct(provider=_PROVIDER, config={}),
            llm=LlmConfig.model_construct(provider=_PROVIDER, config={}),
            vector_store=VectorStoreConfig.model_construct(provider=_PROVIDER, config=_StoreConfig(put, nearest)),
            history_db_path=":memory:",
        )
        self.memory = Memory(config)
        self.memory.embedding_model.ours = embedder
        self.memory.db.close()
        self.memory.db = _NoHistory()

    def add(self, text: str, *, project_id: int, job_id: int, part: int, ready: list[float] | None = None) -> None:
        """`ready` is the text's vector if a batch has made it, since Mem0 asks for one text at a time."""
        self.memory.embedding_model.adding.ready = ready
        self.memory.add(text, user_id=f"p{project_id}", metadata={"job_id": job_id, "part": part}, infer=False)

    def search(self, query: str, scope: Scope, limit: int) -> tuple[list[float], list[int]]:
        """The query's vector and the hits. Only server-made ids go into the filter, where `*` is a wildcard."""
        filters = {"user_id": f"p{scope.project_ids[0]}", "scope": scope, "limit": limit}
        found = self.memory.search(query, top_k=limit, filters=filters, threshold=0.0)
        return self.memory.vector_store.asked.vector, [int(hit["id"]) for hit in found["results"]]


class Embedder:
    ours: embedders.Embedder

    def __init__(self, config: object) -> None:
        self.config = config
        self.adding = threading.local()

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.ours.query(text) if memory_action == "search" else self.adding.ready or self.ours.document(text)


@dataclass(frozen=True)
class _StoreConfig:
    put: Put
    nearest: Nearest
    collection_name: str = "note_vectors"

    def model_dump(self) -> dict[str, Any]:
        return {"put": self.put, "nearest": self.nearest}


@dataclass(frozen=True, slots=True)
class _Hit:
    id: int
    score: float
    payload: dict[str, str]


class Store:
    """Holds no text: a hit is a note's `seq`, which is then checked against the live note."""

    def __init__(self, put: Put, nearest: Nearest) -> None:
        self._put = put
        self._nearest = nearest
        # Mem0 does not hand the query's vector back.
        self.asked = threading.local()

    def insert(self, vectors: list[list[float]], payloads: list[dict[str, Any]], ids: list[str]) -> None:
        for vector, payload in zip(vectors, payloads, strict=True):
            self._put(payload["job_id"], payload["part"], vector)

    def search(self, query: str, vectors: list[float], top_k: int, filters: dict[str, Any]) -> list[_Hit]:
        self.asked.vector = vectors
        # Mem0 asks for four times the limit to leave room for its boosts, and drops a hit without `data`.
        found = self._nearest(filters["scope"], vectors, filters["limit"])
        return [_Hit(seq, cosine, {"data": "note"}) for seq, cosine in found]

    def keyword_search(self, query: str, top_k: int, filters: dict[str, Any]) -> None:
        """None turns Mem0's keyword boost off: Cully fuses with its own BM25."""


class NoLanguageModel:
    def __init__(self, config: object) -> None:
        self.config = config

    def generate_response(self, *arguments: object, **options: object) -> str:
        raise RuntimeError("Cully never lets Mem0 call a language model")


class _NoHistory:
    """Mem0's history would be a second copy of every note, out of erasure's reach."""

    def add_history(self, *arguments: object, **options: object) -> None:
        pass
