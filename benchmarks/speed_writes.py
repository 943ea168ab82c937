"""The speed benchmark's rows that save notes. The server really embeds all of these."""

import json
import secrets
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import psutil

from benchmarks.speed_bench import Bench, Row
from benchmarks.speed_client import CallFailed, Client, Timings
from benchmarks.speed_corpus import Project, seeded
from harness.servers import CULLY, clean_environment

CLIENTS = 64
_TURNS = 2
_WAIT_SECONDS = 30


def _notes(bench: Bench, project: Project, count: int, purpose: str) -> list[dict[str, str]]:
    random = seeded(purpose)
    return [bench.corpus.note(project.topic(random), random) for _ in range(count)]


def log(bench: Bench) -> Iterator[Row]:
    project, saves, floor = bench.corpus.measured[1], Timings(), Timings()
    bench.database.prepare_plain_insert()

    def ping_and_insert(note: dict[str, str]) -> None:
        bench.client.ping()
        bench.database.plain_insert(note)

    for note in _notes(bench, project, bench.scaled(80, 20), "log"):
        floor.time(ping_and_insert, note)
        saves.time(bench.client.log, project.name, note)
        # The indexer would otherwise slow the next floor.
        bench.database.wait_indexed()
    bench.figures["log"] = {"median_ms": saves.median, "floor_ms": floor.median}
    ratio = saves.median / floor.median
    yield Row(
        "Median `cully_log` over a ping plus one committed insert",
        f"{ratio:.2f}x ({saves.median:.1f} ms over {floor.median:.1f} ms)",
        *("at most 3x", ratio <= 3, saves.errors + floor.errors),
    )


def _save_and_find(client: Client, project: Project, note: dict[str, str]) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    saved = client.log(project.name, note)
    while saved not in client.search(project.name, note["summary"], mode="semantic", limit=5, may_be_empty=True):
        if time.monotonic() > deadline:
            raise CallFailed(f"A saved note was not found by meaning in {_WAIT_SECONDS} s.")
        time.sleep(0.02)


def fresh(bench: Bench) -> Iterator[Row]:
    project, waits = bench.corpus.measured[2], Timings()
    for note in _notes(bench, project, bench.scaled(20, 5), "fresh"):
        bench.database.wait_indexed()
        waits.time(_save_and_find, bench.client, project, note)
    slowest = waits.percentile(100)
    bench.figures["save_to_found"] = {"median_ms": waits.median, "slowest_ms": slowest}
    yield Row(
        f"From a save to being found by meaning, {project.size:,} notes",
        f"{slowest:.0f} ms at worst (median {waits.median:.0f} ms)",
        *("under 1 s", slowest < 1000, waits.errors),
    )


def crowd(bench: Bench, calls: Timings, seconds: float, purpose: str, projects: Sequence[Project]) -> float:
    """Each client searches, opens what it found and saves, without a pause. Busy projects are the large ones.

    Answers the seconds until the last client had its answer.
    """
    corpus, sizes = bench.corpus, np.cumsum([project.size for project in projects])
    tokens = [bench.server.add_member(name=f"crowd-{secrets.token_hex(4)}").token for _ in range(8)]
    start = time.monotonic()

    def work(number: int) -> None:
        random, found = seeded("client", purpose, number), None
        with closing(Client(bench.server.url, tokens[number % len(tokens)])) as client:
            while time.monotonic() < start + seconds:
                project, kind = projects[sizes.searchsorted(random.random() * sizes[-1])], random.random()
                if kind < 0.2:
                    calls.time(client.log, project.name, corpus.note(project.topic(random), random))
                elif kind < 0.3 and found:
                    calls.time(client.tool, "cully_get", id=found[0])
                else:
                    found = calls.time(client.search, project.name, corpus.query(project, random), may_be_empty=True)

    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(work, range(CLIENTS)))
    took = time.monotonic() - start
    bench.database.drop_backlog()
    return took


def _processor_seconds(bench: Bench) -> np.ndarray:
    """Of the server's event loop, of its other threads, which mostly embed, and of its PostgreSQL."""
    server, database = psutil.Process(bench.server.process.pid), 0.0
    for child in server.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            database += sum(child.cpu_times()[:4])
    loop = sum(min(server.threads())[1:])
    return np.array([loop, sum(server.cpu_times()[:2]) - loop, database])


def concurrent(ours: Bench, release: Bench | None) -> Iterator[Row]:
    benches = [ours, *filter(None, [release])]
    calls, seconds = [Timings() for _ in benches], [0.0 for _ in benches]
    for bench in benches:
        crowd(bench, Timings(), 2, "warm up", bench.corpus.projects)
    before = [*map(_processor_seconds, benches)]
    for turn in range(_TURNS):
        for place, bench in enumerate(benches):
            seconds[place] += crowd(bench, calls[place], bench.scaled(8, 2), f"turn {turn}", bench.corpus.projects)
    rates = [len(each.milliseconds) / took for each, took in zip(calls, seconds, strict=True)]
    ours.figures["concurrent"] = {"calls_per_second": rates, "p95_ms": [each.p95 for each in calls]}
    details = f"; p95 {calls[0].p95:.0f} ms" + (f"; the release had {len(calls[1].errors)} errors" if release else "")
    what = f"Calls in a second from {CLIENTS} clients (70% searches, 10% gets, 20% saves)"
    yield _over_the_release(what, rates, 2, details, calls[0].errors)
    for bench, whose, start, done in zip(benches, ("Cully's", "The release's"), before, calls, strict=False):
        loop, threads, database = 1000 * (_processor_seconds(bench) - start) / max(1, len(done.milliseconds))
        measured = f"{loop:.1f} ms in the event loop, {threads:.1f} in threads that embed, {database:.1f} in PostgreSQL"
        yield Row(f"{whose} processor time for one of those calls", measured)


def embedding(ours: Bench, release: Bench | None) -> Iterator[Row]:
    """The backlog of an import, on a server that has nothing else to do."""
    benches = [ours, *filter(None, [release])]
    done, seconds = [0 for _ in benches], [0.0 for _ in benches]
    for turn in range(_TURNS):
        notes = _notes(ours, ours.corpus.measured[2], ours.scaled(800, 200), f"embedding {turn}")
        for place, bench in enumerate(benches):
            bench.server.admin.import_notes(f"example.com/speed/embedding-{turn}", notes)
            left = waiting = bench.database.backlog()
            start = time.monotonic()
            while left and time.monotonic() < start + bench.scaled(6, 2):
                time.sleep(0.05)
                left = bench.database.backlog()
            done[place] += waiting - left
            seconds[place] += time.monotonic() - start
            bench.database.drop_backlog()
    ours.figures["embedded_per_second"] = rates = [count / took for count, took in zip(done, seconds, strict=True)]
    yield _over_the_release("Notes embedded in a second", rates, 2.5)


def _over_the_release(
    what: str, rates: list[float], least: float, details: str = "", errors: Sequence[str] = ()
) -> Row:
    target = f"at least {least}x the release"
    if len(rates) == 1 or not rates[1]:
        return Row(what, f"{rates[0]:.1f}{details}", target, None, errors)
    ratio = rates[0] / rates[1]
    return Row(what, f"{ratio:.2f}x ({rates[0]:.1f} over {rates[1]:.1f}{details})", target, ratio >= least, errors)


def _import(bench: Bench, name: str, count: int) -> float:
    """The seconds that `cully import` takes, from its start to its exit."""
    server = bench.server
    file = server.home / f"{name}.jsonl"
    notes = _notes(bench, bench.corpus.measured[2], count, name)
    file.write_text("".join(json.dumps(note) + "\n" for note in notes), encoding="utf-8")
    environment = clean_environment(CULLY_HOME=server.home, CULLY_URL=server.url, CULLY_TOKEN=server.admin.token)
    command = [CULLY, "import", str(file), "--project", f"example.com/speed/{name}", "--json"]
    start = time.monotonic()
    done = subprocess.run(command, env=environment, cwd=server.home, capture_output=True, text=True)
    if done.returncode or json.loads(done.stdout)["created"] != count:
        raise SystemExit(f"`cully import` did not save all {count} notes: {done.stdout}{done.stderr}")
    return time.monotonic() - start


def bulk(bench: Bench) -> Iterator[Row]:
    """One import runs alone, for its speed. Searches run beside a second, and on while both are indexed."""
    project, database, count = bench.corpus.measured[1], bench.database, bench.scaled(1_000, 150)
    samples = bench.scaled(200, 30)
    idle, busy, handoff = Timings(), Timings(), Timings()
    for query in bench.corpus.queries(project, samples, "idle"):
        idle.time(bench.client.search, project.name, query)

    saved_rate = count / _import(bench, "first-import", count)

    with ThreadPoolExecutor(1) as thread:
        importing, rounds = thread.submit(_import, bench, "second-import", count), 0
        while not rounds or not importing.done():
            rounds += 1
            for query in bench.corpus.queries(project, samples, f"busy {rounds}"):
                busy.time(bench.client.search, project.name, query)
        importing.result()
    waiting = database.backlog()
    handoff.time(_save_and_find, bench.client, project, *_notes(bench, project, 1, "handoff"))
    left = database.backlog()

    bench.figures["import"] = {"saved_per_second": saved_rate}
    bench.figures["during_import"] = {"idle_p95_ms": idle.p95, "p95_ms": busy.p95, "handoff_ms": handoff.median}
    ratio = busy.p95 / idle.p95
    # Without a backlog at the end, some of these calls met an idle server, and prove nothing.
    yield Row(
        f"Search p95 while an import is indexed, {project.size:,} notes",
        f"{ratio:.2f}x ({busy.p95:.1f} ms over {idle.p95:.1f} ms)",
        *("at most 3x idle", ratio <= 3 if waiting else None, idle.errors + busy.errors),
    )
    yield Row(
        "A fresh handoff during that import",
        f"found by meaning in {handoff.median:.0f} ms, with {left:,} of {waiting:,} notes still waiting",
        *("ahead of the backlog", left > waiting / 2 if waiting else None, handoff.errors),
    )
    yield Row(f"`cully import` of {count:,} notes", f"{saved_rate:.0f} a second saved")
