import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared.text import estimated_tokens
from cully_server.search.passages import parts
from cully_server.search.query import read_query

RETRIES = "Webhook deliveries are retried with a growing delay"
FILLER = "We went through the build settings once more and tidied the release notes for the next version. " * 80


@pytest.mark.parametrize("mode", ["auto", "text"])
def test_between_near_equal_matches_the_newer_note_wins(server, ana, ben, project, mode):
    newer = ben.save(project, f"{RETRIES} now", date="2025-06-01")
    older = ana.save(project, RETRIES, date="2025-01-01")
    server.wait_indexed()
    assert ana.found(project, "webhook retry delay", mode=mode) == [newer["id"], older["id"]]


@pytest.mark.parametrize("shared", [{"branch": "retries"}, {"files": ["src/send.py"]}])
def test_then_the_one_from_the_callers_branch_or_files(server, ana, project, shared):
    elsewhere = {"branch": "other", "files": ["src/pull.py"]}
    near = {"key": "near", "summary": RETRIES, "date": "2025-06-01T09:00Z"} | elsewhere | shared
    ana.import_notes(project, [near, {"key": "far", "summary": RETRIES, "date": "2025-06-01T15:00Z"} | elsewhere])
    session = {"session_ref": "s_" + "e" * 16}
    ana.call("POST", "/sessions", json={"project": project, **session, **shared})
    server.wait_indexed()
    assert ana.context(project, "webhook retry")["notes"][0]["key"] == "far"
    assert ana.context(project, "webhook retry", **session)["notes"][0]["key"] == "near"


def test_age_never_buries_a_clearly_better_match(server, ana, project):
    old = ana.save(project, RETRIES, date="2012-01-01")
    for summary in ("Renamed the webhook settings page", "The login form has a short delay", "Retried the release"):
        ana.save(project, summary)
    server.wait_indexed()
    assert ana.found(project, "webhook retry delay")[0] == old["id"]


@pytest.mark.parametrize("mode", ["auto", "text", "semantic"])
def test_near_duplicates_do_not_fill_all_three_places(server, ana, project, mode):
    other = ana.save(project, "Webhook signatures are checked before a delivery is accepted")
    ana.import_notes(project, [{"summary": f"{RETRIES}, attempt {n}"} for n in range(12)])
    server.wait_indexed()
    found = ana.found(project, "webhook deliveries retried with a delay", mode=mode)
    assert len(found) == 3 and other["id"] in found


@pytest.mark.parametrize(
    ("name", "rival"),
    [
        ("refresh_token_ttl", "Refresh the token when its TTL ends"),
        ("getUserById", "Get a user by id"),
        ("ORA-00942", "ORA errors such as ORA-00943 and 00942 rows"),
        ("server/auth/tokens.py", "Server auth tokens in py files"),
        ("ECONNRESET", "Connection reset errors"),
    ],
)
def test_an_exact_name_finds_its_note_first(server, ana, project, name, rival):
    note = ana.save(project, "Weekly maintenance", approach=f"{FILLER[:900]} Then {name} changed.", date="2020-01-01")
    ana.import_notes(project, [{"summary": f"{rival} ({n})"} for n in range(45)])
    server.wait_indexed()
    for mode in ("auto", "text"):
        context = ana.context(project, name, mode=mode)
        assert context["notes"][0]["id"] == note["id"] and name in context["text"] and not context["weak"]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        (
            "Tax migration is blocked on vendor keys",
            "Tax migration is no longer blocked, vendor keys came",
            "tax migration",
        ),
        (
            "Token lifetime is 60 minutes",
            "Token lifetime is now 15 minutes, shortened after the audit",
            "token lifetime",
        ),
    ],
)
def test_an_update_comes_before_the_note_that_it_updates(server, ana, project, old, new, query):
    notes = [ana.save(project, new, date="2025-12-20"), ana.save(project, old, date="2025-10-01")]
    for summary in ("Database migration tooling", "Sales tax rounding", "Session token storage"):
        ana.save(project, summary)
    server.wait_indexed()
    assert ana.found(project, query)[:2] == [note["id"] for note in notes]


@pytest.mark.parametrize("query", ["9f3c2ab", "9f3c2ab4d1", "PAY-4821", "/home/dev/shop/src/search/handler.py:42"])
def test_a_note_is_found_by_its_commit_its_branch_and_a_path_from_a_trace(server, ana, project, query):
    place = {"commit": "9f3c2ab4d1" + "0" * 30, "branch": "fix/PAY-4821", "files": ["src/search/handler.py"]}
    ana.import_notes(
        project, [{"key": "it", "summary": "Weekly work", **place}, {"summary": "Pay src search handler py"}]
    )
    server.wait_indexed()
    context = ana.context(project, query)
    assert (context["notes"][0]["key"], context["weak"]) == ("it", False)


def test_a_word_in_capitals_beside_others_is_no_identifier(server, ana, project):
    cookie = ana.save(project, "The login cookie is now SameSite")
    ana.save(project, "JSON export streams its rows")
    server.wait_indexed()
    assert ana.found(project, "JSON login cookie")[0] == cookie["id"]


def test_a_notes_id_finds_it_first_but_only_for_those_who_may_see_it(ana, ben, project):
    note = ana.save(project, "The note itself", visibility="private")
    mention = ana.save(project, f"See {note['id']}")
    assert ana.found(project, f"what does {note['id'].upper()} say?") == [note["id"], mention["id"]]
    assert ben.found(project, note["id"]) == [mention["id"]]


def test_a_match_late_in_a_long_field_is_found_by_text_and_by_meaning(server, ana, project):
    ending = " Customers were charged twice for one order when the card payment timed out, so we refunded them."
    note = ana.save(project, "Release week", approach=FILLER[: 8_000 - len(ending)] + ending)
    ana.save(project, "Upgraded the linter")
    server.wait_indexed()
    assert "charged twice" in ana.context(project, "charged", mode="text")["text"]
    assert ana.found(project, "duplicate billing of a purchase", mode="semantic") == [note["id"]]


def test_the_last_sentence_is_found_by_meaning_where_the_model_only_just_reaches_it(server, ana, project):
    work = "The billing worker reads the ledger and writes the totals for each customer. " * 13
    ending = "The mobile app crashes on Android when the camera permission is denied."
    note = ana.save(project, "Billing cleanup", approach=work + ending)
    server.wait_indexed()
    assert ana.found(project, "android crash without camera access", mode="semantic") == [note["id"]]


def test_weak_matches_are_called_weak_and_a_good_one_is_not(server, ana, project):
    ana.save(project, RETRIES)
    server.wait_indexed()
    for mode in ("auto", "text"):
        weak = ana.context(project, "flight delay compensation rules at European airports", mode=mode)
        assert weak["weak"] and weak["notes"] and "only weak matches" in weak["text"]
        assert "weak" not in ana.context(project, "webhook retry", mode=mode)["text"]


def test_a_query_that_names_a_month_prefers_the_notes_from_it(ana, project):
    march = ana.save(project, "Chose the queue library", date="2024-03-12")
    ana.save(project, "Chose the queue size", date="2024-09-12")
    assert ana.found(project, "what did we choose for the queue in March 2024?", mode="text")[0] == march["id"]


def test_an_offset_gives_the_next_best(server, ana, project):
    ana.import_notes(project, [{"summary": f"Cache {word}"} for word in ("size", "keys", "misses", "age", "limits")])
    assert ana.found(project, "cache", mode="text", offset=3) == ana.found(project, "cache", mode="text", limit=5)[3:]


texts = st.lists(st.sampled_from(["word ", "End. ", "\n", "身份", "。", "x" * 150, "😀"]), max_size=600).map("".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(texts)
def test_passages_are_short_and_leave_out_no_late_text(text):
    _, _, *passages = parts({"summary": "Summary", "approach": f"Start {text} LAST"})
    assert all(estimated_tokens(passage) <= 256 for passage in passages)
    assert estimated_tokens(text) < 256 or any("LAST" in passage for passage in passages)


@settings(derandomize=True, max_examples=200)
@given(st.text(max_size=300) | st.just(" ".join(f"w{n}" for n in range(400))))
def test_any_query_gives_a_bounded_number_of_bounded_weights(text):
    weights = read_query(text).weights
    assert len(weights) <= 4 * 66 and all(1 <= weight <= 4 for weight in weights.values())
