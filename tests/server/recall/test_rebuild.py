import os
import sys
import threading

import psycopg
import pytest

from cully_server.search import passages
from harness.machines import Machine
from harness.servers import wait_for
from tests.support.embedding_endpoint import Endpoint, default_embedder

STRAY_PART = """INSERT INTO note_vectors (note_seq, project_id, private_to, part, model, embedding)
    SELECT note_seq, project_id, private_to, 9, model, embedding FROM note_vectors WHERE note_seq = 1 AND part = 0"""


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


def status(server):
    return server.admin.call("GET", "/status")


def wait_rebuilt(server):
    wait_for(lambda: not server.sql("SELECT FROM index_rebuild"), "the rebuild")
    server.wait_indexed()


def dimensions(server):
    return [size for (size,) in server.sql("SELECT vector_dims(embedding) FROM note_vectors")]


def test_after_a_change_from_384_to_768_dimensions_notes_are_saved_and_found_while_the_index_rebuilds(
    fresh_server, endpoint, tmp_path
):
    server = fresh_server
    old = [server.admin.save("shop", text) for text in ("Customers were charged twice", "Old fonts", "Old icons")]
    server.wait_indexed()
    server.sql(STRAY_PART)
    assert (set(dimensions(server)), status(server)["rebuild"]) == ({384}, None)
    server.stop()
    released = threading.Event()
    endpoint.answer = lambda text: text == "Old fonts" and released.wait(120) and None
    server.settings |= endpoint.settings | {"embedder_timeout": 120}
    server.start()
    wait_for(lambda: "Old fonts" in endpoint.texts(), "the second note's turn")

    fresh = server.admin.save("shop", "The parcel printer jams")
    assert server.admin.found("shop", "parcel printer")[0] == fresh["id"]
    assert server.admin.found("shop", "icons")[0] == old[2]["id"]
    assert status(server)["rebuild"] == {"reason": "embedder", "done": 1, "total": 4}
    machine = Machine(tmp_path)
    machine.login(server.admin)
    assert "rebuilding for a new embedder, 1 of 4 notes done" in machine.cully("status", check=False).stdout

    released.set()
    wait_rebuilt(server)
    assert endpoint.texts().index("The parcel printer jams") < endpoint.texts().index("Old icons")
    assert dimensions(server) == [768] * 4
    assert server.admin.found("shop", "duplicate payment", mode="semantic") == [old[0]["id"]]


@pytest.mark.slow
def test_a_failing_endpoint_shows_in_status_costs_no_attempts_and_is_recovered_from(start_server, endpoint):
    key = "key-" + "of-the-endpoint"
    server = start_server(**endpoint.settings, embedder_key=key, log_level="debug")
    endpoint.answer = lambda _: (503, key)
    notes = [server.admin.save("shop", text) for text in ("Customers were charged twice", "Fonts", "Icons")]
    wait_for(lambda: status(server)["semantic"]["detail"] == "the embedding endpoint answered 503", "the status")
    assert server.admin.found("shop", "charged") == [notes[0]["id"]]
    assert [attempts for (attempts,) in server.sql("SELECT attempts FROM index_jobs ORDER BY id")] == [1, 0, 0]

    # It comes back with another model under the same name, and refuses one text for good.
    endpoint.padding = 128
    endpoint.answer = lambda text: text == "Fonts" and (400, "")
    wait_for(lambda: dimensions(server) == [512, 512], "the other notes")
    assert status(server)["semantic"]["state"] == "ready"
    assert server.admin.found("shop", "duplicate payment", mode="semantic") == [notes[0]["id"]]
    assert key not in server.output() and not server.tables_holding(key)


@pytest.mark.slow
def test_servers_with_different_models_follow_the_newest_and_then_the_one_that_is_left(
    fresh_server, start_server, endpoint
):
    first = fresh_server
    note = first.admin.save("shop", "Customers were charged twice")
    first.wait_indexed()
    second = start_server(first.database_url, **endpoint.settings)
    wait_for(lambda: "another model" in str(status(first)["semantic"]["detail"]), "the first server to stand back")
    first.admin.save("shop", "The parcel printer jams")
    wait_rebuilt(first)
    assert dimensions(first) == [768, 768]
    assert first.admin.found("shop", "charged") == [note["id"]]

    second.kill()
    first.sql("UPDATE index_model SET seen_at = now() - interval '1 minute'")
    wait_for(lambda: dimensions(first) == [384, 384], "the first server to take over")
    assert first.admin.found("shop", "duplicate payment", mode="semantic") == [note["id"]]


def test_reindex_is_for_admins_and_repairs_both_indexes_from_the_notes(fresh_server, tmp_path):
    server, admin, member = fresh_server, fresh_server.admin, fresh_server.add_member()
    note = admin.save("shop", "Customers were charged twice")
    member.save("shop", "A private reminder", visibility="private")
    admin.import_notes("shop", [{"summary": f"Shelf {number} was counted"} for number in range(30)])
    server.wait_indexed()

    def contents():
        tables = ("(SELECT project_id, private_to, term, unnest(entries) FROM postings)", "term_totals", "note_vectors")
        rows = {table: sorted(row for (row,) in server.sql(f"SELECT t::text FROM {table} t")) for table in tables}
        return rows | {"notes": server.sql("SELECT note_seq, length FROM note_terms ORDER BY 1")}

    sound = contents()
    for damage in (
        STRAY_PART,
        "DELETE FROM note_vectors WHERE note_seq = 2",
        "DELETE FROM postings WHERE first_seq = 3",
        "DELETE FROM note_terms WHERE note_seq = 4",
        "UPDATE postings SET term = term || 'stray' WHERE first_seq = 5",
        "UPDATE postings SET entries = entries || (6::bigint << 28 | 1) WHERE term = 'twice'",
        "UPDATE term_totals SET notes = notes + 7, length = 1",
    ):
        server.sql(damage)
    for refused in (member, admin.with_agent_token()):
        assert refused.http.post("/reindex").status_code == 403

    machine = Machine(tmp_path)
    machine.login(admin)
    assert "Started rebuilding" in machine.cully("admin", "reindex").stdout

    def done_with_search_working():
        for query, mode in (("charged", "text"), ("duplicate payment", "semantic")):
            assert admin.found("shop", query, mode=mode)[0] == note["id"]
        return status(server)["rebuild"] is None

    wait_for(done_with_search_working, "the reindex")
    assert contents() == sound
    assert admin.call("POST", "/reindex") == {"reason": "reindex", "done": 0, "total": 31}


def test_each_note_of_an_import_gets_its_own_vectors_past_one_that_cannot_be_stored(fresh_server):
    server = fresh_server
    server.sql("ALTER TABLE note_vectors ADD CONSTRAINT refuse_second CHECK (note_seq <> 2)")
    notes = [
        {"summary": f"Shelf {number % 9} was counted", "approach": "By hand. " * number + "Done"}
        for number in range(20)
    ]
    server.admin.import_notes("shop", notes)
    wait_for(lambda: status(server)["pending_index"] == 1, "the other notes")
    stored = server.sql("SELECT note_seq, embedding::real[] FROM note_vectors ORDER BY note_seq, part")
    parts = [(seq, text) for seq, note in enumerate(notes, 1) if seq != 2 for text in passages.parts(note)]
    assert [tuple(row) for row in stored] == [
        (seq, pytest.approx(default_embedder().document(text), abs=2e-4)) for seq, text in parts
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a niceness for each thread.")
def test_an_import_is_embedded_on_threads_of_lower_priority(server, ana, project):
    ana.import_notes(project, [{"summary": "Shelves were counted"}])
    server.wait_indexed()
    pid = server.process.pid
    usual = os.getpriority(os.PRIO_PROCESS, pid)
    found = [os.getpriority(os.PRIO_PROCESS, int(thread)) for thread in os.listdir(f"/proc/{pid}/task")]
    assert max(found) == min(usual + 10, 19)
    assert usual == 19 or len(found) - found.count(usual) in (1, 2)


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="On one core the backlog has no workers of its own.")
def test_a_fresh_note_is_found_by_meaning_while_the_whole_backlog_is_stuck(fresh_server):
    server = fresh_server
    server.sql("""CREATE FUNCTION held() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF OLD.backlog THEN PERFORM pg_advisory_xact_lock_shared(7); END IF; RETURN OLD; END $$""")
    server.sql("CREATE TRIGGER held BEFORE DELETE ON index_jobs FOR EACH ROW EXECUTE FUNCTION held()")
    with psycopg.connect(server.database_url) as blocker:
        blocker.execute("SELECT pg_advisory_xact_lock(7)")
        server.admin.import_notes("shop", [{"summary": f"Shelf {number} was counted"} for number in range(40)])
        held = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        wait_for(lambda: len(server.sql(held)) == 3, "every worker of the backlog")
        fresh = server.admin.save("shop", "Customers were charged twice")
        wait_for(lambda: server.admin.found("shop", "duplicate payment", mode="semantic") == [fresh["id"]], "the note")
        assert status(server)["pending_index"] == 40
    server.wait_indexed()
    assert len(dimensions(server)) == 41
