"""One of Mem0's embedders, with its answers checked and normalised."""

import json
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

from cully_server.base.mem0_settings import Choice
from cully_server.base.settings import Settings
from cully_server.search.embedding.embedder import EmbedderFailed, fingerprint
from cully_server.search.providers import opening
from cully_server.search.providers.failures import ProviderFailed, explained

# Some endpoints refuse a text that is too long for the model. A note's passages cover what is cut here.
_MOST_CHARACTERS = 1_500
_MOST_DIMENSIONS = 16_000  # pgvector's limit
# What changes the stored vectors, beside the model, its address and its dimensions.
_SHAPING = ("model_kwargs", "memory_add_embedding_type")


class Mem0Embedder:
    def __init__(self, choice: Choice, settings: Settings) -> None:
        self._settings = settings
        try:
            opened = opening.embedder(choice, settings.embedder_timeout)
        except ProviderFailed as error:
            raise EmbedderFailed(error.message, error.hint) from None
        self._mem0, self.model, self.destination = opened.made, opened.model, opened.destination
        self._subject = "the embedder" if opened.is_in_process else "the embedding endpoint"
        # A model's tokenizer fails when two threads use it at once.
        self._turn = threading.Lock() if opened.is_in_process else nullcontext()
        # Measured: Mem0's `embedding_dims` is only a guess for most providers.
        self._dimensions: int | None = None
        self._dimensions = len(self.document("How long is a vector?"))
        # The address counts, since some servers answer with their one model whatever name is asked for.
        place = f"{choice.address or opened.address or choice.provider}/embeddings"
        shaping = [json.dumps(choice.config[name], sort_keys=True) for name in _SHAPING if choice.config.get(name)]
        self.key = f"{self.model}:{self._dimensions}:{fingerprint(place, settings.embedder_document_prefix, *shaping)}"

    def document(self, text: str) -> list[float]:
        return self._embed(self._settings.embedder_document_prefix + text, "add")

    def query(self, text: str) -> list[float]:
        return self._embed(self._settings.embedder_query_prefix + text, "search")

    def batches(self, texts: Iterable[str]) -> Iterator[dict[str, list[float]]]:
        """None: a provider may refuse a whole request for one of its texts."""
        return iter(())

    def _embed(self, text: str, action: str) -> list[float]:
        try:
            with self._turn:
                vector = self._mem0.embed(text[:_MOST_CHARACTERS], action)
            length = math.hypot(*vector)
            if not 0 < length < math.inf or len(vector) > _MOST_DIMENSIONS:
                raise ValueError
        except Exception as error:
            failure = explained(error, self._subject, "EMBEDDER", "answered no usable vector")
            raise EmbedderFailed(failure.message, failure.hint) from None
        if self._dimensions not in (None, len(vector)):
            raise EmbedderFailed(f"{self._subject} changed its model", "The index will rebuild by itself.")
        return [value / length for value in vector]
