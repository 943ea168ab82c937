"""Semantic recall as the rest of the server sees it: loaded in the background, and never in the way."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from cully_server.base.background import on_daemon_thread
from cully_server.base.logs import log
from cully_server.base.pool import Database
from cully_server.base.settings import DEFAULT_MODEL, Settings
from cully_server.search import calibration, passages, vectors
from cully_server.search.candidates import Candidate
from cully_server.search.embedding.choice import open_embedder
from cully_server.search.embedding.embedder import Embedder, EmbedderFailed
from cully_server.search.jobs import Job
from cully_server.search.scope import Scope

if TYPE_CHECKING:
    from cully_server.search.mem0_bridge import Mem0Bridge

T = TypeVar("T")
_RELOAD_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 15
_BACKLOG_NICENESS = 10
# A container shows its host's cores, and more threads would spend the quota that searches need.
_MOST_BACKLOG_THREADS = 2
_DATABASE_SECONDS = 45


class SemanticState(BaseModel):
    state: Literal["loading", "ready", "unavailable"]
    model: str
    detail: str | None = None
    fix: str | None = None
    provider: str | None = Field(None, description="Set if the embedder is one of Mem0's.")
    destination: str | None = Field(None, description="Where notes and queries go, unless they stay in the server.")


class SemanticUnavailable(Exception):
    """Carries the reason, in words for the caller."""


@dataclass(frozen=True, slots=True)
class Nearest:
    """The query's vector, and the notes nearest to it, best first."""

    vector: list[float]
    seqs: list[int]


@dataclass(frozen=True, slots=True)
class _Loaded:
    embedder: Embedder
    scale: calibration.Scale
    mem0: "Mem0Bridge"


class Semantic:
    """`model` is the key of this server's vectors, and is empty until the embedder has loaded."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._loop = asyncio.get_running_loop()
        self._loaded: _Loaded | None = None
        self._downloading = False
        self._failure: EmbedderFailed | None = None
        self._in_doubt = False
        # Never the default executor: threads that wait for the database would starve its host lookups.
        self._searching = ThreadPoolExecutor(min(8, (os.cpu_count() or 1) + 1), "cully-search")
        self._indexing = ThreadPoolExecutor(1, "cully-index")
        # A provider's rate limit is the operator's to spend, so it gets one call at a time.
        self.backlog_threads = 1 if settings.chosen_embedder else min(_MOST_BACKLOG_THREADS, os.cpu_count() or 1)
        self._bulk_indexing = ThreadPoolExecutor(self.backlog_threads, "cully-backlog", _give_way)
        self._made: dict[int, list[Sequence[float]]] = {}
        self.has_loaded = asyncio.Event()
        self._waiting: set[Future[Any]] = set()
        # Whether the index is for another server's model.
        self.displaced = False

    @property
    def model(self) -> str:
        return self._loaded.embedder.key if self._loaded else ""

    @property
    def state(self) -> SemanticState:
        state = partial(SemanticState, model=self._settings.embedder_model)
        if choice := self._settings.chosen_embedder:
            opened = self._loaded.embedder if self._loaded else None
            model = getattr(opened, "model", str(choice.config.get("model", "")))
            state = partial(
                state, model=model, provider=choice.provider, destination=getattr(opened, "destination", None)
            )
        if self._failure:
            return state(state="unavailable", detail=self._failure.message, fix=self._failure.hint)
        if self._loaded is None:
            return state(
                state="loading", detail="the model is downloading" if self._downloading else "the model is loading"
            )
        if self.displaced:
            detail, fix = "another server indexes with another model", "Give every server the same embedder settings."
            return state(state="unavailable", detail=detail, fix=fix)
        return state(state="ready")

    async def load(self) -> None:
        """Returns once the embedder works. A failure shows in `state`, and is tried again."""
        pause = 1 if self._settings.chosen_embedder else _RELOAD_SECONDS
        while True:
            try:
                self._loaded = await on_daemon_thread(self._build)
                break
            except Exception as error:
                self._fail(error)
                await asyncio.sleep(pause)
                pause = max(pause, min(2 * pause, _LONGEST_PAUSE_SECONDS))
        self._failure, self._in_doubt = None, False
        self.has_loaded.set()
        log.info("model_ready", model=self.state.model, key=self.model)

    async def recover(self) -> bool:
        """After a failed call, returns once the embedder works, and says whether it was down for every text."""
        if not self._in_doubt or self._loaded is None:
            return False
        self._in_doubt = False
        try:
            await on_daemon_thread(partial(self._loaded.embedder.document, "Are you there?"))
        except EmbedderFailed as error:
            self._fail(error)
            await self.load()
            return True
        return False

    async def search(self, query: str, scope: Scope, limit: int) -> Nearest:
        return Nearest(*await self._ask(lambda loaded: loaded.mem0.search(query, scope, limit)))

    async def vector(self, query: str) -> list[float]:
        return await self._ask(lambda loaded: loaded.embedder.query(query))

    async def document(self, text: str) -> list[float]:
        return await self._ask(lambda loaded: loaded.embedder.document(text))

    async def _ask(self, work: Callable[[_Loaded], T]) -> T:
        if self._loaded is None or self._failure or self.displaced:
            raise SemanticUnavailable(self.state.detail)
        try:
            async with asyncio.timeout(self._settings.semantic_timeout):
                return await self._loop.run_in_executor(self._searching, work, self._loaded)
        except TimeoutError:
            self._in_doubt = True
            raise SemanticUnavailable("it took too long") from None
        except EmbedderFailed as error:
            self._in_doubt = True
            raise SemanticUnavailable(error.message) from None
        except Exception as error:
            log.warning("semantic_search_failed", error=error)
            raise SemanticUnavailable("it failed") from None

    def on_the_default_scale(self, each: Candidate) -> Candidate:
        """With the cosine that the default model would have given."""
        cosine = None if each.cosine is None else self.rescaled(each.cosine)
        return each if cosine == each.cosine else replace(each, cosine=cosine)

    def rescaled(self, cosine: float) -> float:
        return self._loaded.scale.to_default(cosine) if self._loaded else cosine

    async def embed_ahead(self, jobs: Sequence[Job]) -> dict[str, list[float]]:
        """Vectors for `index`, of the parts that cost less in batches. If that fails, each note tries by itself."""
        assert self._loaded is not None, "the indexer waits for `load`"
        batches = self._loaded.embedder.batches(text for job in jobs for text in _parts(job))
        ready: dict[str, list[float]] = {}
        try:
            while batch := await self._loop.run_in_executor(self._thread_for(jobs[0]), next, batches, None):
                ready |= batch
        except Exception as error:
            log.warning("batch_not_embedded", error=error)
        return ready

    async def index(self, job: Job, ready: dict[str, list[float]]) -> list[Sequence[float]]:
        """The vector of each of the note's parts."""
        assert self._loaded is not None, "the indexer waits for `load`"
        mem0 = self._loaded.mem0

        def add_parts() -> None:
            for part, text in enumerate(_parts(job)):
                mem0.add(text, project_id=job.project_id, job_id=job.id, part=part, ready=ready.get(text))

        made = self._made[job.id] = []
        try:
            await self._loop.run_in_executor(self._thread_for(job), add_parts)
        except EmbedderFailed:
            self._in_doubt = True
            raise
        finally:
            del self._made[job.id]
        return made

    async def close(self) -> None:
        for waiting in self._waiting.copy():
            waiting.cancel()
        for executor in (self._searching, self._indexing, self._bulk_indexing):
            await asyncio.to_thread(executor.shutdown, cancel_futures=True)

    def _thread_for(self, job: Job) -> ThreadPoolExecutor:
        return self._bulk_indexing if job.backlog else self._indexing

    def _fail(self, error: Exception) -> None:
        fix = "Check CULLY_EMBEDDER_MODEL, and for a hub name that huggingface.co can be reached."
        failure = error if isinstance(error, EmbedderFailed) else EmbedderFailed("the model could not be loaded", fix)
        self._failure = failure
        model = self.state.model
        log.warning(
            "model_unavailable", model=model, cause=failure.message, kind=type(error).__name__, fix=failure.hint
        )

    def _announce_download(self) -> None:
        if not self._downloading:
            self._downloading = True
            print(f"Downloading {self._settings.embedder_model}, once. Text search works meanwhile.", file=sys.stderr)

    def _build(self) -> _Loaded:
        embedder = open_embedder(self._settings, self._announce_download)
        embedder.query("warm up")
        is_default = embedder.key == DEFAULT_MODEL and not self._settings.embedder_query_prefix
        scale = calibration.DEFAULT_SCALE if is_default else calibration.measure(embedder)

        from cully_server.search.mem0_bridge import Mem0Bridge

        mem0 = Mem0Bridge(embedder, self._put, partial(self._nearest, embedder.key))
        return _Loaded(embedder, scale, mem0)

    def _put(self, job_id: int, _part: int, vector: Sequence[float]) -> None:
        """Mem0 hands over one part at a time, and a note's parts are written together.

        Once `index` is cancelled this raises, so a server that stops does not wait for the rest of a long note.
        """
        self._made[job_id].append(vector)

    def _nearest(self, model: str, scope: Scope, vector: Sequence[float], limit: int) -> list[tuple[int, float]]:
        """Mem0's store is synchronous, and the pool lives on the event loop."""

        async def run() -> list[tuple[int, float]]:
            async with self._database.connection() as connection:
                return await vectors.nearest(connection, scope, model, vector, limit)

        future = asyncio.run_coroutine_threadsafe(run(), self._loop)
        self._waiting.add(future)
        try:
            return future.result(_DATABASE_SECONDS)
        finally:
            self._waiting.discard(future)


def _parts(job: Job) -> list[str]:
    return passages.parts(job.texts) + job.occasions


def _give_way() -> None:
    """Lets searches have the processor first. Only Linux has a niceness for each thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            thread = threading.get_native_id()
            os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _BACKLOG_NICENESS)
