import json

import pytest


def exported(member, project):
    return [json.loads(line) for line in member.http.get("/export", params={"project": project}).text.splitlines()[1:]]


def send(member, project, *notes, **options):
    lines = [{"line": number, "note": note} for number, note in enumerate(notes, 1)]
    return member.http.post("/import", json={"project": project, "lines": lines, **options})


def test_a_batch_with_a_bad_line_saves_nothing(ana, project):
    reply = send(ana, project, {"summary": "Fine"}, {"summary": "Bad", "supersedes": "n_000000000000"})
    assert reply.json()["detail"].startswith("Line 2: `supersedes`")
    assert send(ana, project, {"summary": "Fine"}, dry_run=True).json()["created"] == 1
    assert ana.found(project) == []


def test_an_imported_authors_name_shows_the_importer_and_gives_no_rights(ana, ben, project):
    send(ana, project, {"summary": "Said by another", "author": ben.name})
    (note,) = ana.context(project)["notes"]
    assert f"{ben.name} (imported by {ana.name})" in ben.context(project)["text"]
    assert ben.http.patch(f"/notes/{note['id']}", json={"summary": "x"}).status_code == 403


def test_an_import_cannot_overwrite_anothers_note_or_reveal_a_private_one(ana, ben, project):
    team, private = ana.save(project, "Team"), ana.save(project, "Private", visibility="private")
    forged = [{"id": note["id"], "summary": "Forged"} for note in (team, private)]
    assert [send(ben, project, *forged).json()["created"] for _ in range(2)] == [1, 0]
    assert [ana.get(note)["summary"] for note in (team, private)] == ["Team", "Private"]


def test_a_rerun_keeps_edits_that_were_made_since(ana, project):
    send(ana, project, {"summary": "From a file"})
    export = exported(ana, project)
    ana.change(export[0], summary="Edited here")
    assert send(ana, project, {"summary": "From a file"}, *export).json()["unchanged"] == 2
    assert [note["summary"] for note in exported(ana, project)] == ["Edited here"]


def test_a_later_export_brings_its_edits_and_links(ana, fresh_server, project):
    copy = fresh_server.admin
    old, edited = ana.save(project, "Use Redis"), ana.save(project, "Draft")
    send(copy, project, *exported(ana, project))
    new = ana.save(project, "Use PostgreSQL", supersedes=old["id"])
    ana.change(edited, summary="Final")
    assert send(copy, project, *exported(ana, project)).json()["updated"] == 2
    assert copy.found(project, "redis", mode="text") == [new["id"]]
    assert copy.get(edited)["summary"] == "Final"


def test_a_loop_of_successors_in_an_import_hangs_nothing(ana, project):
    first, second = (f"n_{project[-8:]}000{n}" for n in (1, 2))
    looped = {"summary": "Looped", "status": "superseded"}
    send(ana, project, looped | {"id": first, "superseded_by": second}, looped | {"id": second, "superseded_by": first})
    assert ana.get({"id": first})["superseded_by"] == second
    assert ana.found(project, "looped") == []


def test_notes_with_different_ids_are_never_merged_by_their_key(ana, project):
    notes = [{"id": f"n_{project[-8:]}000{n}", "key": "k", "summary": f"Note {n}"} for n in (1, 2)]
    assert [send(ana, project, *notes).json()["created"] for _ in range(2)] == [2, 0]
    ana.change(notes[0], summary="Edited here")
    assert send(ana, project, *notes).json()["unchanged"] == 2


def test_blank_fields_are_left_out_and_an_agents_name_holds_no_secret(ana, project):
    send(ana, project, {"summary": "Blanks", "id": " ", "superseded_by": " ", "agent": "AKIA" + "IOSFODNN7ABCDEFG"})
    (note,) = exported(ana, project)
    assert (note["id"][:2], note["agent"], note["status"]) == ("n_", "masked", "active")


def forget_lines(server, member):
    """As in a database from before imports marked their notes."""
    server.sql("UPDATE notes SET imported_line = NULL FROM members m WHERE m.id = author_id AND name = $1", member.name)


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("known_by", ["text", "key", "id"])
def test_a_file_imported_again_undoes_no_kind_of_edit(server, ana, project, known_by, marked):
    edits = [{"summary": "Edited"}, {"status": "resolved"}, {"date": "2025-06-01"}, {"project": f"{project}-2"}]
    edits += [{"visibility": "private"}, {"tags": []}]
    lines = [
        {"summary": f"Task {n}", "type": "action", "status": "open", "date": "2025-01-01", "tags": ["a"]}
        | {"text": {}, "key": {"key": f"k{n}"}, "id": {"id": f"n_{project[-8:]}000{n}"}}[known_by]
        for n in range(len(edits))
    ]
    send(ana, project, *lines)
    edited = [ana.change(note, **edit) for note, edit in zip(exported(ana, project), edits, strict=True)]
    if not marked:
        forget_lines(server, ana)
    assert [send(ana, project, *lines).json()["unchanged"] for _ in range(2)] == [len(lines)] * 2
    assert {ana.get(note)["revision"] for note in edited} == {2}


@pytest.mark.parametrize("marked", [True, False])
def test_a_changed_line_updates_its_keyed_note_even_back_to_what_it_said(server, ana, project, marked):
    send(ana, project, {"key": "ci", "summary": "Green"})
    if not marked:
        forget_lines(server, ana)
    for summary in ("Red", "Green"):
        assert send(ana, project, {"key": "ci", "summary": summary}).json()["updated"] == 1
        assert [note["summary"] for note in exported(ana, project)] == [summary]


def test_two_lines_with_one_key_undo_no_edit_either(ana, project):
    lines = [{"key": "k", "summary": "First"}, {"key": "k", "summary": "Second"}]
    send(ana, project, *lines)
    ana.change(exported(ana, project)[0], summary="Edited")
    assert send(ana, project, *lines).json()["unchanged"] == 2
    assert [note["summary"] for note in exported(ana, project)] == ["Edited"]


@pytest.mark.parametrize("dates", [[None] * 3, ["2025-01-01"] * 3, [f"2025-01-01T10:0{n}:00Z" for n in range(3)]])
def test_a_file_that_says_green_red_green_ends_on_green_however_often_it_is_imported(ana, project, dates):
    lines = [{"summary": summary, "date": date} for summary, date in zip(("Green", "Red", "Green"), dates, strict=True)]
    assert [send(ana, project, *lines).json()["created"] for _ in range(2)] == [3, 0]
    assert ana.context(project)["notes"][0]["summary"] == "Green"
