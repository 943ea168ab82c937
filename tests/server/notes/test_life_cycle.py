import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared.limits import LEAST_CHARS
from cully.shared.parts import render
from cully_server.features.recall.budget import within
from cully_server.notes.models import Note
from cully_server.search.models import Found
from harness.servers import wait_for

NOW = datetime.now(UTC)


def day(offset):
    return str(datetime.now(UTC).date() + timedelta(days=offset))


def test_the_kind_follows_the_type_unless_it_was_given(ana, project):
    note = ana.save(project, "One")
    assert (note["kind"], note["valid_until"]) == ("episodic", None)
    assert ana.change(note, type="decision")["kind"] == "semantic"
    ana.change(note, kind="Episodic")
    assert ana.change(note, type="lesson")["kind"] == "episodic"


def test_only_a_working_note_expires_by_itself(ana, project):
    note = ana.save(project, "Scratch", kind="working")
    assert datetime.fromisoformat(note["valid_until"]) - datetime.fromisoformat(note["date"]) == timedelta(hours=24)
    assert ana.save(project, "Scratch", kind="working")["saved"] == "unchanged"
    assert ana.change(note, kind="semantic")["valid_until"] is None
    assert ana.save(project, "Old scratch", kind="working", date=day(-3))["expired"]
    assert not ana.save(project, "Old scratch", kind="working")["expired"], "said again, it holds again"


async def test_outside_its_validity_a_note_only_opens_by_id(server, ana, project, session):
    text = "The payment freeze stops all deploys"
    ana.import_notes(project, [{"summary": f"{text} {n}", "valid_until": day(-1)} for n in range(45)])
    ended = ana.save(project, text, type="rule", pinned=True, valid_until=day(-1))
    ana.save(project, text, type="decision", valid_from=day(2))
    ana.save(project, text, type="action", valid_until=day(-1))
    ana.save(project, text, task="Lift the freeze", next_step="Deploy", valid_from=day(2))
    today = ana.save(project, "Hold deploys today, and water the plants", valid_until=day(0))
    server.wait_indexed()
    for mode in ("auto", "text", "semantic", "recent"):
        assert ana.found(project, text, mode=mode) == [today["id"]], mode
    brief = session(ana).brief()
    assert [note["id"] for note in brief["notes"]] == [today["id"]] and "open:" not in brief["text"]
    assert session(ana).prompt(query=text)["pack"] == ""
    async with ana.agent() as agent:
        assert f"· expired {day(-1)}" in await agent.call("cully_get", id=ended["id"])
    assert not ana.change(ended, valid_until="")["expired"]
    assert "not after" in ana.http.patch(f"/notes/{today['id']}", json={"valid_from": day(5)}).text


def test_importance_and_confidence_part_equals_but_bury_no_better_match(ana, project):
    important = ana.save(project, "Queue jobs through kafka", importance=0.9, date=day(-9))
    plain = ana.save(project, "Kafka holds audit events", date=day(-5))
    doubtful = ana.save(project, "Mail maybe needs kafka", confidence=0.2)
    reply = ana.context(project, "kafka", mode="text")
    assert [note["id"] for note in reply["notes"]] == [important["id"], plain["id"], doubtful["id"]]
    assert reply["text"].count("low confidence") == 1
    assert ana.found(project, "does mail need kafka", mode="text")[0] == doubtful["id"]


def test_filters_come_before_ranking(server, ana, ben, project):
    ana.import_notes(project, [{"summary": f"Refund retries, part {n}"} for n in range(50)])
    ref = "s_" + "e" * 16
    fields = {"type": "finding", "tags": ["a", "b"], "people": ["Kim Lee"], "session_ref": ref, "date": day(-10)}
    wanted = ben.save(project, "The bank is slow to pay a refund back on Mondays", **fields)
    server.wait_indexed()
    filters = {"kind": "semantic", "type": ["finding", "rule"], "tag": "a,B", "person": "kim", "author": ben.name}
    for name, value in (filters | {"session": ref, "until": day(-10)}).items():
        for mode in ("auto", "semantic", "recent"):
            assert ana.found(project, "refund retries", mode=mode, **{name: value}) == [wanted["id"]], (name, mode)
    assert ana.found(project, f"refund {wanted['id']}", author=ben.name, since="7d") == []


def test_all_projects_covers_what_the_caller_may_see_and_names_each_project(ana, ben, project):
    word = "w" + project[-8:]
    here, there = ana.save(project, f"{word} in the cart"), ana.save(project + "-2", f"Mail sends {word}")
    ana.save(project + "-3", word, visibility="private")
    reply = ben.context(project, word, all_projects=True, mode="text")
    assert {note["id"] for note in reply["notes"]} == {here["id"], there["id"]}
    assert f"· {project}\n" in reply["text"] and f"· {project}-2\n" in reply["text"]
    assert ben.found(None, all_projects=True, author=ana.name) == [there["id"], here["id"]]
    assert "`project` is required" in ben.http.post("/context", json={"query": word}).text


@pytest.mark.parametrize("budget", [LEAST_CHARS, 120, 260, 420])
def test_a_small_budget_gives_the_best_note_cut(ana, project, budget):
    best = ana.save(project, "Refund retries " + "go on and on " * 30, source="RFC 12")
    ana.save(project, "Retries elsewhere " + "are another matter " * 20)
    reply = ana.context(project, "refund retries", max_chars=budget, mode="text")
    assert len(reply["text"]) <= budget and best["id"] in reply["text"] and "> Refund retries" in reply["text"]
    assert ([note["id"] for note in reply["notes"]], reply["more"]) == ([best["id"]], 1)
    assert ("RFC 12" in reply["text"]) == (budget > LEAST_CHARS)


TEXT = st.text(min_size=1, max_size=300).filter(str.isprintable).filter(str.strip)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(TEXT, TEXT), max_size=5), st.integers(LEAST_CHARS, 1500), st.lists(TEXT, max_size=2))
def test_no_text_passes_max_chars(texts, budget, notices):
    fixed = {"project": "p" * 200, "author": "ana", "type": "action", "visibility": "team", "status": "resolved"}
    fixed |= {"date": NOW, "created_at": NOW, "updated_at": NOW, "revision": 1}
    found = [
        Found(Note(id=f"n_{n:012}", summary=summary, source=source, **fixed))
        for n, (summary, source) in enumerate(texts)
    ]
    parts, shown = within(budget, None, found, [], notices, [])
    text = render(parts)
    assert len(text) <= budget and bool(shown) == bool(found)
    assert [each for each in found if f"[{each.note.id}]" in text] == shown


def test_every_field_goes_through_export_and_import(ana, project):
    life = {"kind": "working", "source": "RFC 12", "people": ["Kim"], "confidence": 0.3, "importance": 0}
    ana.save(project, "All of it", type="action", valid_from=day(-1), valid_until=day(3), due=day(2), **life)
    items = [{"type": "action", "summary": "Do it"}]
    talk = ana.call(
        "POST", "/conversations", json={"project": project, "source": "chat", "summary": "S", "items": items}
    )
    ana.change(talk["items"][0], status="resolved")

    def exported():
        return [json.loads(line) for line in ana.http.get("/export", params={"project": project}).text.splitlines()[1:]]

    before = exported()
    assert before[0].items() >= life.items() and before[2]["conversation"] == before[1]["id"]
    for note in before:
        ana.call("DELETE", f"/notes/{note['id']}")
    ana.import_notes(project, before)
    assert exported() == before
    assert ana.import_notes(project, before)["unchanged"] == 3


def test_a_working_note_is_renewed_by_saving_it_and_not_by_importing_it_again(ana, project):
    lines = [{"summary": "Scratch", "kind": "working", "date": day(-3), **own} for own in ({"key": "k"}, {})]
    lines[1] |= {"id": f"n_{project[-8:]}work"}
    ana.import_notes(project, lines)
    assert ana.import_notes(project, lines)["unchanged"] == 2
    assert not ana.save(project, "Scratch", kind="working", key="k")["expired"]
    ana.save(project, "Draft", kind="working")
    assert ana.save(project, "Draft", kind="working", valid_until=day(9))["valid_until"].startswith(day(9))


def test_a_note_holds_until_its_successor_starts(server, ana, project):
    first = ana.save(project, "Deploy on Mondays", type="decision")
    old = ana.save(project, "Deploy on Fridays", type="decision", supersedes=first["id"])
    new = ana.save(project, "Never deploy on Fridays", type="decision", supersedes=old["id"], valid_from=day(9))
    assert new["notices"][-1] == f"It supersedes {old['id']} from {day(9)}; until then that note holds."
    assert ana.change(old, tags=["release"])["superseded_by"] == new["id"]
    assert ana.found(project, "Fridays") == ana.found(project, "Mondays", mode="text") == [old["id"]]
    assert ana.found(project) == [old["id"]]
    kept = ana.save(project, "Tabs", type="decision")
    dropped = ana.save(project, "Spaces", type="decision", supersedes=kept["id"], valid_from=day(9))
    ana.change(dropped, status="retired")

    server.sql("UPDATE notes SET valid_from = now() WHERE id = ANY($1)", [new["id"], dropped["id"]])
    wait_for(lambda: ana.get(old)["status"] == "superseded", "the succession")
    assert ana.found(project, "Mondays", mode="text") == [new["id"]]
    assert ana.get(kept)["status"] == "active"


def test_moving_a_successors_start_moves_the_old_notes_end(ana, project):
    old = ana.save(project, "Deploy on Fridays", type="decision")
    new = ana.save(project, "Never deploy on Fridays", type="decision", supersedes=old["id"])
    ana.change(new, valid_from=day(9))
    assert ana.found(project, "Fridays") == [old["id"]]
    ana.change(new, valid_from=day(-1))
    assert (ana.found(project, "Fridays"), ana.get(old)["status"]) == ([new["id"]], "superseded")


def test_a_coming_succession_survives_an_export(ana, ben, project):
    old = ana.save(project, "Deploy on Fridays", type="decision")
    new = ana.save(project, "Never deploy on Fridays", type="decision", supersedes=old["id"], valid_from=day(9))
    exported = ana.http.get("/export", params={"project": project}).text.splitlines()[1:]
    for note in (new, old):
        ana.call("DELETE", f"/notes/{note['id']}")
    ben.import_notes(project, [json.loads(line) for line in exported])
    assert (ben.get(old)["status"], ben.get(old)["superseded_by"]) == ("active", new["id"])


def test_a_cut_preview_still_says_that_its_note_has_expired(ana, project):
    note = ana.save(project, "The freeze " * 20, valid_until=day(-1))
    assert ana.context(project, note["id"], max_chars=LEAST_CHARS)["text"].startswith(f"[{note['id']}] expired\n")


def test_an_import_takes_a_trackers_words_for_a_status_but_no_flag_for_a_number(ana, project):
    ana.import_notes(project, [{"summary": word, "type": "To-do", "status": word} for word in ("Open", "Done")])
    assert [note["summary"] for note in ana.call("GET", "/actions", params={"project": project})["notes"]] == ["Open"]
    assert ana.http.post("/notes", json={"project": project, "summary": "x", "importance": True}).status_code == 400
