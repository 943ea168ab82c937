from collections import Counter
from contextlib import ExitStack, closing
from itertools import product
from statistics import median

import numpy as np
import pytest

from benchmarks.speed_bench import Bench, Row
from benchmarks.speed_client import Client, Timings
from benchmarks.speed_corpus import Corpus, VectorMaker, default_model, seeded
from benchmarks.speed_database import Database
from benchmarks.speed_pages import PAGES, Visitor
from benchmarks.speed_reads import exact_five
from cully_server.search.terms import terms

WORDS = ["".join(letters) for letters in product("bdklmprst", "aeiou", "bdklmprt", "aou", "kmt")]


@pytest.fixture(scope="module")
def corpus():
    return Corpus(WORDS, 1)


def test_the_full_corpus_has_its_stated_projects_and_the_small_one_is_whole_at_a_tenth(corpus):
    first, rest = corpus.stages()
    sizes = Counter(project.name for project in first + rest)

    assert (len(first), len(rest), len(sizes)) == (10_000, 90_000, 500)
    assert [sizes[project.name] for project in corpus.measured] == [200, 5_000, 20_000]
    assert sum(project is corpus.measured[0] for project in first) == 200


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

    assert exact_five(list("abcdefg"), starts, np.concatenate(cosines)[:, None], [1.0]) == set("bcefg")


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


@pytest.fixture(scope="module")
def loaded(new_module_server):
    small, (embed, _) = Corpus(WORDS, 0.01), default_model()
    with ExitStack() as stack:
        server = new_module_server()
        database = stack.enter_context(closing(Database(server.start().direct_url)))
        client = stack.enter_context(closing(Client(server.url, server.admin.token)))
        model = database.model_of(client.log(small.measured[1].name, {"summary": "Not a seeded note"}))
        database.forget_added()
        maker = VectorMaker(small, lambda text: embed(text[:100]))
        database.load(small, maker, model, [note for stage in small.stages() for note in stage])
        yield Bench(server, database, client, small, embed, 0.01)


@pytest.mark.slow
def test_the_server_finds_bulk_loaded_notes_as_an_exact_scan_does(loaded):
    project, client = loaded.corpus.measured[1], loaded.client
    stored = loaded.database.vectors(project)
    (query,) = loaded.corpus.queries(project, 1, "test")

    assert len(stored[0]) == project.size
    assert set(client.search(project.name, query, mode="semantic", limit=5)) == exact_five(*stored, loaded.embed(query))
    assert set(client.search(project.name, query, mode="text")) <= set(stored[0])


@pytest.mark.slow
def test_every_timed_page_has_something_to_show_and_an_empty_one_is_an_error(loaded):
    timings = Timings()
    with closing(Visitor(loaded)) as visitor:
        for pattern, holds in [*PAGES.values(), ("/knowledge?tag=none", PAGES["Knowledge"][1])]:
            timings.time(visitor.visit, visitor.address(pattern), holds)

    assert [error.split()[0] for error in timings.errors] == [f"{loaded.server.url}/knowledge?tag=none"]
