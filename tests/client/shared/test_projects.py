import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.projects import is_remote, normalise_project

SPELLINGS = {
    "github.com/acme/shop": [
        "https://github.com/acme/shop",
        " HTTPS://GitHub.com/Acme/Shop.GIT/\r\n",
        "git@github.com:acme/shop.git",
        "git@github.com:/acme/shop",
        "github.com:acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git://github.com/acme/shop.git",
        "git+ssh://git@github.com:acme/shop.git",
        "https://ana:p@s/s#w?d@github.com/acme/shop",
        "ana:pw@github.com/acme/shop",
        "https://www.github.com/acme/shop?tab=readme#top",
        "https://github.com/acme/shop/tree/main/src",
        "https://github.com/acme/shop/blob/main/logo@2x.png",
        "github.com/acme/shop.git",
    ],
    "gitlab.example.com/a/b/c": [
        "ssh://git@gitlab.example.com:2222/a/b/c.git",
        "gitlab.example.com:8443/a/b/c",
        "https://gitlab.example.com/a/b/c/-/merge_requests/4",
    ],
    "dev.azure.com/acme/web shop/api": [
        "https://acme@dev.azure.com/acme/Web%20Shop/_git/api?path=/a",
        "git@ssh.dev.azure.com:v3/acme/Web%20Shop/api",
        "https://acme.visualstudio.com/DefaultCollection/Web%20Shop/_git/api",
        "acme@vs-ssh.visualstudio.com:v3/acme/Web%20Shop/api",
    ],
    "dev.azure.com/acme/shop/shop": ["https://dev.azure.com/acme/_git/shop"],
    "git.example.com/web/shop": [
        "https://git.example.com/scm/WEB/shop.git",
        "ssh://git@git.example.com:7999/web/shop.git",
        "https://git.example.com/projects/WEB/repos/shop/browse",
    ],
    "github.com/1234/shop": ["git@github.com:1234/shop.git"],
    "my shop": ["  My   Shop "],
    "café": ["CAFE\u0301"],
    "商店": [],
    "दुकान": [],
    "@acme/c++": [],
}


@pytest.mark.parametrize(
    ("spelling", "name"),
    [(spelling, name) for name, others in SPELLINGS.items() for spelling in (name, *others)],
)
def test_every_spelling_of_a_project_gives_one_name(spelling, name):
    assert normalise_project(spelling) == name


def test_only_a_name_that_starts_with_a_host_is_a_remote():
    names = ["github.com/acme/shop", "localhost/shop", "shop", "acme/shop", "next.js"]
    assert [name for name in names if is_remote(name)] == names[:2]


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        (" ", "empty"),
        ("a" * (limits.PROJECT_CHARS + 1), "longer than"),
        ("a" * 100_000, "longer than"),
        ("*", "wildcard"),
        ("github.com/acme/*", "wildcard"),
        ("a\nb", "line breaks"),
        ("https://example.com/a%0Ab", "line breaks"),
        ("a\u202eb", "invisible"),
        *((f"a{character}b", "cannot hold") for character in "[]>`·"),
        *((path, "git remote get-url") for path in ("/srv/shop", "~/shop", ".", "../a", "C:\\a", "file:///a")),
        ("https://github.com/", "lacks a host or a repository"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_name_is_refused_with_its_cause(spelling, cause):
    with pytest.raises(CullyError, match=cause):
        normalise_project(spelling)


@pytest.mark.parametrize(
    "address", ["https://ana:{}@example.com", "https://ana:{}@example.com/*", "ana:{}@example.com"]
)
def test_an_error_never_repeats_credentials(address):
    with pytest.raises(CullyError) as refusal:
        normalise_project(address.format("fakepw"))
    assert "fakepw" not in str(refusal.value)


PARTS = [
    "https://",
    "git@",
    "a.com",
    "github.com",
    "dev.azure.com",
    ".git",
    "scm",
    "_git",
    "v3",
    "22",
    "%2F",
    "%41",
]


@settings(derandomize=True, deadline=None, max_examples=250)
@given(st.lists(st.sampled_from([*PARTS, *"//:@ -#A"]) | st.text(max_size=2), max_size=9).map("".join))
def test_any_text_is_refused_or_gives_a_stable_printable_name(spelling):
    try:
        name = normalise_project(spelling)
    except CullyError as error:
        assert error.hint
    else:
        assert normalise_project(name) == name
        assert name.isprintable()
        assert 0 < len(name) <= limits.PROJECT_CHARS
        assert not set(name) & set("*[]<>`·")
