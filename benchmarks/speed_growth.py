"""The same calls in the same projects, on a server of one team and on one of ten, in turns."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from benchmarks.speed_bench import Bench, Row, read_through
from benchmarks.speed_client import CallFailed, Timings
from benchmarks.speed_corpus import Project
from benchmarks.speed_pages import PAGES, Visitor
from benchmarks.speed_writes import CLIENTS, crowd

_MOST_GROWTH = 1.2
_MOST_MEGABYTES = 500


def _search(project: Project, bench: Bench, query: str) -> None:
    bench.client.search(project.name, query)


def _search_everywhere(bench: Bench, query: str) -> None:
    bench.client.search("", query, all_projects=True)


def _session(project: Project) -> dict[str, str]:
    return {"session_ref": f"s_{secrets.token_hex(8)}", "project": project.name, "branch": "main"}


def _brief(project: Project, bench: Bench, _: str) -> None:
    if not bench.client.api("POST", "/brief", {"project": project.name, "session": _session(project)})["notes"]:
        raise CallFailed(f"The brief of {project.name} has no note.")


def _prompt(project: Project, bench: Bench, query: str) -> None:
    bench.client.api("POST", "/prompt", {"query": query, "session": _session(project)})


def _status(bench: Bench, _: str) -> None:
    bench.client.api("GET", "/status")


def _in_turns(benches: Sequence[Bench], call: Callable[[Bench, str], None], queries: list[str]) -> list[Timings]:
    """Each goes first as often as second."""
    timings = [Timings() for _ in benches]
    for number, query in enumerate(queries):
        for bench, timing in list(zip(benches, timings, strict=True))[:: 1 if number % 2 else -1]:
            timing.time(call, bench, query)
    return timings


def growth(base: Bench, large: Bench) -> Iterator[Row]:
    corpus = base.corpus
    # Again: a system may have dropped what went unused while the earlier sections ran on the smaller server alone.
    for bench in (base, large):
        read_through(bench.server.home)

    def row(what: str, call: Callable[[Bench, str], None], project: Project, count: int, *, judged: bool) -> Row:
        _in_turns((base, large), call, corpus.queries(project, base.scaled(count // 4, 8), f"warm up {what}"))
        before, after = _in_turns((base, large), call, corpus.queries(project, base.scaled(count, 20), what))
        base.figures.setdefault("growth", {})[what] = {"base_ms": before.median, "large_ms": after.median}
        ratio = after.median / before.median
        return Row(
            f"{what}, among {large.corpus.size:,} notes over {corpus.size:,}",
            f"{ratio:.2f}x ({after.median:.1f} ms over {before.median:.1f} ms; p95 {after.p95 / before.p95:.2f}x)",
            *((f"at most {_MOST_GROWTH}x", ratio <= _MOST_GROWTH) if judged else ("", None)),
            before.errors + after.errors,
        )

    for name, call, count in (("`auto` search", _search, 120), ("brief", _brief, 60), ("prompt", _prompt, 40)):
        for project in corpus.measured:
            what = f"Median {name} in a project of {project.size:,}"
            yield row(what, partial(call, project), project, count, judged=call is not _prompt)
    yield row("Median `auto` search of all projects", _search_everywhere, corpus.measured[2], 30, judged=False)
    yield row("Median status", _status, corpus.measured[0], 30, judged=False)


def memory(large: Bench) -> Iterator[Row]:
    """Since its start, and so after whatever this run has asked of it. The measured projects get no new note."""
    calls, corpus = Timings(), large.corpus
    took = crowd(large, calls, large.scaled(10, 2), secrets.token_hex(), corpus.projects[len(corpus.measured) :])
    rate = len(calls.milliseconds) / took
    with closing(Visitor(large, keep_activity=True)) as visitor:
        for pattern, holds in PAGES.values():
            calls.time(visitor.visit, visitor.address(pattern), holds)
    large.figures["large_server_mb"] = megabytes = _peak_bytes(large.server.process.pid) / 1e6
    yield Row(
        f"The server's peak memory with {corpus.size:,} notes, without PostgreSQL",
        f"{megabytes:.0f} MB, after every page and {CLIENTS} clients at {rate:.0f} calls a second",
        *(f"under {_MOST_MEGABYTES} MB", megabytes < _MOST_MEGABYTES, calls.errors),
    )


def _peak_bytes(pid: int) -> int:
    """Only Linux keeps the peak. Elsewhere this is what the process holds now."""
    if not psutil.LINUX:
        return psutil.Process(pid).memory_info().rss
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
