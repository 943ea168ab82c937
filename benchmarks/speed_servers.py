"""The servers of one run of the speed benchmark. Each is seeded when first needed, and kept in one folder."""

import os
import pickle
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import speed_seeding
from benchmarks.speed_bench import Bench, progress, read_through
from benchmarks.speed_client import Client
from benchmarks.speed_corpus import Corpus, VectorMaker, default_model
from benchmarks.speed_database import Database
from benchmarks.speed_mem0 import StockMem0
from benchmarks.speed_pages import SMALL_SCALE
from benchmarks.speed_rows import SLICE, drafts
from cully_server.host.postgres.supervisor import EmbeddedPostgres
from harness.servers import CULLY, Server

TEAMS = 10
_ACTIVE_DAYS = 14
_PACKAGES = ("client", "server", "migrations")
_REPOSITORY = Path(__file__).parents[1]


class Servers:
    """What is written to runs on a copy, so that every run starts from the same notes. Only `large` is too big."""

    def __init__(self, stack: ExitStack, folder: Path, scale: float, revision: str | None) -> None:
        self._stack, self._folder, self._scale, self._revision = stack, folder, scale, revision
        self._embed, self._words = default_model()
        self._copies = Path(stack.enter_context(TemporaryDirectory(prefix="run-", dir=folder)))
        self.corpus = Corpus(self._words, scale)
        self.figures: dict[str, Any] = {}

    @cached_property
    def base(self) -> Bench:
        return self._start(self._copy(self._kept("base", partial(self._seed, self.corpus))), self.corpus)

    @cached_property
    def large(self) -> Bench:
        corpus = Corpus(self._words, self._scale, TEAMS)
        return self._start(self._kept("large", partial(self._seed, corpus)), corpus)

    @cached_property
    def small(self) -> Bench:
        corpus = Corpus(self._words, SMALL_SCALE)
        return self._start(self._copy(self._kept("small", partial(self._seed, corpus))), corpus)

    @cached_property
    def sample_seeded(self) -> Bench:
        corpus = Corpus(self._words, max(SMALL_SCALE, self._scale / 50))
        return self._start(self._kept("sample-seeded", partial(self._seed, corpus)), corpus)

    @cached_property
    def sample_saved(self) -> Bench:
        """The same notes, saved one by one through the server, which embeds them."""
        corpus = self.sample_seeded.corpus
        return self._start(self._kept("sample-saved", partial(_save, corpus)), corpus)

    @cached_property
    def release(self) -> Bench | None:
        """Its own benchmark seeds it, in its own stored form, with the same projects and topics."""
        if not self._revision:
            return None
        commit = _git("rev-parse", "--short=12", "--verify", f"{self._revision}^{{commit}}").decode().strip()
        source = self._kept(f"source-{commit}", partial(_check_out, commit))
        paths = os.pathsep.join(map(str, [*map(source.joinpath, _PACKAGES), *source.glob("agents/*")]))

        def seed(home: Path) -> None:
            options = ["--scale", str(self._scale), "--keep", str(home), "--only", "disk"]
            command = [sys.executable, "-m", "benchmarks.speed", *options]
            subprocess.run(command, cwd=source, env=os.environ | {"PYTHONPATH": paths}, stdout=sys.stderr, check=True)

        command = self._copies / "cully-release"
        command.write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(paths)} exec {shlex.quote(CULLY)} "$@"\n')
        command.chmod(0o700)
        return self._start(self._copy(self._kept(f"release-{commit}", seed)), self.corpus, str(command))

    @cached_property
    def mem0(self) -> StockMem0:
        def seed(home: Path) -> None:
            with EmbeddedPostgres(home) as postgres, closing(StockMem0(postgres.url, self._embed)) as mem0:
                mem0.load(self.base.database)

        postgres = self._stack.enter_context(EmbeddedPostgres(self._kept("mem0", seed)))
        read_through(self._folder / f"mem0-{self._scale:g}")
        return self._stack.enter_context(closing(StockMem0(postgres.url, self._embed)))

    def _kept(self, name: str, make: Callable[[Path], None]) -> Path:
        home = self._folder / f"{name}-{self._scale:g}"
        if not (home / "finished").exists():
            progress(f"making {home}")
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir()
            make(home)
            (home / "finished").touch()
        return home

    def _copy(self, home: Path) -> Path:
        # With its owner, which PostgreSQL checks.
        subprocess.run(["cp", "-a", home, self._copies], check=True)
        return self._copies / home.name

    def _seed(self, corpus: Corpus, home: Path) -> None:
        def embed_topics(folder: Path) -> None:
            (folder / "maker.pickle").write_bytes(pickle.dumps(VectorMaker(corpus, self._embed)))

        maker = pickle.loads((self._kept(f"{corpus.topics}-topics", embed_topics) / "maker.pickle").read_bytes())
        server = Server(home)
        self._stack.callback(server.stop)
        with speed_seeding.in_a_hurry(server):
            speed_seeding.load(server, corpus, maker, index_afterwards=len(corpus.teams) > 1)
            progress("adding sessions")
            with closing(Database(server.direct_url)) as database:
                database.add_activity(_ACTIVE_DAYS, None)

    def _start(self, home: Path, corpus: Corpus, command: str = CULLY) -> Bench:
        server = Server(home, command=command)
        self._stack.callback(server.stop)
        read_through(home)
        speed_seeding.start_patiently(server)
        progress(f"{home.name} serves at {server.url}, process {server.process.pid}")
        database = self._stack.enter_context(closing(Database(server.direct_url)))
        database.drop_backlog()
        client = self._stack.enter_context(closing(Client(server.url, server.admin.with_agent_token().token)))
        bench = Bench(server, database, client, corpus, self._embed, self._scale, self.figures)
        if command == CULLY:
            # A migration may have changed what the clusters are.
            speed_seeding.wait_for_clusters(database, database.value("SELECT model FROM note_vectors LIMIT 1"))
        return bench


def _git(*arguments: str) -> bytes:
    done = subprocess.run(["git", "-C", _REPOSITORY, *arguments], capture_output=True)
    if done.returncode:
        raise SystemExit(f"--release: git says: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _check_out(commit: str, folder: Path) -> None:
    subprocess.run(["tar", "-x", "-C", folder], input=_git("archive", commit), check=True)


def _save(corpus: Corpus, home: Path) -> None:
    server, now = Server(home), datetime.now(UTC)
    with ExitStack() as stack:
        stack.callback(server.stop)
        speed_seeding.start_patiently(server)
        for start in range(0, corpus.size, SLICE):
            for note in drafts(corpus, 0, start, now):
                speed_seeding.save(server.admin, note)
        with closing(Database(server.direct_url)) as database:
            while database.backlog():
                database.fetch("SELECT pg_sleep(1)")
            database.tidy()
