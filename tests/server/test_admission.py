import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import psycopg
import pytest

from cully.shared.errors import CullyError
from cully_server.base.settings import load_settings
from harness.servers import wait_for

PUBLIC = "https://cully.example.com"


@pytest.fixture(scope="module")
def strict(new_module_server, tmp_path_factory):
    """A server with a public address and tight limits."""
    limits = {"client_timeout": 1, "pool_size": 2, "pool_timeout": 1, "statement_timeout": 3, "most_calls": 6}
    settings = {"public_url": f"{PUBLIC.upper()}:443/", "trusted_proxies": "127.0.0.1", "failed_sign_ins_per_minute": 3}
    folder = tmp_path_factory.mktemp("server")
    return new_module_server(embedder_model=folder / "none", **limits, **settings).start()


def log_lines(server):
    return [json.loads(line) for line in server.output().splitlines() if line.startswith("{")]


@contextmanager
def raw(server, data=b""):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(data)
        yield connection


def until_closed(connection):
    received = b""
    try:
        while data := connection.recv(65536):
            received += data
    except ConnectionResetError:
        pass
    return received


@contextmanager
def notes_locked(server):
    with psycopg.connect(server.database_url) as blocker:
        blocker.execute("LOCK notes")
        yield


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "cully.example.com"}, 200),
        ({"Host": "Cully.Example.com:443", "Origin": PUBLIC}, 200),
        ({"Host": "cully.example.com", "Origin": "http://cully.example.com"}, 403),
        ({"Host": "cully.example.com", "Origin": "null"}, 403),
        ({"Host": "cully.example.com.evil.example"}, 421),
        ({"Host": "other.example", "X-Forwarded-Host": "cully.example.com"}, 421),
    ],
)
def test_the_public_url_decides_the_host_and_the_origin(strict, headers, status):
    assert strict.admin.http.get("/status", headers=headers).status_code == status


def test_the_public_url_stands_in_the_links_and_monitors_need_no_name(strict):
    assert f"MCP: {PUBLIC}/mcp" in strict.output()
    assert strict.admin.http.get(f"{strict.url}/schema/openapi.json").json()["servers"] == [{"url": PUBLIC}]
    for path in ("/healthz", "/readyz", "/metrics"):
        assert strict.admin.http.get(strict.url + path, headers={"Host": "replica-2"}).status_code == 200


@pytest.mark.parametrize(
    "setting",
    [
        {"public_url": "cully.example.com"},
        {"public_url": f"{PUBLIC}/team"},
        {"trusted_proxies": "*"},
        {"trusted_proxies": "0.0.0.0/0"},
    ],
)
def test_an_address_setting_that_cannot_work_is_refused(setting):
    with pytest.raises(CullyError, match=next(iter(setting))):
        load_settings(**setting)


def test_a_forwarded_address_is_believed_only_from_a_named_proxy(strict, server):
    for each, believed in ((strict, "192.0.2.7"), (server, "127.0.0.1")):
        request_id = each.admin.http.get("/status", headers={"X-Forwarded-For": "192.0.2.7"}).headers["x-request-id"]
        wait_for(lambda: request_id in each.output(), "the log line")  # noqa: B023
        assert [line["client"] for line in log_lines(each) if line.get("request_id") == request_id] == [believed]


def test_failed_sign_ins_are_limited_by_address_and_lock_no_valid_token_out(strict):
    def status(address, **headers):
        return strict.admin.http.get("/status", headers={"X-Forwarded-For": address, **headers})

    replies = [status("192.0.2.1", Authorization=f"Bearer wrong{n}") for n in range(4)]
    assert [reply.status_code for reply in replies] == [401, 401, 401, 429]
    assert 1 <= int(replies[-1].headers["retry-after"]) <= 60
    assert status("192.0.2.2", Authorization="Bearer wrong").status_code == 401
    assert status("192.0.2.1").status_code == 200


def test_calls_are_limited_for_each_token(start_server, tmp_path):
    server = start_server(calls_per_minute=5, embedder_model=tmp_path / "none")
    busy = server.add_member()
    replies = [busy.http.get("/status") for _ in range(5)] + [busy.http.post(f"{server.url}/mcp", json={})]
    assert [reply.status_code for reply in replies] == [200] * 5 + [429]
    assert "retry-after" in replies[-1].headers
    assert server.admin.http.get("/status").status_code == 200


@pytest.mark.parametrize("sent", [b"", b"GET /healthz HTTP/1.1\r\nHost: loc"])
def test_a_client_that_never_finishes_its_head_is_cut_off(strict, sent):
    with raw(strict, sent) as connection:
        assert until_closed(connection) == b""


def test_a_slow_body_gets_408(strict):
    head = f"POST /api/v1/notes HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {strict.admin.token}\r\n"
    with raw(strict, f"{head}Content-Length: 99\r\n\r\n{{".encode()) as connection:
        assert until_closed(connection).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("end", [b"", b"\r\n\r\n"])
def test_a_head_past_its_limit_is_refused(server, end):
    with raw(server, b"GET /healthz HTTP/1.1\r\nX-Long: " + b"x" * 70_000 + end) as connection:
        assert until_closed(connection).startswith(b"HTTP/1.1 400")


def test_a_reader_that_stops_gives_its_database_connection_back(strict):
    strict.admin.save("export", "A note to copy")
    strict.sql("UPDATE notes SET approach = repeat('x', 30000000)")
    head = f"GET /api/v1/export HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {strict.admin.token}\r\n\r\n"
    with raw(strict, head.encode()) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_for(lambda: '"GET /api/v1/export"' in strict.output(), "the export's end")
        wait_for(lambda: '{state="busy"} 0.0' in strict.admin.http.get(f"{strict.url}/metrics").text, "the pool")
        assert len(until_closed(connection)) < 30_000_000
    strict.sql("UPDATE notes SET approach = NULL")


def test_monitors_get_through_while_calls_hold_the_whole_pool(strict):
    with ThreadPoolExecutor(4) as threads, notes_locked(strict):
        for _ in range(4):
            threads.submit(strict.admin.http.get, "/notes")
        wait_for(lambda: '{state="busy"} 2.0' in strict.admin.http.get(f"{strict.url}/metrics").text, "a full pool", 20)
        assert strict.admin.http.get(f"{strict.url}/readyz").status_code == 200


def test_under_overload_it_refuses_stays_alive_and_recovers(strict):
    with notes_locked(strict), ThreadPoolExecutor(20) as threads:
        replies = list(threads.map(lambda _: strict.admin.http.get("/notes"), range(20)))
        assert httpx2.get(f"{strict.url}/healthz", trust_env=False).status_code == 200
    assert {(reply.status_code, reply.headers["retry-after"]) for reply in replies} == {(503, "1")}
    assert {reply.json()["detail"] for reply in replies} == {
        "Cully has more calls than it can take.",
        "Cully's database is not answering.",
    }
    assert strict.admin.http.get("/notes").status_code == 200
