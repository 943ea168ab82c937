from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.local.credentials import SignIn
from cully.local.rule_files import Names
from cully.remote.enablement import Enablement, normalise_pattern, owner_pattern
from cully.shared.rules import matches


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.text("ab/*", max_size=7), st.text("ab/", max_size=8))
def test_a_star_stands_for_any_text(pattern, name):
    assert matches(pattern, name) == fnmatchcase(name, pattern)


@pytest.mark.parametrize("spelling", ["git@github.com:Acme/*", "https://github.com/acme/*.git", " github.com/acme/* "])
def test_a_pattern_is_spelt_like_a_remote(spelling):
    assert normalise_pattern(spelling) == owner_pattern("github.com/acme/shop") == "github.com/acme/*"


def test_the_owner_is_never_a_whole_host_or_a_longer_name():
    assert owner_pattern("git.example.com/shop") == "git.example.com/shop"
    assert not matches("github.com/acme/*", "github.com/acme-labs/shop")


def test_switching_a_pattern_on_keeps_an_exception_and_switching_it_off_keeps_none():
    rules = Enablement(SignIn("https://cully.example.com", "token"))
    rules.set("github.com/acme/diary", False)
    rules.set("github.com/acme/*", True)
    assert [rules.allows(f"github.com/acme/{name}") for name in ("shop", "diary")] == [True, False]
    rules.set("*", False)
    assert Enablement(SignIn("https://cully.example.com", "token")).rules == [("*", False)]


def test_the_project_is_the_first_enabled_remote():
    names = Names(["example.com/upstream/shop", "example.com/fork/shop"], None)
    assert names.project([("example.com/fork/*", True)]) == "example.com/fork/shop"
    assert names.project([("*", True)]) == "example.com/upstream/shop"
