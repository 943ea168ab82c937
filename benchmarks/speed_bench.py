"""What every measurement of the speed benchmark works with, and what it answers."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.speed_client import Client
from benchmarks.speed_corpus import Corpus, Embed
from benchmarks.speed_database import Database
from harness.servers import Server

_STARTED = time.monotonic()


def progress(step: str) -> None:
    print(f"{time.monotonic() - _STARTED:4.0f} s  {step}", file=sys.stderr, flush=True)


def read_through(home: Path) -> None:
    """Into the system's cache, where a server that has been running has its database."""
    buffer = bytearray(2**20)
    for path in home.glob("**/postgres/base/*/*"):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None
    errors: Sequence[str] = ()

    @property
    def verdict(self) -> str:
        if self.errors:
            return f"MISSED, errors: {len(self.errors)}"
        if self.met is None:
            return "not measured" if self.target else "reported"
        return "met" if self.met else "MISSED"


@dataclass
class Bench:
    server: Server
    database: Database
    client: Client
    corpus: Corpus
    embed: Embed
    scale: float
    figures: dict[str, Any] = field(default_factory=dict)

    def scaled(self, count: int, least: int) -> int:
        return max(least, round(count * self.scale))

    def floor(self, query: str) -> None:
        self.embed(query)
        self.client.ping()
