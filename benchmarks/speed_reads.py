"""The speed benchmark's rows that only read."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.speed_bench import Bench, Row
from benchmarks.speed_client import Timings
from benchmarks.speed_corpus import Project
from benchmarks.speed_mem0 import AS_SHIPPED, SETUPS, StockMem0

_OVER_THE_FLOOR = (1.6, 2, 2.5)
_MOST_BYTES = 10_000
_SESSION = "s_0123456789abcdef"


def _searches(bench: Bench, release: Bench | None, project: Project, purpose: str, count: int) -> dict[str, Timings]:
    """In turns, so that all meet the same machine. Each has its own queries, so that none finds them cached."""
    search = partial(bench.client.search, project.name)
    calls = {"floor": bench.floor, "auto": search, "session": partial(search, session_ref=_SESSION)}
    if release:
        calls["release"] = partial(release.client.search, project.name)
    timings = {name: Timings() for name in calls}
    for queries in zip(*(bench.corpus.queries(project, count, f"{purpose} {name}") for name in calls), strict=True):
        for (name, call), query in zip(calls.items(), queries, strict=True):
            timings[name].time(call, query)
    return timings


def search(bench: Bench, release: Bench | None) -> Iterator[Row]:
    for project, most in zip(bench.corpus.measured, _OVER_THE_FLOOR, strict=True):
        _searches(bench, release, project, "warm up", bench.scaled(40, 10))
        timings = _searches(bench, release, project, "search", bench.scaled(150, 30))
        auto, floor = timings["auto"], timings["floor"]
        queries = bench.corpus.queries(project, 30, "postings")
        postings = fmean(bench.database.postings_touched(project, query) for query in queries)
        ratio = auto.median / floor.median
        figures = {"median_ms": auto.median, "p95_ms": auto.p95, "floor_ms": floor.median, "postings": postings}
        bench.figures.setdefault("search", {})[str(project.size)] = figures
        yield Row(
            f"Median `auto` search over the floor, {project.size:,} notes",
            f"{ratio:.2f}x ({auto.median:.1f} ms over {floor.median:.1f} ms; p95 {auto.p95:.1f} ms; "
            f"a query touches {postings:,.0f} postings)",
            *(f"at most {most}x", ratio <= most, auto.errors + floor.errors),
        )
        for name, what in (("session", "from a session, which is recorded"), ("release", "in the release")):
            if other := timings.get(name):
                measured = f"{other.median / floor.median:.2f}x ({other.median:.1f} ms)"
                yield Row(f"That search {what}, {project.size:,} notes", measured, errors=other.errors)


def exact_fives(batches: Iterable[tuple[list[int], np.ndarray, np.ndarray]], queries: np.ndarray) -> list[list[int]]:
    """For each query, the five notes that have the nearest parts. `batches` are as `Database.vectors` gives them."""
    asked, seqs, cosines = queries.astype(np.float16).astype(np.float32).T, [], []
    for notes, starts, matrix in batches:
        nearest = np.maximum.reduceat(matrix @ asked, starts)
        best = np.argsort(-nearest, axis=0)[:5]
        seqs.append(np.array(notes)[best])
        cosines.append(np.take_along_axis(nearest, best, axis=0))
    best = np.argsort(-np.concatenate(cosines), axis=0)[:5]
    return np.take_along_axis(np.concatenate(seqs), best, axis=0).T.tolist()


def with_room(nearest: list[str], answer: list[str], later_handoffs: set[str]) -> set[str]:
    """The nearest notes that a reply has room for. It gives a place to a match's later handoff, however far that is."""
    for count in range(len(nearest), 1, -1):
        if count + len(later_handoffs.intersection(answer).difference(nearest[:count])) <= len(nearest):
            return set(nearest[:count])
    return set(nearest[:1])


def _share(wanted: Sequence[set[str]], found: Sequence[Sequence[str] | None]) -> float:
    hits = sum(len(each.intersection(answer or ())) for each, answer in zip(wanted, found, strict=True))
    return hits / sum(map(len, wanted))


def _recall_queries(bench: Bench, project: Project) -> list[str]:
    return bench.corpus.queries(project, bench.scaled(100, 20), "recall")


def recall(bench: Bench) -> Iterator[Row]:
    corpus = bench.corpus
    everywhere = [q for each in corpus.measured for q in corpus.queries(each, bench.scaled(40, 5), "everywhere")]
    for project in (*corpus.measured, None):
        timings, queries = Timings(), _recall_queries(bench, project) if project else everywhere
        options = {"mode": "semantic", "limit": 5, "may_be_empty": True, "all_projects": not project}
        # All calls come before the scans, whose threads would compete with them.
        found = [timings.time(bench.client.search, project.name if project else "", q, **options) for q in queries]
        fives = exact_fives(bench.database.vectors(project), np.array([*map(bench.embed, queries)]))
        nearest = [*map(bench.database.ids, fives)]
        wanted = [
            with_room(five, answer or [], bench.database.later_handoffs([*five, *(answer or ())]))
            for five, answer in zip(nearest, found, strict=True)
        ]
        share, least = _share(wanted, found), 0.99 if project else 0.98
        of_all_five = _share([*map(set, nearest)], found)
        figures = bench.figures.setdefault("semantic_recall", {}).setdefault(str(corpus.size), {})
        figures[str(project.size) if project else "all"] = {"share": share, "median_ms": timings.median}
        where = f"a project of {project.size:,}" if project else "all projects"
        yield Row(
            f"Semantic recall@5 against an exact scan, in {where}, among {corpus.size:,} notes",
            f"{share:.3f} in {timings.median:.1f} ms ({of_all_five:.3f} if later handoffs count as misses)",
            *(f"at least {least}", share >= least, timings.errors),
        )


def beside_mem0(bench: Bench, mem0: StockMem0) -> Iterator[Row]:
    """In turns with Cully's semantic search. Mem0 is called in this process, so it pays for no HTTP or sign-in."""
    wanted = {}
    for project in bench.corpus.measured:
        ids, matrix = mem0.vectors(project)
        cosines = (matrix @ np.float32(bench.embed(query)) for query in _recall_queries(bench, project))
        wanted[project.name] = [{ids[place] for place in np.argsort(-each)[:5]} for each in cosines]
    for setup in SETUPS:
        mem0.set_up(setup)
        for project in bench.corpus.measured:
            # As it ships, a search may read the whole table.
            queries = _recall_queries(bench, project)[: 20 if setup is AS_SHIPPED else 50]
            by_meaning, by_words = mem0.plans(project, queries[0])
            ours, stock, found = Timings(), Timings(), []
            for query in queries:
                ours.time(bench.client.search, project.name, query, mode="semantic", limit=5, may_be_empty=True)
                found.append(stock.time(mem0.search, project, query))
            share = _share(wanted[project.name][: len(queries)], found)
            figures = {"share": share, "median_ms": stock.median, "cully_ms": ours.median, "plan": by_meaning}
            bench.figures.setdefault("mem0", {}).setdefault(setup.name, {})[str(project.size)] = figures
            yield Row(
                f"Stock Mem0 {setup.name}, {project.size:,} notes",
                f"recall@5 {share:.3f}, in {stock.median / ours.median:.2f}x Cully's time ({stock.median:.1f} ms over "
                f"{ours.median:.1f} ms); by meaning through {by_meaning}, by words through {by_words}",
                errors=ours.errors,
            )


def disk(bench: Bench, seeded: Bench, saved: Bench) -> Iterator[Row]:
    """Rows that were loaded may lie closer than rows that were saved, so a sample of both corrects the figure."""
    shares, loaded, real = (
        {table: round(size / each.corpus.size) for table, size in each.database.table_bytes().items()}
        for each in (bench, seeded, saved)
    )
    factor = sum(real.values()) / sum(loaded.values())
    total = round(sum(shares.values()) * max(1, factor))
    bench.figures["bytes_per_note"] = {"total": total, "seeded": shares, "sample_seeded": loaded, "sample_saved": real}
    tables = ", ".join(f"{table} {size:,}" for table, size in shares.items())
    yield Row(
        "Disk for each note, with indexes",
        f"{total:,} bytes (seeded: {tables}; a sample of {saved.corpus.size:,} that the server saved takes "
        f"{factor:.2f}x what it takes when seeded)",
        *(f"at most {_MOST_BYTES:,}", total <= _MOST_BYTES),
    )
