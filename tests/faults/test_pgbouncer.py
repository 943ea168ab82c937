import json

import pytest

from harness.load import Load
from harness.servers import Server
from tests.support.crowds import Crowd
from tests.support.pgbouncer import running_pgbouncer

pytestmark = pytest.mark.slow

CONNECTIONS = 3


@pytest.fixture(scope="module")
def pooled(postgres, tmp_path_factory):
    """Migrated through the pooler too, which has fewer connections than the server's pool."""
    folder = tmp_path_factory.mktemp("pooled")
    with running_pgbouncer(folder, postgres.new_database(), connections=CONNECTIONS) as url:
        server = Server(folder, url, warm=True, pool_size=10)
        try:
            yield server.start()
        finally:
            server.stop()


@pytest.fixture(scope="module")
def crowd(pooled):
    return Crowd(pooled)


def test_more_writers_than_connections_all_save_and_are_indexed(pooled):
    with Load([pooled], pooled.add_member().token, writers=8) as load:
        load.wait_for_more(40)
    assert {outcome for _, outcome in load.answers} == {"saved"}
    assert load.lost(pooled) == load.doubled(pooled) == load.unsearchable(pooled) == []
    backends = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"
    assert 1 < len(pooled.sql(backends)) <= CONNECTIONS


def test_an_import_comes_back_whole_in_an_export(pooled):
    summaries = [f"Decision number{n}" for n in range(120)]
    pooled.admin.import_notes("moved", [{"summary": summary} for summary in summaries])
    _header, *lines = pooled.admin.http.get("/export", params={"project": "moved"}).text.splitlines()
    assert sorted(json.loads(line)["summary"] for line in lines) == sorted(summaries)


def test_five_notes_are_all_found_among_twenty_thousand_nearer_ones_in_other_projects(crowd):
    assert crowd.small_project_among_nearer_ones() == 5


def test_a_large_project_gets_its_graph_and_the_walks_settings_do_not_leak(crowd):
    assert crowd.recall_in_a_large_project() >= 0.98
    assert crowd.server.sql("SELECT name FROM pg_settings WHERE source = 'session' AND name ~ 'hnsw|sort|plan'") == []


def test_a_pooler_without_prepared_statements_is_refused_at_every_start_with_the_fix(postgres, new_server, tmp_path):
    with running_pgbouncer(tmp_path, postgres.new_database(), connections=CONNECTIONS, prepared=0) as url:
        server = new_server(url, embedder_model=tmp_path / "none")
        for _ in range(2):
            assert server.launch().process.wait(60) == 1
            assert "max_prepared_statements" in server.output()
            assert "Traceback" not in server.output()
