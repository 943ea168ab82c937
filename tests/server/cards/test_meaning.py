from types import SimpleNamespace

import pytest

from cully_server.features.writing.restatements import likeness, restates
from cully_server.notes.models import TEXT_FIELDS


def card(summary, **fields):
    return SimpleNamespace(type="rule", **dict.fromkeys(TEXT_FIELDS) | {"summary": summary, "paths": []} | fields)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Use pnpm, not npm, in this repo", "Always use pnpm instead of npm."),
        ("Use pnpm, not npm", "Never use npm; use `pnpm`"),
        ("Prefer composition over inheritance", "Use composition rather than inheritance"),
        ("Run the linter before committing", "Before you commit, make sure to run the linter!"),
        ("Never commit secrets", "Remember: don't ever commit a secret"),
        ("Retry payments 3 times", "We retry payments three times"),
        ("不要提交密钥", "不要提交密钥"),
    ],
)
def test_a_restatement_is_one(old, new):
    assert restates(card(new), card(old))
    assert likeness(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always squash commits before merging", "Never squash commits before merging"),
        ("Retry failed payments 3 times", "Retry failed payments 5 times"),
        ("Use tabs, not spaces", "Use spaces, not tabs"),
        ("Run migrations before the deploy", "Run migrations after the deploy"),
        ("Keep at least 3 replicas", "Keep at most 3 replicas"),
        ("Convert dates from UTC to local", "Convert dates from local to UTC"),
        ("Compare with === and not ==", "Compare with == and not ==="),
        ("Name files in camelCase", "Name files in CamelCase"),
        ("Clean with git clean -x", "Clean with git clean -X"),
        ("Enable the query cache in tests", "Disable the query cache in tests"),
        ("Mock the payment gateway in tests", "Mock the payment gateway only in unit tests"),
    ],
)
def test_like_words_with_another_meaning_are_alike_and_never_the_same(old, new):
    assert not restates(card(new), card(old))
    assert not restates(card(old), card(new))
    assert likeness(old, new)


def test_a_new_detail_or_path_is_not_lost_in_a_fold():
    old = card("Use pnpm", approach="Do not commit package-lock.json", paths=["web/**"])
    assert restates(card("Use pnpm", approach="Never commit package-lock.json"), old)
    assert not restates(card("Use pnpm", approach="Commit package-lock.json"), old)
    assert not restates(card("Use pnpm", approach="Version 9 at least"), old)
    assert not restates(card("Use pnpm", paths=["docs/**"]), old)
