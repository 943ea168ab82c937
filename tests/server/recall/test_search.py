import asyncpg
import pytest

from harness.servers import wait_for


@pytest.mark.parametrize(
    ("summary", "query"),
    [
        ("修复了用户身份验证", "用户身份"),
        ("DO NOT run make on the root folder", "DO NOT run make /"),
        ("Refunds come next", "what's next (refund)?"),
        ("Ported the parser to C++", "C++"),
        ("Use git -C for other folders", "git -C"),
        ("Webhook retries back off now", "webhook retry strategy"),
        ("Renamed getUserById", "user"),
        ("Moved server/auth/tokens.py", "tokens.py"),
        ("L'ÉCOLE café", "ecole CAFE"),
        ("Quoted names break", "'; DROP TABLE notes; -- \\ % $1 {0} quoted\0"),
    ],
)
def test_text_search_reads_a_query_as_words(ana, project, summary, query):
    ana.save(project, "Unrelated C# plan")
    note = ana.save(project, summary)
    assert ana.found(project, query, mode="text") == [note["id"]]


def test_a_rare_word_outweighs_a_common_one(ana, project):
    rare = ana.save(project, "Deadlock seen")
    ana.import_notes(project, [{"summary": f"Server server change {n}"} for n in range(8)])
    assert ana.found(project, "server deadlock", mode="text")[0] == rare["id"]


def test_a_note_is_found_by_meaning_without_a_shared_word(server, ana, ben, project):
    note = ana.save(project, "Customers were charged twice for one order")
    ana.save(project, "Upgraded the linter")
    server.wait_indexed()
    query = "duplicate payment bug"
    assert ben.found(project, query, mode="text") == []
    assert ben.found(project, query, mode="semantic") == ben.found(project, query) == [note["id"]]


def test_a_search_that_finds_nothing_says_so(server, ana, project):
    ana.save(project, "Upgraded the linter")
    server.wait_indexed()
    assert ana.context(project, "banana bread recipe")["text"] == f"No notes in {project} match."
    assert ana.context(project, "???", mode="text")["notes"] == []


@pytest.mark.parametrize("mode", ["auto", "text", "semantic", "recent"])
def test_the_type_filter_comes_before_the_ranking(server, ana, project, mode):
    decision = ana.save(project, "We chose to keep the cache small, among other things", type="decision")
    ana.import_notes(project, [{"summary": f"Cache size {n}"} for n in range(60)])
    server.wait_indexed()
    assert ana.found(project, "cache size", mode=mode, type="decision") == [decision["id"]]


def test_a_limit_above_five_gives_five_and_the_rest_are_counted(ana, project):
    ana.import_notes(project, [{"summary": f"Cache change {n}"} for n in range(9)])
    recent, searched = ana.context(project), ana.context(project, "cache", mode="text", limit=50)
    assert (len(recent["notes"]), recent["more"], len(searched["notes"]), searched["more"]) == (3, 6, 5, 4)
    assert "\n6 more notes" in recent["text"] and "\n4 more notes" in searched["text"]


def test_a_sessions_newest_work_note_stands_for_its_earlier_ones(ana, ben, project):
    session = {"session_ref": "s_" + "c" * 16}
    earlier = ana.save(project, "Started the importer", **session)
    decision = ana.save(project, "Use CSV", type="decision", **session)
    latest = ana.save(project, "Finished it", **session)
    borrowed = ben.save(project, "Not the same session", **session)
    assert ana.found(project, limit=5) == [borrowed["id"], latest["id"], decision["id"]]
    assert ana.found(project, "importer", mode="text") == [earlier["id"]]
    ana.change(latest, status="retired")
    assert earlier["id"] in ana.found(project, limit=5)


async def test_slow_semantic_recall_gives_text_results_and_says_so(start_server):
    server = start_server(semantic_timeout=0.3)
    note = server.admin.save("shop", "Webhook retries back off")
    server.wait_indexed()
    blocker = await asyncpg.connect(server.database_url)
    await blocker.execute("BEGIN; LOCK note_vectors")
    for mode in ("auto", "semantic"):
        context = server.admin.context("shop", "webhook", mode=mode)
        assert [found["id"] for found in context["notes"]] == [note["id"]]
        assert "Semantic recall is unavailable (it took too long)" in context["text"]
    await blocker.close()
    wait_for(lambda: server.admin.context("shop", "webhook")["mode"] == "auto", "semantic recall to come back")


def test_without_a_model_notes_are_saved_found_by_text_and_indexed_later(start_server, tmp_path):
    server = start_server(embedder_model=tmp_path / "missing")
    note = server.admin.save("shop", "Customers were charged twice")
    context = server.admin.context("shop", "charged")
    assert [found["id"] for found in context["notes"]] == [note["id"]]
    assert "Semantic recall is unavailable" in context["text"]
    assert server.admin.call("GET", "/status")["semantic"]["state"] == "unavailable"
    server.stop()
    del server.settings["embedder_model"]
    server.start().wait_indexed()
    assert server.admin.found("shop", "duplicate payment", mode="semantic") == [note["id"]]


def test_a_note_that_cannot_be_indexed_holds_up_no_other(fresh_server):
    admin = fresh_server.admin
    fresh_server.sql("ALTER TABLE note_vectors ADD CONSTRAINT refuse_first CHECK (note_seq <> 1)")
    admin.save("shop", "Words that must stay out of the log")
    good = admin.save("shop", "Customers were charged twice")
    wait_for(lambda: admin.call("GET", "/status")["pending_index"] == 1, "the second note")
    context = admin.context("shop", "duplicate payment", mode="semantic")
    assert [note["id"] for note in context["notes"]] == [good["id"]]
    assert "Not yet searchable by meaning: 1 note." in context["text"]
    assert "note_not_indexed" in fresh_server.output() and "Words that" not in fresh_server.output()
    fresh_server.sql("ALTER TABLE note_vectors DROP CONSTRAINT refuse_first")
    fresh_server.sql("UPDATE index_jobs SET run_at = now()")
    fresh_server.wait_indexed()
