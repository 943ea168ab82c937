"""What `/metrics` tells Prometheus. Every label comes from a fixed list, never from a caller."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from cully_server.base.pool import Database
from cully_server.identity.access import Caller
from cully_server.search import jobs
from cully_server.search.semantic import Semantic

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self, database: Database, semantic: Semantic) -> None:
        self._database = database
        self._semantic = semantic
        self._registry = ours = CollectorRegistry()
        ProcessCollector(registry=ours)
        self._requests = Counter("cully_requests", "HTTP requests.", ["route", "status"], registry=ours)
        self._request_seconds = Histogram(
            "cully_request_seconds", "Their delay.", ["route"], buckets=_SECONDS, registry=ours
        )
        self._tool_calls = Counter("cully_tool_calls", "MCP tool calls.", ["tool", "outcome"], registry=ours)
        self._tool_seconds = Histogram("cully_tool_seconds", "Their delay.", ["tool"], buckets=_SECONDS, registry=ours)
        self._backlog = Gauge("cully_index_backlog", "Notes that wait for the indexer.", registry=ours)
        self._backlog_age = Gauge("cully_index_oldest_seconds", "How long the oldest has waited.", registry=ours)
        self._pool = Gauge("cully_pool_connections", "Database connections.", ["state"], registry=ours)
        self._semantic_ready = Gauge("cully_semantic_ready", "1 while semantic recall works.", registry=ours)

    def request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._request_seconds.labels(route).observe(seconds)

    def tool_call(self, tool: str, outcome: str, seconds: float) -> None:
        self._tool_calls.labels(tool, outcome).inc()
        self._tool_seconds.labels(tool).observe(seconds)

    async def exposition(self, caller: Caller) -> bytes:
        for state, count in self._database.usage().items():
            self._pool.labels(state).set(count)
        self._semantic_ready.set(self._semantic.state.state == "ready")
        async with self._database.reserve.connection() as connection:
            self._backlog.set(await jobs.pending(connection, caller))
            self._backlog_age.set(await jobs.longest_wait(connection, caller))
        return generate_latest(self._registry)
