"""Addresses, requests and replies, with no network."""

import json

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.gateway.answer import final_answer
from cully.gateway.chat import read_chat
from cully.gateway.outgoing import query_of, turn_of
from cully.gateway.upstream import target, upstream_base
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.quoting import framed, quote
from cully_server.notes.card_text import GUIDANCE_NOTICE
from harness.chat_provider import DONE, event, events

STREAM = httpx2.Headers({"Content-Type": "text/event-stream; charset=utf-8"})
NOTES = framed("Cully: shop", [["[n_0123456789ab] today", *quote("Refunds take 30 days")]], ["More was left out."])
KEYS = st.sampled_from(["messages", "content", "role", '"', "]"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


def chat_of(prompt):
    return read_chat(json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode())


@pytest.mark.parametrize(
    ("address", "base"),
    [
        ("https://llm.example", "https://llm.example/v1"),
        ("https://llm.example/", "https://llm.example/v1"),
        (" HTTPS://LLM.example/v1/ ", "https://llm.example/v1"),
        ("llm.example/v1/chat/completions", "https://llm.example/v1"),
        ("localhost:11434", "http://localhost:11434/v1"),
        ("http://[::1]:8000/v1", "http://[::1]:8000/v1"),
        ("https://llm.example/openai", "https://llm.example/openai/v1"),
        ("https://llm.example/v1beta/openai/", "https://llm.example/v1beta/openai"),
    ],
)
def test_any_spelling_of_the_upstream(address, base):
    assert target(upstream_base(address), "/v1/models", "") == f"{base}/models"


def test_a_provider_with_no_version_is_reached_without_v1():
    base = upstream_base("https://llm.example/inference")
    assert target(base, "/chat/completions", "a=1") == "https://llm.example/inference/chat/completions?a=1"


@pytest.mark.parametrize(
    "address", ["", "ftp://llm.example", "a b", "llm.example:99999", "https://u:hidden@llm.example", "x?key=hidden"]
)
def test_a_bad_upstream_is_refused_and_not_repeated(address):
    with pytest.raises(CullyError, match="--upstream") as refused:
        upstream_base(address)
    assert "hidden" not in str(refused.value)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(VALUES, st.text(), st.text(), st.sampled_from([None, 0, "\t"]), st.booleans())
def test_recall_changes_the_latest_user_message_alone(other, prompt, notes, indent, only_ascii):
    asked = {"x": other, "content": f"a{prompt}", "role": "user", "y": other}
    request = {"a": other, "messages": [other, asked, {"role": "tool", "content": other}], "z": other}
    chat = read_chat(json.dumps(request, indent=indent, ensure_ascii=only_ascii).encode())
    asked["content"] = f"{notes}\n\n{asked['content']}"
    assert json.loads(chat.with_recall(notes)) == request


def test_a_bom_and_repeated_or_escaped_keys():
    body = '\ufeff {"messages": 1, "m\\u0065ssages": [{"content": "a", "role": "user", "content": "b"}]}\r\n'
    assert read_chat(body.encode()).with_recall("N").decode() == body.replace('"b"', '"N\\n\\nb"')


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_stream_is_read_in_any_spelling(line_end):
    others = [b": ping\n\n", event("second choice", index=1), b'data:{"choices": [],\ndata: "usage": {}}\n\n']
    raw = b"".join([*others, *events("<think>Hm.</think>\nOne\u2028two 三")]).replace(b"\n", line_end)
    assert final_answer(STREAM, raw) == "One\u2028two 三"


@pytest.mark.parametrize(
    "ending",
    [
        [DONE],
        [event(reason="length"), DONE],
        [event(reason="content_filter"), DONE],
        [event(reason="stop", tool_calls=[{"index": 0}]), DONE],
        [event(reason="stop"), b'data: {"error": "late"}\n\n'],
        [b"data: {lost\n\n", event(reason="stop")],
        [b"data: 1\n\n", event(reason="stop")],
    ],
)
def test_only_a_finished_answer_counts(ending):
    assert final_answer(STREAM, b"".join([event("Text"), *ending])) == ""


def test_cullys_text_never_goes_back():
    assert turn_of(chat_of("How long?"), NOTES, NOTES, []) is None
    assert turn_of(chat_of("How long?"), "> Refunds take 30 days\nA month.", NOTES, [])["reply"] == "A month."
    for frame in (
        framed("Cully: shop", [quote("Stored")]),
        framed("Pinned cards", [quote("Stored")], notice=GUIDANCE_NOTICE),
    ):
        chat = chat_of(f"Before\n{frame}\nafter")
        assert (query_of(chat, []), turn_of(chat, "Yes.", "", [])["prompt"]) == ("Before after", "Before\nafter")


@pytest.mark.parametrize("words", [2_000, 60_000])
def test_what_goes_to_cully_is_bounded(words):
    chat = chat_of("refund " * words)
    turn = turn_of(chat, "retry " * words, "", [])
    assert 0 < len(query_of(chat, [])) <= limits.PUSH_QUERY_CHARS
    assert 0 < len(turn["prompt"]) <= limits.TURN_PROMPT_CHARS and len(turn["reply"]) == limits.TURN_REPLY_CHARS
