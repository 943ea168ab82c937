"""Times real `cully serve` processes that hold 100,000 and 1,000,000 notes, beside a release and stock Mem0.

The floor of a search is embedding its query with the server's model, plus an MCP `ping` that is authenticated
like any call. `speed_corpus` says how the notes and their vectors are made.

The smaller server holds one team's notes in 500 projects of uneven size, with 50 members. The larger holds the same
among those of nine more teams, mixed on disk as a year of saving would leave them. It gets its B-trees after its rows,
filled to 70% like indexes that grew. The servers build their vector indexes themselves. Disk is measured on the smaller
server, whose indexes grow row by row, and raised by what a sample of 2,000 saved notes takes more.

The release runs with today's libraries. Its own benchmark loads it with the same projects and topics, without threads.
Stock Mem0 has the smaller server's notes in a PostgreSQL of its own, and is called without HTTP. It is timed as it
ships; made to walk its graph, with `enable_seqscan = off` and pgvector's iterative scan; and with an index on
`user_id`. The run prints the plans of the statements that it really sends.

Loading takes most of a run, and about 30 GB of disk. Kept databases are migrated, but delete them after a change to how
notes are indexed.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import speed_growth, speed_pages, speed_reads, speed_writes
from benchmarks.hardware import hardware
from benchmarks.speed_bench import Row, progress
from benchmarks.speed_corpus import Corpus
from benchmarks.speed_servers import Servers
from cully_server.base.settings import DEFAULT_MODEL

# Each with the servers that it needs. Reads come first: they need the seeded notes as they were loaded.
SECTIONS: dict[str, tuple[Callable[..., Iterator[Row]], str]] = {
    "disk": (speed_reads.disk, "base sample_seeded sample_saved"),
    "search": (speed_reads.search, "base release"),
    "recall": (speed_reads.recall, "base"),
    "mem0": (speed_reads.beside_mem0, "base mem0"),
    "growth": (speed_growth.growth, "base large"),
    "large-recall": (speed_reads.recall, "large"),
    "memory": (speed_growth.memory, "large"),
    "pages": (speed_pages.pages, "small base"),
    "log": (speed_writes.log, "base"),
    "fresh": (speed_writes.fresh, "base"),
    "concurrent": (speed_writes.concurrent, "base release"),
    "embedding": (speed_writes.embedding, "base release"),
    "import": (speed_writes.bulk, "base"),
}


def _measure(servers: Servers, chosen: list[str], *, only_seed: bool) -> Iterator[Row]:
    # All are ready before the first is timed, so that no seeding falls into a measurement.
    ready = {
        name: (measure, [getattr(servers, each) for each in needs.split()])
        for name, (measure, needs) in SECTIONS.items()
        if name in chosen
    }
    for name, (measure, needed) in () if only_seed else ready.items():
        progress(f"measuring {name}")
        for row in measure(*needed):
            progress(f"  {row.what}: {row.measured}")
            yield row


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
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the databases here; a rerun skips seeding")
    parser.add_argument("--seed", action="store_true", help="seed the databases in --keep, and time nothing")
    parser.add_argument(
        "--release", metavar="REVISION", help="the git revision to compare searches, calls and embedding with"
    )
    names = list(SECTIONS)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="SECTION", help=", ".join(names))
    options = parser.parse_args()
    if not options.scale >= 0.01:
        parser.error("--scale must be at least 0.01")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    if options.seed and not options.keep:
        parser.error("--seed needs --keep")
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(TemporaryDirectory(prefix="cully-speed-")))
        folder.mkdir(parents=True, exist_ok=True)
        servers = Servers(stack, folder.absolute(), options.scale, options.release)
        rows = list(_measure(servers, options.only, only_seed=options.seed))
    if options.seed:
        return
    print(report(servers.corpus, rows, options.scale))
    if options.json:
        table = [{"what": r.what, "measured": r.measured, "target": r.target, "verdict": r.verdict} for r in rows]
        figures = {"hardware": hardware(), "notes": servers.corpus.size, **servers.figures, "rows": table}
        options.json.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
