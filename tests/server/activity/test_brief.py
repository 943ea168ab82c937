from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared.limits import BRIEF_TOKENS
from cully.shared.parts import render
from cully.shared.text import estimated_tokens
from cully_server.features.brief.packing import Contents, pack
from cully_server.notes.models import TEXT_FIELDS, Note
from harness.servers import note_ids


def brief(member, project):
    return member.call("POST", "/brief", json={"project": project})["text"]


def test_your_own_handoff_comes_first_and_a_teammates_is_labelled_as_theirs(ana, ben, project):
    own, theirs = ana.save(project, "Mine", date="2025-01-01"), ben.save(project, "Theirs")
    ben.save(project, "Not for ana", visibility="private")
    ben.save(project, "Use PostgreSQL", type="decision")
    text = brief(ana, project)
    assert note_ids(text) == [own["id"], theirs["id"]]
    assert f"Your latest handoff, as {ana.name}:\n[{own['id']}]" in text
    assert f"The team's handoffs:\n[{theirs['id']}] {theirs['date'][:10]} · {ben.name}" in text
    assert "\nNot shown: 1 decision.\n" in text
    assert f'"{project}"' in text and "cully_context" in text and "cully_log" in text


def test_five_hundred_long_notes_give_whole_previews_within_the_budget_and_a_count(ana, project):
    texts = ("修复了用户身份验证" * 40, "A long English sentence. " * 40)
    notes = [dict.fromkeys(TEXT_FIELDS, f"{n} {texts[n % 2]}") for n in range(500)]
    ana.import_notes(project, notes)
    ana.server.skip_indexing(project)
    text = brief(ana, project)
    shown = len(note_ids(text))
    assert estimated_tokens(text) <= BRIEF_TOKENS
    assert shown >= 1 and text.count("> next: ") == text.count("> outcome: ") == shown
    assert f"Not shown: {500 - shown} handoffs." in text
    for note in ana.call("GET", "/notes", params={"project": project, "limit": 1})["notes"]:
        assert note["id"] in text


def test_an_empty_project_gets_one_line_and_is_not_made(server, ana, project):
    ana.call("POST", "/sessions", json={"project": project, "session_ref": "s_" + "d" * 16})
    text = brief(ana, project)
    assert "\n" not in text and project in text
    assert not server.sql("SELECT FROM projects WHERE name = $1", project)


texts = st.builds(lambda piece, times: piece * times, st.sampled_from(["word ", "身", "😀", "x"]), st.integers(1, 300))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.sampled_from(["shop", "長" * 200]),
    st.lists(st.fixed_dictionaries(dict.fromkeys(TEXT_FIELDS, texts)), max_size=5),
)
def test_no_notes_make_the_brief_pass_its_budget(project, contents):
    now = datetime.now(UTC)
    fixed = {"id": "n_abcdefghijkl", "project": project, "author": "ana", "type": "work", "visibility": "team"}
    fixed |= {"status": "active", "date": now, "created_at": now, "updated_at": now, "revision": 1}
    parts, shown = pack(project, Contents("ana", [], [], [Note(**fixed, **each) for each in contents], {"work": 9}))
    text = render(parts)
    assert estimated_tokens(text) <= BRIEF_TOKENS and len(text) < 5_000
    assert f"Not shown: {9 - len(shown)} handoffs." in text
