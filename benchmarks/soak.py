"""Kills servers, replicas and databases at random under load, and counts the acknowledged notes that were lost.

Two deployments take half of the kills each: one server with its embedded database, and two replicas on an
outside one. The seed fixes the order of the victims; the moment within a call is left to chance.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.hardware import hardware
from cully_server.host.postgres.supervisor import EmbeddedPostgres
from harness.load import Load, living, postmaster
from harness.servers import Server, wait_for

WEIGHTS = {"server": 3, "postmaster": 4, "database worker": 3}
# Writers rush only just before a kill, so that the index backlog stays small.
PAUSE_SECONDS = 3.0
FAULTS = ("lost", "doubled", "unsearchable", "unexpected answers")


class Deployment:
    def __init__(self, name: str, servers: list[Server], data_dir: Path, seed: int) -> None:
        self.name, self.servers, self.data_dir = name, servers, data_dir
        self.random = random.Random(f"{name}/{seed}")
        self.load = Load(servers, servers[0].add_member().token, pause=PAUSE_SECONDS)
        self.kills: Counter[str] = Counter()
        self.kills_in_calls = 0
        self.logged_errors: Counter[str] = Counter()

    def soak(self, kills: int) -> dict[str, object]:
        with self.load as load:
            for done, victim in enumerate(self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=kills), 1):
                self.kill(victim, self.random.random(), self.random.randint(1, 8))
                if done % 10 == 0:
                    print(f"{self.name}: {done} of {kills} kills, {len(load.promises)} notes", file=sys.stderr)
            load.wait_for_more(4)
        server = self.servers[0]
        unsearchable = load.unsearchable(server)
        for each in self.servers:
            self.read_log(each)
        return {
            "kills": dict(self.kills),
            "kills with a call in flight": self.kills_in_calls,
            "acknowledged": len(load.promises),
            "lost": len(load.lost(server)),
            "doubled": len(load.doubled(server)),
            "unsearchable": len(unsearchable),
            "unexpected answers": sum(load.surprises().values()),
            "answers": {" ".join(key): count for key, count in sorted(load.answers.items())},
            "errors in the servers' logs": dict(self.logged_errors),
        }

    def kill(self, victim: str, which: float, notes_first: int) -> None:
        server = self.servers[int(which * len(self.servers))]
        self.load.rush.set()
        self.load.wait_for_more(notes_first)
        database = postmaster(self.data_dir)
        workers = database.children()
        self.kills_in_calls += self.load.in_flight > 0
        if victim == "server":
            self.load.withdraw(server)
            server.kill()
        elif victim == "postmaster":
            database.kill()
        else:
            kill_one(workers, int(which * len(workers)))
        self.load.rush.clear()
        self.kills[victim] += 1
        if victim == "server":
            self.read_log(server)
            # A new port: the old one may be another program's by now.
            server.port = 0
            self.load.admit(server.launch().wait_serving())
        else:
            wait_for(lambda: not living(workers), "PostgreSQL's workers to end")
            wait_for(lambda: answers(server), "the database to come back")

    def read_log(self, server: Server) -> None:
        for line in server.output().splitlines():
            if '"level": "error"' in line and line.endswith("}"):
                entry = json.loads(line)
                place = entry.get("stack", [entry.get("at", "")])[-1].rpartition("/")[2]
                self.logged_errors[f"{entry['event']} {entry.get('error', '')} {place}"] += 1


def answers(server: Server) -> bool:
    """Unlike /readyz, this does not wait for the model."""
    time.sleep(0.1)
    return server.admin.http.get("/status").is_success


def kill_one(workers: list[psutil.Process], first: int) -> None:
    for worker in workers[first:] + workers[:first]:
        try:
            return worker.kill()
        except psutil.NoSuchProcess:
            continue
    raise RuntimeError("PostgreSQL has no worker left to kill")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    started = time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cully-soak-")))
        outside = stack.enter_context(EmbeddedPostgres(folder / "outside"))
        alone, first, second = Server(folder / "alone"), *(Server(folder / name, outside.url) for name in "ab")
        for server in (alone, first, second):
            stack.callback(server.stop)
        alone.launch()
        first.launch().wait_serving()
        # Replicas of one team share its admin's sign-in.
        (second.home / "credentials.json").write_bytes((first.home / "credentials.json").read_bytes())
        second.launch().wait_serving()
        shares = {
            Deployment("embedded", [alone.wait_serving()], alone.home / "server", options.seed): options.kills // 2,
            Deployment("replicas", [first, second], folder / "outside", options.seed): (options.kills + 1) // 2,
        }
        with ThreadPoolExecutor(len(shares)) as threads:
            soaking = {each.name: threads.submit(each.soak, kills) for each, kills in shares.items()}
        results = {name: each.result() for name, each in soaking.items()}
    run = {"hardware": hardware(), "seed": options.seed, "seconds": round(time.monotonic() - started)}
    print(json.dumps(run | results, indent=2))
    return int(any(result[fault] for result in results.values() for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
