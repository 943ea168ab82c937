import json
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from statistics import median

import numpy as np
import pytest

from benchmarks.speed_bench import Bench, Row
from benchmarks.speed_client import Client, Timings
from benchmarks.speed_corpus import Corpus, VectorMaker, default_model, seeded
from benchmarks.speed_database import Database
from benchmarks.speed_pages import PAGES, Visitor
from benchmarks.speed_reads import exact_fives, with_room
from benchmarks.speed_rows import drafts
from benchmarks.speed_seeding import load, save
from cully_server.notes import thread_upkeep
from cully_server.search import rebuild_store, text_index
from cully_server.search.terms import terms
from harness.postgres import connected

WORDS = ["".join(letters) for letters in product("bdklmprst", "aeiou", "bdklmprt", "aou", "kmt")]


@pytest.fixture(scope="module")
def corpus():
    return Corpus(WORDS, 1)


def test_the_measured_projects_and_their_notes_are_the_same_beside_nine_other_teams(corpus):
    large, now = Corpus(WORDS, 1, teams=10), datetime.now(UTC)
    own, beside, others = (list(drafts(each, team, 0, now)) for each, team in ((corpus, 0), (large, 0), (large, 1)))

    assert (corpus.size, len(corpus.projects), large.size, len(large.projects)) == (100_000, 500, 1_000_000, 5_000)
    assert sum(project.size for project in large.projects) == large.size
    assert np.bincount(large.order(0))[:3].tolist() == [200, 5_000, 20_000]
    assert own == beside
    assert len({note.texts["approach"] for note in own + others}) == 2_000


def test_texts_have_their_stated_lengths(corpus):
    random = seeded("lengths")
    notes = [corpus.note(0, random) for _ in range(2_000)]
    details = [len(note["approach"]) for note in notes]
    words = [len(query.split()) for query in corpus.queries(corpus.measured[0], 50, "lengths")]

    assert 50 <= median(len(note["summary"]) for note in notes) <= 60
    assert 500 <= median(details) <= 600
    assert 5_000 < max(details) <= 8_000
    assert (min(words), max(words)) == (6, 40)


def test_a_query_matches_most_of_a_project_though_the_commonest_words_are_stop_words():
    corpus, random = Corpus(["the", "and", "was", "for", "that", "with", *WORDS], 1), seeded("matches")
    project = corpus.measured[2]
    notes = [set(terms(corpus.note(project.topic(random), random)["approach"])) for _ in range(200)]
    queries = [terms(query) for query in corpus.queries(project, 30, "matches")]

    assert np.mean([not note.isdisjoint(query) for note in notes for query in queries]) > 0.5


def test_queries_repeat_between_runs_but_not_between_purposes(corpus):
    again = Corpus(WORDS, 1)
    queries = corpus.queries(corpus.measured[1], 20, "one")

    assert queries == again.queries(again.measured[1], 20, "one")
    assert not set(queries) & set(corpus.queries(corpus.measured[1], 20, "another"))


def test_the_exact_scan_reads_every_part_and_a_note_of_one_part():
    cosines = [[0.1, 0.1], [0.9], [0.5, 0.0, 0.9], [0.3, 0.3], [0.6, 0.6], [0.7, 0.7], [0.8, 0.8]]
    starts = np.cumsum([0] + [len(parts) for parts in cosines[:-1]])

    batches = [(list(range(7)), starts, np.concatenate(cosines)[:, None]), ([7], np.array([0]), np.array([[0.65]]))]

    assert [set(five) for five in exact_fives(batches, np.array([[1.0]]))] == [{1, 2, 5, 6, 7}]


@pytest.mark.parametrize(
    ("answer", "later", "wanted"),
    [("abcdx", "", "abcde"), ("xabcd", "x", "abcd"), ("eabcd", "e", "abcde"), ("xaebc", "xe", "abc")],
)
def test_only_a_later_handoff_excuses_a_reply_from_the_farthest_of_the_nearest(answer, later, wanted):
    assert with_room(list("abcde"), list(answer), set(later)) == set(wanted)


def test_a_refused_or_empty_call_is_an_error_and_misses_the_target(server):
    timings = Timings()
    with closing(Client(server.url, server.admin.token)) as client, closing(Client(server.url, "wrong")) as stranger:
        timings.time(client.ping)
        timings.time(stranger.ping)
        timings.time(client.tool, "cully_get", id="n_000000000000")
        timings.time(client.search, "speed-no-such-project", "zzqx", mode="text")

    assert (len(timings.milliseconds), len(timings.errors)) == (1, 3)
    assert Row("Search", "1x", "at most 2x", True, timings.errors).verdict == "MISSED, errors: 3"


def test_a_search_that_fell_back_to_text_is_an_error(start_server, tmp_path):
    server, timings = start_server(embedder_model=tmp_path), Timings()
    with closing(Client(server.url, server.admin.token)) as client:
        client.log("shop", {"summary": "Retry refunds once"})
        timings.time(client.search, "shop", "retry refunds")

    assert timings.milliseconds == []
    assert "unavailable" in timings.errors[0]


def test_the_sample_that_is_saved_has_the_types_and_branches_of_the_loaded_one(corpus, ana, project):
    sample = {note.type: replace(note, project=project) for note in drafts(corpus, 0, 0, datetime.now(UTC))}
    for note in sample.values():
        save(ana, note)

    saved = ana.call("GET", "/notes", params={"project": project})["notes"]
    assert {note["type"]: note.get("branch") for note in saved} == {type: each.branch for type, each in sample.items()}


@pytest.fixture(scope="module")
def loaded(new_module_server):
    small, (embed, _) = Corpus(["the", "with", *WORDS], 0.01, teams=2), default_model()
    with ExitStack() as stack:
        server = new_module_server()
        database = stack.enter_context(closing(Database(server.start().direct_url)))
        client = stack.enter_context(closing(Client(server.url, server.admin.token)))
        load(server, small, VectorMaker(small, lambda text: embed(text[:100])), index_afterwards=True)
        yield Bench(server, database, client, small, embed, 0.01)


@pytest.mark.slow
def test_the_server_finds_bulk_loaded_notes_as_an_exact_scan_does(loaded):
    project, client = loaded.corpus.measured[1], loaded.client
    ((seqs, *_),) = stored = list(loaded.database.vectors(project))
    (query,) = loaded.corpus.queries(project, 1, "test")
    nearest = loaded.database.ids(exact_fives(stored, np.array([loaded.embed(query)]))[0])

    assert len(seqs) == project.size
    answer = client.search(project.name, query, mode="semantic", limit=5)
    assert with_room(nearest, answer, loaded.database.later_handoffs([*nearest, *answer])) <= set(answer)
    assert set(client.search(project.name, query, mode="text")) <= set(loaded.database.ids(seqs))


@pytest.mark.slow
def test_seeded_terms_and_threads_are_those_that_the_server_works_out(loaded):
    async def work_out_again(connection):
        await connection.set_type_codec("jsonb", schema="pg_catalog", encoder=json.dumps, decoder=json.loads)
        seqs = await connection.fetchval("SELECT array_agg(seq) FROM notes WHERE seq % 5 = 0")
        async with connection.transaction():
            await connection.execute("UPDATE handoffs SET revision = 0 WHERE note_seq = ANY($1)", seqs)
            await thread_upkeep.follow(connection, seqs)
        return {note.seq: text_index.term_counts(note) for note in await rebuild_store.read_notes(connection, seqs)}

    def threads():
        return {repr(row) for table in ("threads", "handoffs") for row in server.sql(f"TABLE {table}")}

    server = loaded.server
    before, counts = threads(), connected(server.direct_url, work_out_again)
    rows = server.sql("SELECT note_seq, terms, counts FROM note_terms WHERE note_seq % 5 = 0")

    assert len(counts) == 400
    assert {seq: dict(zip(*lists, strict=True)) for seq, *lists in rows} == counts
    assert before ^ threads() == set()


@pytest.mark.slow
def test_indexes_that_are_built_afterwards_are_the_servers_own(loaded, server):
    indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND indexdef !~ 'ivfflat' ORDER BY 1"
    keys = "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype IN ('p', 'u', 'f') ORDER BY 1, 2"

    assert [loaded.server.sql(each) for each in (indexes, keys)] == [server.sql(each) for each in (indexes, keys)]


@pytest.mark.slow
def test_every_timed_page_has_something_to_show_and_an_empty_one_is_an_error(loaded):
    timings = Timings()
    with closing(Visitor(loaded)) as visitor:
        for pattern, holds in [*PAGES.values(), ("/knowledge?tag=none", PAGES["Notes"][1])]:
            timings.time(visitor.visit, visitor.address(pattern), holds)

    assert [error.split()[0] for error in timings.errors] == [f"{loaded.server.url}/knowledge?tag=none"]
