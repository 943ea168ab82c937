import asyncio
from contextlib import ExitStack, closing, suppress
from urllib.parse import parse_qs, urlsplit

import pytest

from cully_server.base.errors import Unavailable
from cully_server.base.pool import Database
from cully_server.base.schema import prepare_database
from cully_server.base.settings import Settings
from cully_server.host.postgres.supervisor import EmbeddedPostgres
from harness.load import Load, postmaster, readiness
from harness.postgres import sql
from harness.servers import wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("embedded", [False, True], ids=["outside", "embedded"])
def test_while_postgres_is_dead_callers_are_told_so_and_the_server_recovers_by_itself(start_server, tmp_path, embedded):
    with ExitStack() as stack:
        if embedded:
            server = start_server(embedded=True)
            data_dir = server.home / "server"
        else:
            data_dir = tmp_path
            server = start_server(stack.enter_context(EmbeddedPostgres(data_dir)).url)
        marker = data_dir / "postgres" / "PG_VERSION"

        with Load([server], server.add_member().token, pause=0.05) as load:
            load.wait_for_more(20)
            postmaster(data_dir).kill()
            # Without this file PostgreSQL cannot be started again, so the outage lasts as long as the test needs.
            hidden = marker.rename(data_dir / "hidden")
            wait_for(
                lambda: all(load.answers[interface, "unavailable"] >= 3 for interface in ("api", "mcp")), "refusals"
            )
            wait_for(lambda: readiness(server) == 503, "/readyz to fail")
            assert server.admin.http.get(f"{server.url}/healthz").status_code == 200
            hidden.rename(marker)
            wait_for(lambda: readiness(server) == 200, "/readyz to pass")
            load.wait_for_more(20)

        assert {outcome for _, outcome in load.answers} == {"saved", "unavailable"}
        assert load.lost(server) == load.doubled(server) == load.unsearchable(server) == []


async def test_a_connection_used_between_its_last_words_and_its_end_is_unavailable_and_is_replaced(tmp_path):
    last_words = asyncio.Event()

    async def pump(source, sink):
        while data := await source.read(65536):
            sink.write(data)
            if b"57P01" in data:
                last_words.set()

    async def relay_without_the_end(reader, writer):
        upstream_reader, upstream = await asyncio.open_unix_connection(f"{socket_dir}/.s.PGSQL.5432")
        with closing(writer), closing(upstream), suppress(asyncio.CancelledError):
            await asyncio.gather(pump(reader, upstream), pump(upstream_reader, writer), return_exceptions=True)

    with EmbeddedPostgres(tmp_path) as postgres:
        (socket_dir,) = parse_qs(urlsplit(postgres.url).query)["host"]
        schema = await prepare_database(postgres.url)
        async with await asyncio.start_server(relay_without_the_end, "127.0.0.1", 0) as relay:
            url = f"postgresql://postgres@127.0.0.1:{relay.sockets[0].getsockname()[1]}/cully?sslmode=disable"
            async with Database.open(url, Settings(pool_size=2), vector_schema=schema) as database:
                # More often than the pool has places, so that a place that is not given back shows.
                for _ in range(3):
                    async with database.connection() as connection:
                        pid = connection.get_server_pid()
                    last_words.clear()
                    sql(postgres.url, "SELECT pg_terminate_backend($1, 10000)", pid)
                    await last_words.wait()
                    await asyncio.sleep(0.1)
                    both = await asyncio.gather(database.ping(), database.ping(), return_exceptions=True)
                    assert {type(outcome) for outcome in both} == {Unavailable, type(None)}
                async with database.connection() as one, database.connection() as other:
                    assert await one.fetchval("SELECT 1") == await other.fetchval("SELECT 1") == 1
