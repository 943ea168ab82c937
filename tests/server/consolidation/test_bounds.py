from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared.errors import CullyError
from cully.shared.text import without_middle
from cully_server.base.settings import load_settings
from cully_server.features.consolidation.grouping import MOST_IN_A_GROUP, related_groups
from cully_server.features.consolidation.question import NOTE_CHARS, shown_fields
from cully_server.notes.models import TEXT_FIELDS, StoredNote

quick = settings(max_examples=40, derandomize=True, deadline=None)
WORDS = st.lists(st.sampled_from(["refund", "webhook", "logo", "the", "数据库", "!", "retry"]), max_size=5).map(
    " ".join
)


def note(seq, **texts):
    return StoredNote.model_construct(seq=seq, date=datetime(2025, 1, 1, tzinfo=UTC), **texts)


@quick
@given(st.lists(WORDS, max_size=30))
def test_groups_are_bounded_and_share_no_note(summaries):
    groups = related_groups([note(seq, summary=summary) for seq, summary in enumerate(summaries)])
    grouped = [each.seq for group in groups for each in group]
    assert len(grouped) == len(set(grouped))
    assert all(2 <= len(group) <= MOST_IN_A_GROUP for group in groups)


@quick
@given(st.dictionaries(st.sampled_from(TEXT_FIELDS), st.integers(1, 8_000)))
def test_a_note_is_shown_within_its_room_with_every_field(lengths):
    texts = {"summary": "Short"} | {name: "x" * length for name, length in lengths.items()}
    fields = shown_fields(note(1, **texts))
    assert fields.keys() == texts.keys()
    assert sum(map(len, fields.values())) == min(NOTE_CHARS, sum(map(len, texts.values())))


@quick
@given(st.text(max_size=60), st.integers(10, 50))
def test_a_cut_keeps_both_ends_within_the_limit(text, limit):
    cut = without_middle(text, limit)
    assert len(cut) == min(len(text), limit) and (cut[:1], cut[-1:]) == (text[:1], text[-1:])


def test_the_server_reads_the_model_settings_as_the_client_does(cully_home, monkeypatch):
    cully_home.mkdir()
    config = 'llm = "OpenAI"\nllm_daily_dollars = "$2"\nllm_url = "http://127.0.0.1:9/v1/"\nconsolidate = "on"\n'
    (cully_home / "config.toml").write_text(config)
    options = load_settings().model_options
    assert (options.provider, options.daily_dollars, options.url) == ("openai", 2, "http://127.0.0.1:9/v1")
    monkeypatch.setenv("CULLY_LLM_DAILY_CALLS", "many")
    with pytest.raises(CullyError, match="llm_daily_calls is wrong: give a whole number"):
        load_settings()
