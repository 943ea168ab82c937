"""One thing has one name. The references stand for the help, the tools, the settings and the API."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATTERNS = (
    "README.md",
    "docs/**/*.md",
    "server/cully_server/web/console/templates/**/*.html",
    "client/cully/install/assets/*.md",
    "agents/*/*/assets/*.md",
)
SYNONYMS = {
    "note": r"memory (?:entry|entries|items?|records?)|(?:saved|stored|team|private) memories|(?-i:Knowledge)",
    "handoff": r"work notes?|hand-offs?|handovers?|hand-over notes?",
    "thread": r"(?:line|stream)s? of work|work ?streams?",
    "card": r"playbooks?",
    "brief": r"briefings?",
    "push": r"inject(?:ed|s)|context injections?|(?:most|never) delivered",
}
# Names that programs use: code, and in a template a variable, a field or an address.
NAMES = re.compile(r"```.*?```|`[^`]*`|(?<=[\w\]])[./_][\w./]+|\bInjected(?= \||\))", re.DOTALL)


def synonyms_in(text):
    words = " ".join(NAMES.sub(" ", text).split())
    return [(found, word) for word, other in SYNONYMS.items() for found in re.findall(rf"\b(?:{other})\b", words, re.I)]


def test_the_words_are_the_glossarys():
    assert re.findall(r"\*\*(\w+)\*\*", (ROOT / "docs/glossary.md").read_text(encoding="utf-8")) == list(SYNONYMS)


def test_a_synonym_is_found_across_lines_but_not_in_code():
    text = "<h2>Tokens injected</h2> {{ tokens.injected }} `POST /sessions/handover` is one line\nof work."
    assert synonyms_in(text) == [("line of work", "thread"), ("injected", "push")]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_no_page_has_another_word_for_the_same_thing(pattern):
    found = {file.name: synonyms_in(file.read_text(encoding="utf-8")) for file in ROOT.glob(pattern)}
    assert found
    assert {name: words for name, words in found.items() if words} == {}
