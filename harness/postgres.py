"""A real PostgreSQL for the tests: a container when a Docker engine answers, else the embedded one."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property

import asyncpg

from cully_server.base.schema import prepare_database
from cully_server.host.postgres.supervisor import EmbeddedPostgres

IMAGE = "pgvector/pgvector:pg18"


def _run(work):
    """On its own thread, so that it works inside an async test too."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def connected(url, work):
    """The result of `await work(connection)`."""

    async def run():
        connection = await asyncpg.connect(url)
        try:
            return await work(connection)
        finally:
            await connection.close()

    return _run(run())


def sql(url, query, *arguments):
    return connected(url, lambda connection: connection.fetch(query, *arguments))


class Postgres:
    def __init__(self, url):
        self.url = url

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(6)}"
        sql(self.url, f"CREATE DATABASE {name} {options}")
        address, mark, query = self.url.partition("?")
        return f"{address.rpartition('/')[0]}/{name}{mark}{query}"

    def migrated_database(self):
        """As a first start leaves it, apart from the first admin. A copy costs less than the migrations."""
        url = self.new_database(f"TEMPLATE {self._template}")
        sql(url, "UPDATE deployment SET id = DEFAULT, secret = DEFAULT")
        return url

    @cached_property
    def _template(self):
        url = self.new_database()
        _run(prepare_database(url))
        return sql(url, "SELECT current_database()")[0][0]


@contextmanager
def running_postgres(folder):
    if _docker_answers():
        from testcontainers.community.postgres import PostgresContainer

        with PostgresContainer(IMAGE, driver=None) as container:
            yield Postgres(container.get_connection_url())
    else:
        with EmbeddedPostgres(folder) as embedded:
            yield Postgres(embedded.url)


def _docker_answers():
    import docker

    try:
        return docker.from_env(timeout=3).ping()
    except (docker.errors.DockerException, OSError):
        return False
