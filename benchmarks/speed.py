"""Times a real `cully serve` that holds 100,000 notes in 500 projects, over HTTP MCP, beside stock Mem0.

The floor of a search is embedding its query with the server's model, plus an MCP `ping` that is authenticated
like any call. `speed_corpus` says how the notes and their vectors are made.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import speed_pages, speed_reads, speed_writes
from benchmarks.hardware import hardware
from benchmarks.speed_bench import Bench, Row
from benchmarks.speed_client import Client, Timings
from benchmarks.speed_corpus import Corpus, VectorMaker, default_model
from benchmarks.speed_database import Database
from benchmarks.speed_mem0 import StockMem0
from cully_server.base.settings import DEFAULT_MODEL
from harness.servers import Server

# Reads come first: they need the seeded notes as they were loaded.
ROWS = ("disk", "growth", "search", "recall", "everywhere", "pages", "log", "fresh", "concurrent", "import")
_STARTED = time.monotonic()


def _progress(step: str) -> None:
    print(f"{time.monotonic() - _STARTED:4.0f} s  {step}", file=sys.stderr, flush=True)


def _start(stack: ExitStack, home: Path, scale: float) -> Bench:
    server = Server(home)
    stack.callback(server.stop)
    server.start()
    embed, words = default_model()
    database = stack.enter_context(closing(Database(server.direct_url)))
    client = stack.enter_context(closing(Client(server.url, server.admin.with_agent_token().token)))
    return Bench(server, database, client, Corpus(words, scale), embed, scale)


def _load(bench: Bench, *, with_growth: bool) -> tuple[Timings, Timings] | None:
    """Unless the database was kept. Answers the searches at a tenth of the notes."""
    database, corpus = bench.database, bench.corpus
    loaded, at_a_tenth = database.seeded_notes(), None
    if loaded not in (0, corpus.size):
        raise SystemExit(f"The kept database has {loaded:,} notes, not {corpus.size:,}. Use another --keep or --scale.")
    database.forget_added()
    model = database.model_of(bench.client.log("example.com/speed/probe", {"summary": "Names the model's key"}))
    database.forget_added()
    if not loaded:
        _progress("embedding the topics")
        maker, (first, rest) = VectorMaker(corpus, bench.embed), corpus.stages()
        _progress(f"loading {len(first):,} notes")
        database.load(corpus, maker, model, first)
        if with_growth:
            database.settle(model)
            at_a_tenth = speed_reads.small_project(bench, "at a tenth")
        _progress(f"loading {len(rest):,} more")
        database.load(corpus, maker, model, rest)
    _progress("waiting for the server's graphs")
    database.settle(model)
    return at_a_tenth


def _pages(bench: Bench) -> Iterator[Row]:
    with ExitStack() as stack:
        small = _start(stack, bench.server.home / "small", speed_pages.SMALL_SCALE)
        _load(small, with_growth=False)
        yield from speed_pages.pages(small, bench)


def _measure(stack: ExitStack, bench: Bench, chosen: list[str]) -> Iterator[Row]:
    database, at_a_tenth = bench.database, _load(bench, with_growth="growth" in chosen)
    measures: dict[str, Callable[[Bench], Iterator[Row]]] = {
        "disk": speed_reads.disk,
        "growth": partial(speed_reads.growth, at_a_tenth=at_a_tenth),
        "search": speed_reads.search,
        "everywhere": speed_reads.recall_everywhere,
        "pages": _pages,
        "log": speed_writes.log,
        "fresh": speed_writes.fresh,
        "concurrent": speed_writes.concurrent,
        "import": speed_writes.bulk,
    }
    if "recall" in chosen:
        _progress("loading stock Mem0")
        mem0 = stack.enter_context(closing(StockMem0(database, bench.server.direct_url, bench.embed)))
        measures["recall"] = partial(speed_reads.recall, mem0=mem0)
        database.tidy()
    for name in filter(chosen.__contains__, ROWS):
        _progress(f"measuring {name}")
        for row in measures[name](bench):
            _progress(f"  {row.what}: {row.measured}")
            yield row
        database.forget_added()


def report(corpus: Corpus, rows: list[Row], scale: float) -> str:
    lines = [
        f"{hardware()}. {corpus.size:,} notes in {len(corpus.projects)} projects, {DEFAULT_MODEL}.",
        "A search's floor is embedding its query plus an authenticated MCP `ping`.",
        *([f"The targets are for scale 1, and this is scale {scale:g}."] if scale != 1 else []),
        "",
        "| | Measured | Target | Verdict |",
        "| --- | --- | --- | --- |",
        *(f"| {row.what} | {row.measured} | {row.target} | {row.verdict} |" for row in rows),
    ]
    lines += [f"\nFirst error in “{row.what}”: {row.errors[0]}" for row in rows if row.errors]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the notes to load, from 0.01")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the database here; a rerun skips loading")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    options = parser.parse_args()
    if not options.scale >= 0.01:
        parser.error("--scale must be at least 0.01")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    with ExitStack() as stack:
        home = options.keep or Path(stack.enter_context(TemporaryDirectory(prefix="cully-speed-")))
        bench = _start(stack, home.absolute(), options.scale)
        _progress(f"serving at {bench.server.url}, process {bench.server.process.pid}")
        rows = list(_measure(stack, bench, options.only))
    print(report(bench.corpus, rows, options.scale))
    if options.json:
        table = [{"what": r.what, "measured": r.measured, "target": r.target, "verdict": r.verdict} for r in rows]
        figures = {"hardware": hardware(), "notes": bench.corpus.size, **bench.figures, "rows": table}
        options.json.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
