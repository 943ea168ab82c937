"""How soon `cully serve` answers, and how much memory it holds, PostgreSQL apart.

A cold start has an empty data folder; a warm one has the 1,000 notes. Both find the model in the hub's cache.
"""

import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from benchmarks.hardware import hardware
from cully.shared import limits
from cully_server.base.settings import Settings
from cully_server.search.embedding.onnx_embedder import download, local_files

NOTES, LONG_NOTES, SEARCHERS, WARM_STARTS = 1000, 100, 8, 3
MB = 1_000_000
WORDS = re.findall(
    r"\w+",
    "retry refund webhook cache index schema migration token login queue worker timeout deadlock invoice "
    "parser deploy rollback replica flaky test latency cursor payload currency parseConfig order_id tax",
)


class Server:
    def __init__(self, home: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CULLY_")}
        self.http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "cully", "serve", f"--port={port}"],
            env=environment | {"CULLY_HOME": str(home), "CULLY_LOG_LEVEL": "error"},
            stdout=subprocess.DEVNULL,
        )
        self.seconds: list[float] = []

    def wait(self, condition: Callable[[], bool]) -> None:
        while self.process.poll() is None and time.monotonic() < self.started + 900:
            with suppress(httpx2.ConnectError):
                if condition():
                    return
            time.sleep(0.05)
        sys.exit("The server stopped, or took over 15 minutes.")

    def time_until(self, path: str) -> None:
        self.wait(lambda: self.http.get(path).is_success)
        self.seconds.append(time.monotonic() - self.started)

    def rss(self) -> float:
        return float(psutil.Process(self.process.pid).memory_info().rss / MB)

    def peak_rss(self) -> float | None:
        """The kernel's own high-water mark, which only Linux shows."""
        with suppress(FileNotFoundError):
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / MB
        return None


@contextmanager
def serving(home: Path) -> Iterator[Server]:
    server = Server(home)
    try:
        server.time_until("/healthz")
        server.time_until("/readyz")
        token = json.loads((home / "credentials.json").read_text())["token"]
        server.http.headers["Authorization"] = f"Bearer {token}"
        if (semantic := server.http.get("/api/v1/status").json()["semantic"])["state"] != "ready":
            sys.exit(f"The model did not load, so the figures would mean nothing: {semantic}")
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


def text(chance: random.Random, length: int) -> str:
    return " ".join(chance.choices(WORDS, k=length // 4 + 1))[:length]


def index_while_searching(server: Server) -> tuple[list[str], float]:
    """The mode that each search answered in, and the highest RSS that was seen."""
    chance = random.Random(1)
    for start in range(0, NOTES, 50):
        lines = []
        for number in range(start, start + 50):
            length = limits.TEXT_CHARS if number % (NOTES // LONG_NOTES) == 0 else 300
            note = {"summary": f"{number}: {text(chance, 120)}", "approach": text(chance, length)}
            lines.append({"line": number, "note": note})
        server.http.post("/api/v1/import", json={"project": "shop", "lines": lines}).raise_for_status()
    seen = []

    def search(query: str) -> str:
        reply = server.http.post("/api/v1/context", json={"project": "shop", "query": query}).raise_for_status()
        seen.append(server.rss())
        return str(reply.json()["mode"])

    queries = [text(chance, limits.QUERY_CHARS if number % 4 == 0 else 60) for number in range(200)]
    with ThreadPoolExecutor(SEARCHERS) as threads:
        modes = list(threads.map(search, queries[:100]))
        server.wait(lambda: server.http.get("/api/v1/status").json()["pending_index"] == 0)
        modes += threads.map(search, queries[100:])
    return modes, max(seen)


def main() -> None:
    model = Settings.model_fields["embedder_model"].default
    if local_files(model) is None:
        download(model)
    print(f"{hardware()}; load average {os.getloadavg()[0]:.1f} before the run", flush=True)
    with tempfile.TemporaryDirectory(prefix="cully-footprint-") as folder:
        with serving(Path(folder)) as server:
            print("Cold start: first answer {:.1f} s, /readyz {:.1f} s".format(*server.seconds))
            print(f"RSS, idle with the model: {server.rss():.0f} MB", flush=True)
            modes, sampled = index_while_searching(server)
            print(
                f"RSS, peak: {server.peak_rss() or sampled:.0f} MB, over {NOTES:,} notes ({LONG_NOTES} of "
                f"{limits.TEXT_CHARS:,} characters) and {len(modes)} searches, {SEARCHERS} at a time "
                f"({modes.count('text')} fell back to text)",
                flush=True,
            )
        starts = []
        for _ in range(WARM_STARTS):
            with serving(Path(folder)) as server:
                starts.append([*server.seconds, server.rss()])
    answer, ready, rss = map(statistics.median, zip(*starts, strict=True))
    print(f"Warm start, median of {WARM_STARTS}: first answer {answer:.1f} s, /readyz {ready:.1f} s, RSS {rss:.0f} MB")


if __name__ == "__main__":
    main()
