"""A real PostgreSQL for the tests: a container when a Docker engine answers, else the embedded one."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import asyncpg

from cully_server.host.postgres.supervisor import EmbeddedPostgres

IMAGE = "pgvector/pgvector:pg18"


def sql(url, query, *arguments):
    """Runs on its own thread, so that it works inside an async test too."""

    async def run():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetch(query, *arguments)
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()


class Postgres:
    def __init__(self, url):
        self.url = url

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(6)}"
        sql(self.url, f"CREATE DATABASE {name} {options}")
        address, mark, query = self.url.partition("?")
        return f"{address.rpartition('/')[0]}/{name}{mark}{query}"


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
