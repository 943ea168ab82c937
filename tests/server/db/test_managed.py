"""A real PostgreSQL with TLS, reached as a role that is no superuser and has a provider's limits."""

import asyncio
import io
import os
import socket
import ssl
import struct
import time
from contextlib import asynccontextmanager, closing, suppress

import asyncpg
import psycopg
import pytest
import uvloop

from cully.cli.health import server as health
from cully.shared.errors import CullyError
from cully_server.base.connecting.connector import Connector
from cully_server.base.errors import Unavailable
from cully_server.base.schema import connect, prepare_database
from cully_server.base.settings import Settings
from cully_server.features.services import open_database
from cully_server.host.backup.file import BackupReader
from cully_server.host.backup.whole_database import back_up, restore
from cully_server.identity import restored
from cully_server.search import clusters
from harness.certificates import Authority
from harness.load import Load
from harness.postgres import sql
from harness.servers import Server, wait_for
from tests.support.crowds import Crowd
from tests.support.pgbouncer import running_pgbouncer
from tests.support.tls_postgres import running_tls_postgres

pytestmark = pytest.mark.slow

NEON = "sslmode=require&channel_binding=require"
HAS_TLS = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
TIMEOUTS = ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout", "transaction_timeout")


@pytest.fixture(scope="module")
def managed():
    with running_tls_postgres() as running:
        yield running


@pytest.fixture(autouse=True)
def no_files_or_variables_of_this_user(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "none"))


@pytest.fixture(scope="module")
def role(managed):
    return managed.new_role()


@pytest.fixture
def owner(managed):
    return with_pgvector(managed.new_role())


def with_pgvector(role):
    """Enabled by someone else, in a schema that is not on the role's search path."""
    for statement in ("CREATE SCHEMA extensions", "CREATE EXTENSION vector SCHEMA extensions"):
        sql(role.superuser_url, statement)
    sql(role.superuser_url, f"GRANT USAGE ON SCHEMA extensions TO {role.name}")
    return role


def ask(url, query=HAS_TLS, run=asyncio.run):
    async def asking():
        async with closed_after(await connect(url)) as connection:
            return await connection.fetchval(query)

    return run(asking())


@asynccontextmanager
async def closed_after(connection):
    try:
        yield connection
    finally:
        await connection.close()


def refusal(url):
    with pytest.raises(CullyError) as raised:
        ask(url)
    return str(raised.value)


def libpq_has_tls(url):
    with psycopg.connect(url, gssencmode="disable") as connection:
        return connection.execute(HAS_TLS).fetchone()[0]


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["a command", "the server"])
@pytest.mark.parametrize(
    "query",
    [
        "",
        NEON,
        "sslmode=allow",
        "sslmode=require&channel_binding=disable&sslsni=0&require_auth=scram-sha-256",
        "sslmode=verify-full&sslrootcert={authority}&connect_timeout=10&keepalives=1&keepalives_idle=30",
        "sslmode=verify-ca&sslrootcert={authority}&host=another.example&hostaddr=127.0.0.1",
        "sslmode=require&sslnegotiation=direct&channel_binding=require&target_session_attrs=prefer-standby",
    ],
)
def test_an_address_that_libpq_takes_connects_with_tls(managed, role, query, run):
    url = role.url(query.format(authority=managed.authority.file))
    assert ask(url, run=run) is libpq_has_tls(url) is True


@pytest.mark.parametrize(
    ("kind", "query", "cause"),
    [
        ("role", "sslmode=verify-full&sslrootcert={stranger}", "certificate is not trusted"),
        ("role", "sslmode=require&sslrootcert={stranger}", "certificate is not trusted"),
        ("role", "sslrootcert=system", "certificate is not trusted"),
        ("role", "sslmode=verify-full&sslrootcert={authority}&host=b.example&hostaddr=127.0.0.1", "Hostname mismatch"),
        ("role", "sslmode=verify-full&sslrootcert={authority}.gone", "sslrootcert"),
        ("role", "sslmode=disable", "no encryption"),
        ("role", "password=wrong", "password authentication failed"),
        ("role", "password=", "there is none"),
        ("role", "target_session_attrs=standby", "target_session_attrs"),
        ("trusted", NEON, "channel_binding=require cannot be met, because the server's method of sign-in is none"),
        ("clear", NEON, "method of sign-in is password"),
        ("clear", "require_auth=!password", "require_auth does not allow"),
        ("plain", "channel_binding=require", "has no TLS"),
        ("certified", "sslmode=require", "client certificate"),
    ],
)
def test_an_address_that_libpq_refuses_is_refused_with_its_cause(managed, role, tmp_path, kind, query, cause):
    role = role if kind == "role" else managed.new_role(kind)
    url = role.url(query.format(authority=managed.authority.file, stranger=Authority(tmp_path, "Stranger").file))
    assert cause in refusal(url)
    assert role.password not in refusal(url)
    with pytest.raises(psycopg.OperationalError):
        libpq_has_tls(url)


def test_the_systems_authorities_are_used_when_asked_for_or_when_none_is_named(managed, role, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(managed.authority.file))
    assert ask(role.url("sslrootcert=system")) is ask(role.url("sslmode=verify-full")) is True
    assert "mismatch" in refusal(role.url("sslrootcert=system", hosts=f"127.0.0.1:{role.port}"))


def test_other_ways_to_sign_in_work_where_the_address_allows_them(managed):
    assert ask(managed.new_role("plain").url()) is False
    assert ask(managed.new_role("clear").url("sslmode=require")) is True
    files = managed.authority.issue()
    certified = managed.new_role("certified")
    words = f"host=localhost port={managed.port} user={certified.name} password={certified.password}"
    assert ask(f"{words} sslcert={files['tls_cert']} sslkey={files['tls_key']}") is True


def test_a_socket_folder_with_colons_works_in_both_spellings(managed, role):
    assert ask(role.url(f"host={managed.socket_folder}&port={role.port}&sslmode=require", hosts="")) is False
    encoded = str(managed.socket_folder).replace("/", "%2F").replace(":", "%3A")
    assert ask(role.url(hosts=f"{encoded}:{role.port}")) is False


@pytest.mark.parametrize("password", ["p@ss/w:rd?#&=+%41 '\\", "pä\u00a0ß\u00adⅨ", "é\tⅨ", "אⅨb", "\U0001f9e0Ⅸ"])
def test_an_odd_password_signs_in(managed, password):
    assert ask(managed.new_role(password=password).url(NEON)) is True


def test_options_and_keepalives_take_effect(role):
    assert ask(role.url("options=-c%20work_mem%3D7MB"), "SHOW work_mem") == "7MB"

    async def keepalives(query):
        async with closed_after(await connect(role.url(query))) as connection:
            sock = connection._transport.get_extra_info("socket")
            on = sock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            return bool(on), sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT)

    assert asyncio.run(keepalives("keepalives_count=4")) == (True, 4)
    assert asyncio.run(keepalives("keepalives=0&keepalives_count=3")) == (False, 3)


async def test_hosts_are_tried_in_turn_and_a_silent_one_is_not_waited_for_twice(role):
    knocks = []
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with await asyncio.start_server(lambda _, writer: knocks.append(writer), "127.0.0.1", 0) as silent:
            ports = (closed.getsockname()[1], silent.sockets[0].getsockname()[1], role.port)
            connector = Connector(role.url("connect_timeout=2", hosts=",".join(f"127.0.0.1:{port}" for port in ports)))
            for _ in range(2):
                await (await connector.connect()).close()
            assert len(knocks) == 1
            knocks[0].close()


async def test_a_proxy_that_ends_tls_with_its_own_certificate_fails_channel_binding(managed, role):
    files = managed.authority.issue("localhost")
    front, back = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context(cafile=managed.authority.file)
    front.load_cert_chain(files["tls_cert"], files["tls_key"])
    back.set_alpn_protocols(["postgresql"])

    async def pump(source, sink):
        with closing(sink), suppress(OSError):
            while data := await source.read(65536):
                sink.write(data)

    async def relay(reader, writer):
        upstream_reader, upstream = await asyncio.open_connection("localhost", role.port, ssl=back)
        await asyncio.gather(pump(reader, upstream), pump(upstream_reader, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0, ssl=front) as proxy:
        hosts = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        url = role.url("sslmode=require&sslnegotiation=direct&channel_binding=", hosts=hosts)
        await (await connect(url + "disable")).close()
        with pytest.raises(CullyError, match="SCRAM channel binding check failed"):
            await connect(url + "require")
        with pytest.raises(CullyError, match="your own proxy, use sslmode=verify-full and channel_binding=disable"):
            await connect(url + "prefer")


async def test_a_mistyped_parameter_is_not_blamed_on_a_stopped_database(role):
    with pytest.raises(CullyError, match="conect_timeout") as refusal:
        await connect(role.url("conect_timeout=5"))
    assert refusal.value.hint.startswith("Correct that name")


@pytest.mark.parametrize(
    ("says", "cause"),
    [
        (b"Z\0\0\0\5I", "does not sign in as PostgreSQL does"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not sign in as PostgreSQL does"),
        (b"R" + struct.pack("!II", 23, 10) + b"SCRAM-SHA-256\0\0" + b"R" + struct.pack("!II", 8, 0), "did not prove"),
    ],
)
async def test_a_server_that_skips_part_of_the_sign_in_is_refused(says, cause):
    async def answer(reader, writer):
        with closing(writer), suppress(OSError):
            writer.write(says)
            await reader.read()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        with pytest.raises(CullyError, match=cause):
            await connect(f"host=127.0.0.1 port={server.sockets[0].getsockname()[1]} password=x sslmode=disable")


async def test_a_statement_is_cancelled_over_tls_and_its_connection_goes_on(role):
    async with closed_after(await connect(role.url(NEON))) as connection:
        with pytest.raises(TimeoutError):
            await connection.execute("SELECT pg_sleep(600)", timeout=0.1)
        assert await connection.fetchval("SELECT 1") == 1


async def test_calls_share_the_connections_that_the_roles_limit_leaves(owner):
    sql(owner.superuser_url, f"ALTER ROLE {owner.name} CONNECTION LIMIT 6")
    async with open_database(owner.url(NEON), Settings(pool_timeout=60)) as database:
        assert database.usage()["limit"] == 4
        await database.ping()
        other_replica = [await connect(owner.url()) for _ in range(4)]

        async def call():
            async with database.connection() as connection:
                return await connection.fetchval("SELECT pg_backend_pid() FROM pg_sleep(0.05)")

        assert len(set(await asyncio.gather(*(call() for _ in range(20))))) <= 2
        for connection in other_replica:
            await connection.close()


async def test_connections_that_were_dropped_while_idle_cost_no_call(owner):
    async with open_database(owner.url(NEON), Settings()) as database:
        await database.ping()
        sql(
            owner.superuser_url,
            "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = $1",
            owner.name,
        )
        async with asyncio.timeout(60):
            while database.usage()["idle"]:
                await asyncio.sleep(0.01)
        async with database.connection() as connection:
            assert await connection.fetchval("SELECT '[1]'::halfvec <#> '[2]'") == -2


async def test_a_roles_timeouts_and_a_failover_make_a_call_one_to_repeat(owner):
    await prepare_database(owner.url())
    owner.limit(lock_timeout="50ms")
    async with open_database(owner.url(), Settings()) as database:
        async with closed_after(await asyncpg.connect(owner.superuser_url)) as other, other.transaction():
            await other.execute("LOCK notes")
            with pytest.raises(Unavailable):
                async with database.connection() as connection:
                    await connection.execute("SELECT FROM notes")
        with pytest.raises(Unavailable, match="takes no writes"):
            async with database.connection() as connection:
                await connection.execute("SET default_transaction_read_only = on")
                await connection.execute("DELETE FROM notes")
        async with database.connection() as connection:
            assert await connection.execute("DELETE FROM notes") == "DELETE 0"


async def test_a_migration_outwaits_a_lock_and_every_timeout(owner):
    owner.limit(**dict.fromkeys(TIMEOUTS, "300ms"))
    async with closed_after(await asyncpg.connect(owner.superuser_url)) as other_server:
        async with other_server.transaction():
            await other_server.execute("SELECT pg_advisory_xact_lock(hashtext('cully.schema'))")
            migrating = asyncio.create_task(prepare_database(owner.url(NEON)))
            await asyncio.sleep(1)
        assert await migrating == "extensions"


def test_pgvector_in_a_schema_that_the_role_may_not_use_gets_a_fix_that_works(owner):
    sql(owner.superuser_url, f"REVOKE USAGE ON SCHEMA extensions FROM {owner.name}")
    with pytest.raises(CullyError, match="may not use") as refused:
        asyncio.run(prepare_database(owner.url()))
    sql(owner.superuser_url, refused.value.hint.split("`")[1])
    assert asyncio.run(prepare_database(owner.url())) == "extensions"


def test_a_providers_web_roles_get_none_of_cullys_tables_and_keep_the_others(owner):
    sql(owner.superuser_url, "CREATE ROLE anon")
    sql(owner.url(), "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon")
    sql(owner.url(), "CREATE TABLE invoices (total integer)")
    open_to_anon = """SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
        AND relkind IN ('r', 'v', 'm', 'p') AND has_table_privilege('anon', oid, 'SELECT, INSERT, UPDATE, DELETE')"""
    for _ in ("made now", "made by a release that left them open"):
        asyncio.run(prepare_database(owner.url()))
        assert [name for (name,) in sql(owner.url(), open_to_anon)] == ["invoices"]
        sql(owner.url(), "GRANT ALL ON ALL TABLES IN SCHEMA public TO anon")


def slow_down_index_builds(role, fault="PERFORM pg_sleep(1)"):
    sql(
        role.superuser_url,
        f"""CREATE OR REPLACE FUNCTION extensions.slowly() RETURNS event_trigger LANGUAGE plpgsql AS
            $$ BEGIN IF current_query() LIKE '%note_clusters_%' THEN {fault}; END IF; END $$""",
    )
    if not sql(role.superuser_url, "SELECT FROM pg_event_trigger"):
        when = "ON ddl_command_end WHEN tag IN ('CREATE INDEX')"
        sql(role.superuser_url, f"CREATE EVENT TRIGGER slowly {when} EXECUTE FUNCTION extensions.slowly()")


@pytest.mark.parametrize("mode", ["session", "transaction"])
async def test_an_index_that_outlasts_the_statement_timeout_is_built_through_a_pooler(managed, tmp_path, mode):
    owner = with_pgvector(managed.new_role("plain"))
    owner.limit(statement_timeout="500ms")
    slow_down_index_builds(owner)
    direct = owner.url(hosts=f"127.0.0.1:{owner.port}")
    if mode == "transaction":
        with running_pgbouncer(tmp_path, direct, connections=2) as url, pytest.raises(CullyError) as refused:
            async with open_database(url, Settings()):
                pass
        sql(direct, refused.value.hint.split("`")[1])
    with running_pgbouncer(tmp_path, direct, connections=2, prepared=0, mode=mode) as url:
        async with open_database(url, Settings()) as database, database.writable(atomic=False) as connection:
            definition = "ON note_vectors USING hnsw ((embedding::halfvec(3)) halfvec_ip_ops)"
            await clusters._change_index(connection, "note_clusters_1", definition, own_session=database.own_sessions)
            assert await connection.fetchval("SHOW statement_timeout") == "500ms"
            jit = await connection.fetchval("SELECT source FROM pg_settings WHERE name = 'jit'")
            assert (jit == "session") == (mode == "session")
    assert sql(direct, "SELECT indisvalid FROM pg_index WHERE indexrelid = 'note_clusters_1'::regclass")[0][0]


@pytest.fixture(scope="module")
def limited(managed, tmp_path_factory):
    """A whole server, and its role."""
    owner = with_pgvector(managed.new_role())
    owner.limit(**dict.fromkeys(TIMEOUTS, "2s"), idle_session_timeout="5s")
    sql(owner.superuser_url, f"ALTER ROLE {owner.name} CONNECTION LIMIT 5")
    sql(owner.superuser_url, f"ALTER ROLE postgres IN DATABASE {owner.name} SET search_path = public, extensions")
    server = Server(tmp_path_factory.mktemp("limited"), owner.url(NEON), warm=True, semantic_timeout=60)
    try:
        server.start()
        server.database_url = owner.superuser_url  # for the tests' own queries
        yield server, owner
    finally:
        server.stop()


def test_a_server_saves_and_indexes_for_more_writers_than_the_role_has_connections(limited):
    server, _ = limited
    with Load([server], server.add_member().token, writers=8) as load:
        load.wait_for_more(24)
    assert {outcome for _, outcome in load.answers} == {"saved"}
    assert load.lost(server) == load.unsearchable(server) == []


def test_a_backup_and_a_restore_outlast_every_timeout(managed, limited):
    server, owner = limited
    server.admin.save("kept", "Refunds are retried once")
    target = with_pgvector(managed.new_role())
    target.limit(**dict.fromkeys(TIMEOUTS, "300ms"))

    class SlowDisk(io.BytesIO):
        def write(self, data):
            time.sleep(0 if self.tell() else 2.2)
            return super().write(data)

    async def slowly(connection):
        await asyncio.sleep(0.4)
        await connection.execute("SELECT pg_sleep(0.4)")
        await restored.admit_all(connection)

    saved = asyncio.run(back_up(owner.url(NEON), file := SlowDisk()))
    file.seek(0)
    back = asyncio.run(restore(target.url(NEON), BackupReader(file, "it"), how_to_empty="", before_commit=slowly))
    assert back.rows == saved.rows
    assert sql(target.superuser_url, "SELECT FROM notes WHERE summary = 'Refunds are retried once'")


def test_an_index_that_keeps_failing_shows_in_the_status_until_it_is_built_past_the_timeout(limited, monkeypatch):
    server, owner = limited
    slow_down_index_builds(owner, "RAISE insufficient_privilege")
    crowd = Crowd(server, schema="extensions")
    crowd.fill("large", clusters.LARGE_NOTES, spread=1.0)

    def failing():
        sql(owner.superuser_url, "UPDATE deployment SET clusters_claimed_at = NULL")
        return server.admin.call("GET", "/status")["failing_jobs"]

    (job,) = wait_for(failing, "the failures")
    assert (job["job"], job["cause"]) == ("build vector indexes", "Cully's database user lacks a right")
    monkeypatch.setenv("CULLY_HOME", str(server.home))
    (warning,) = [each for each in health.connect().findings if each.state == "warning"]
    assert "“build vector indexes” failed 2 times in a row" in warning.detail

    slow_down_index_builds(owner, "PERFORM pg_sleep(2.5)")
    wait_for(lambda: not failing(), "the build")
    assert sql(owner.superuser_url, "SELECT FROM pg_index WHERE indisvalid AND indexrelid::regclass::text ~ 'clusters'")
    assert server.output().count("clusters_built") == 1
