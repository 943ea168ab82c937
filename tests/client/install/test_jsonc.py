import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.install.edits import Malformed
from cully.install.jsonc import Document

seeded = settings(derandomize=True, max_examples=100, deadline=None)
words = st.text('ab/*"\\,}é \n', max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
gaps = st.sampled_from(["", " ", "\n", "\n  ", "\r\n\t", ' // a "note", }\n', "/* ], */", " \n\n", "// c \r\n "])


@st.composite
def written(draw, value):
    """`value` as a person might write it: any blanks, comments and trailing commas."""
    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=draw(st.booleans()))
    if isinstance(value, dict):
        items = [f"{json.dumps(key)}{draw(gaps)}:{draw(gaps)}{draw(written(each))}" for key, each in value.items()]
    else:
        items = [draw(written(each)) for each in value]
    body = ",".join(draw(gaps) + item + draw(gaps) for item in items)
    body += "," if items and draw(st.booleans()) else ""
    return ("{%s}" if isinstance(value, dict) else "[%s]") % (body + draw(gaps))


documents = st.dictionaries(words, values, min_size=1, max_size=3).flatmap(
    lambda value: st.tuples(st.just(value), written(value))
)


@seeded
@given(documents)
def test_comments_and_trailing_commas_change_no_value(document):
    value, text = document
    assert Document(text).get(()) == value


@seeded
@given(documents, values)
def test_removing_what_was_appended_gives_back_every_byte(document, added):
    value, text = document
    edited = Document(text)
    edited.append((), added, key="cully")
    assert Document(edited.text).get(()) == value | {"cully": added}
    edited.remove(("cully",))
    assert edited.text == text


@seeded
@given(documents, st.data())
def test_removing_any_member_keeps_the_others(document, data):
    value, text = document
    key = data.draw(st.sampled_from(list(value)))
    edited = Document(text)
    edited.remove((key,))
    assert edited.get(()) == {name: each for name, each in value.items() if name != key}


@seeded
@given(st.dictionaries(words, values, max_size=3), st.sampled_from([None, 2, "\t"]), values)
def test_plain_json_stays_plain(value, indent, added):
    edited = Document(json.dumps(value, indent=indent))
    edited.append((), added, key="cully")
    assert json.loads(edited.text) == value | {"cully": added}


@seeded
@given(st.text('{}[]",:/*\n a1\\', max_size=12))
def test_any_text_parses_or_is_refused_with_one_of_its_lines(text):
    try:
        assert Document(text).text == text
    except Malformed as error:
        assert 1 <= error.line <= text.count("\n") + 1


def test_an_addition_follows_the_indentation_and_leaves_a_comment_on_its_line():
    edited = Document('{\n\t"a": 1 // why\n}\n')
    edited.append((), {"c": 2}, key="b")
    assert edited.text == '{\n\t"a": 1, // why\n\t"b": {\n\t\t"c": 2\n\t}\n}\n'


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ('{\n"a": 1\n"b": 2\n}', 2, "comma"),
        ('{\n"a": 1,\n', 1, "never closed"),
        ("{\n\n'a': 1}", 3, "double quotes"),
        ('{\n"a": "C:\\Users"}', 2, "bad escape"),
        ("{}\n{}", 2, "after the end"),
        ("[" * 5000, 1, "too deeply"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_fault_is_named_with_its_line(text, line, problem):
    with pytest.raises(Malformed, match=problem) as caught:
        Document(text)
    assert caught.value.line == line
