import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import psycopg
import pytest

from harness.browsing import Browser
from harness.load import MCP_HEADERS, Load, tool_call
from harness.servers import Member, wait_for

pytestmark = pytest.mark.slow

_WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
_INDEXING = f"{_WAITING} AND query LIKE '%note_vectors%'"
_SAVING = f"{_WAITING} AND query LIKE '%INSERT INTO notes%'"


@pytest.fixture(scope="module")
def replicas(new_module_server, postgres):
    """Started together on an empty database. The first is the one that made the admin."""
    url = postgres.new_database()
    pair = [new_module_server(url).launch() for _ in range(2)]
    for replica in pair:
        replica.wait_serving().wait_ready()
    return sorted(pair, key=lambda replica: not hasattr(replica, "admin"))


def test_a_setting_that_is_changed_on_one_replica_is_in_force_on_the_other(replicas):
    first, second = replicas
    there = Member(second, first.admin.name, first.admin.token)

    def hours_of_a_working_note(summary):
        note = there.save("scratch", summary, kind="working")
        return (datetime.fromisoformat(note["valid_until"]) - datetime.fromisoformat(note["date"])) / timedelta(hours=1)

    assert hours_of_a_working_note("Before the change") == 24
    browser = Browser(first.url).sign_in(first.admin.token)
    browser.submit(browser.get("/settings"), "Save", working_hours="2")
    assert hours_of_a_working_note("After the change") == 2


def test_replicas_share_the_jobs_and_when_one_is_killed_the_other_finishes_its_own(replicas):
    survivor, victim = replicas
    with Load(replicas, survivor.add_member().token) as load:
        load.wait_for_more(10)
        # An indexer takes one job at a time, and now stops at its vector: two claims are one for each replica.
        with psycopg.connect(survivor.database_url) as blocker:
            blocker.execute("LOCK note_vectors IN SHARE MODE")
            wait_for(lambda: len(survivor.sql(_INDEXING)) == 2, "both indexers to hold a job")
            assert len(survivor.sql("SELECT FROM index_jobs WHERE attempts = 1")) == 2
            load.withdraw(victim)
            victim.kill()
            # PostgreSQL would still run a dead client's last statement, which may be the one that ends its job.
            survivor.sql(f"SELECT pg_terminate_backend(pid, 10000) FROM ({_INDEXING}) indexers")
        load.wait_for_more(20)
    assert load.surprises() == {}
    assert load.lost(survivor) == load.doubled(survivor) == load.unsearchable(survivor) == []


def test_sigterm_finishes_the_calls_in_flight(start_server, tmp_path):
    server = start_server(embedder_model=tmp_path / "none")
    member = server.add_member()
    member.save("shop", "Made the project")
    by_tool = tool_call("cully_log", {"project": "other", "summary": "Through MCP"})

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) != 0

    with ThreadPoolExecutor(2) as threads, psycopg.connect(server.database_url) as blocker:
        blocker.execute("LOCK notes IN SHARE MODE")
        api = threads.submit(member.save, "shop", "Through the API")
        mcp = threads.submit(member.call, "POST", f"{server.url}/mcp", json=by_tool, headers=MCP_HEADERS)
        wait_for(lambda: len(server.sql(_SAVING)) == 2, "both calls")
        server.process.terminate()
        wait_for(is_closed, "the server to stop listening")
        assert not api.done() and not mcp.done()
    stored = dict(server.sql("SELECT summary, id FROM notes"))
    assert api.result()["id"] == stored["Through the API"]
    assert f"Saved {stored['Through MCP']}" in mcp.result()["result"]["content"][0]["text"]
    assert server.process.wait(60) == 0
