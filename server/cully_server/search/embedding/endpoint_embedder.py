"""The embedder behind an OpenAI-compatible `/embeddings`, such as Ollama's."""

import math

import httpx2
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from cully.shared.addresses import is_loopback
from cully_server.base.settings import Settings
from cully_server.search.embedding.embedder import EmbedderFailed, fingerprint

# Some endpoints refuse a text that is too long for the model. A note's passages cover what is cut here.
_MOST_CHARACTERS = 1_500
_MOST_DIMENSIONS = 16_000  # pgvector's limit
_CHECK_ADDRESS = "Check that it runs, and CULLY_EMBEDDER_URL, which usually ends in /v1."
_CHECK_KEY = "Check CULLY_EMBEDDER_KEY."
_FIXES = {401: _CHECK_KEY, 403: _CHECK_KEY, 404: f"Check that it has CULLY_EMBEDDER_MODEL. {_CHECK_ADDRESS}"}


class _Embedding(BaseModel):
    embedding: list[FiniteFloat] = Field(min_length=1, max_length=_MOST_DIMENSIONS)


class _Reply(BaseModel):
    data: list[_Embedding] = Field(min_length=1, max_length=1)


class EndpointEmbedder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._url = f"{settings.embedder_url}/embeddings"
        key = settings.embedder_key
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else None,
            timeout=settings.embedder_timeout,
            follow_redirects=False,
            # A client with a transport of its own ignores the proxy variables.
            transport=httpx2.HTTPTransport() if is_loopback(self._url) else None,
        )
        self._dimensions: int | None = None
        try:
            self._dimensions = len(self.document("How long is a vector?"))
        except EmbedderFailed:
            self._client.close()
            raise
        # The address counts, since some servers answer with their one model whatever name is asked for.
        found = fingerprint(self._url, settings.embedder_document_prefix)
        self.key = f"{settings.embedder_model}:{self._dimensions}:{found}"

    def document(self, text: str) -> list[float]:
        return self._embed(self._settings.embedder_document_prefix + text)

    def query(self, text: str) -> list[float]:
        return self._embed(self._settings.embedder_query_prefix + text)

    def _embed(self, text: str) -> list[float]:
        body = {"model": self._settings.embedder_model, "input": [text[:_MOST_CHARACTERS]]}
        # Neither the library's words nor the endpoint's are passed on: they may quote the key or the text.
        try:
            reply = self._client.post(self._url, json=body)
        except httpx2.TimeoutException:
            fix = "Check its load, or raise CULLY_EMBEDDER_TIMEOUT."
            raise EmbedderFailed("the embedding endpoint did not answer in time", fix) from None
        except httpx2.HTTPError:
            raise EmbedderFailed("the embedding endpoint cannot be reached", _CHECK_ADDRESS) from None
        if not reply.is_success:
            fix = _FIXES.get(reply.status_code, _CHECK_ADDRESS if reply.is_redirect else "See the endpoint's log.")
            raise EmbedderFailed(f"the embedding endpoint answered {reply.status_code}", fix)
        try:
            vector = _Reply.model_validate_json(reply.content).data[0].embedding
        except ValidationError:
            vector = []
        length = math.hypot(*vector)
        if not 0 < length < math.inf:
            raise EmbedderFailed("the embedding endpoint answered no usable vector", _CHECK_ADDRESS)
        if self._dimensions not in (None, len(vector)):
            raise EmbedderFailed("the embedding endpoint changed its model", "The index will rebuild by itself.")
        return [value / length for value in vector]
