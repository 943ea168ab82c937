"""A journal is read many times in one hook, while other hooks write to it."""

from hypothesis import given
from hypothesis import strategies as st

from cully.local import jsonl
from cully.local.journal import Journal

_LINES = st.builds(b'\n{"at":%d,"paths":["a",{"b":1}]}'.__mod__, st.integers(0, 9)) | st.just(b'\n{"at":1,"pa')


@given(st.lists(_LINES, max_size=8), st.lists(st.tuples(st.sampled_from([0, 0, 0, 33]), st.integers(0, 270))))
def test_reading_again_gives_what_a_first_reading_would_whatever_was_added_torn_or_cut(lines, views):
    whole, parser = b"".join(lines), jsonl.Parser()
    for start, end in views:
        assert parser.entries(whole[start:end]) == jsonl.Parser().entries(whole[start:end])


def test_a_journal_parses_each_line_once_and_still_sees_what_other_hooks_add():
    journal, others = Journal("s_1"), Journal("s_1")
    journal.add("start")
    start = journal.entries().pop()
    others.add("prompt")
    with journal:
        journal.add("stop")
        assert [entry["kind"] for entry in journal.entries()] == ["start", "prompt", "stop"]
    assert journal.entries()[0] is start
