import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cully.local.git.checkout import find_checkout, folder_project, project_of
from cully.local.git.config import parse_settings
from cully.shared.errors import CullyError
from cully.shared.projects import normalise_project

SHOP = "github.com/acme/shop"


def git(folder, *arguments):
    options = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "protocol.file.allow=always"]
    command = ["git", "-C", folder, *options, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def new_repository(folder, *options):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main", *options)
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    (folder / ".ssh").mkdir(parents=True)
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
def shop(tmp_path, user_home):
    return new_repository(tmp_path / "shop")


def test_a_worktree_a_subfolder_and_a_second_clone_are_one_project(shop, tmp_path):
    git(shop, "remote", "add", "origin", "git@github.com:Acme/shop.git")
    git(shop, "worktree", "add", "-b", "fix/refunds", tmp_path / "tree")
    git(tmp_path, "clone", shop, "clone")
    git(tmp_path / "clone", "remote", "set-url", "origin", "https://github.com/acme/shop")
    (shop / "src").mkdir()
    assert {folder_project(str(tmp_path / name)) for name in ("shop", "shop/src", "tree", "clone")} == {SHOP}
    tree = find_checkout(str(tmp_path / "tree"))
    assert (tree.root, tree.branch) == (str(tmp_path / "tree"), "fix/refunds")
    assert tree.commit == git(shop, "rev-parse", "HEAD")
    assert tree.local_name == find_checkout(str(shop)).local_name


def test_the_first_enabled_remote_names_the_project(shop):
    for name in ("fork", "origin", "upstream"):
        git(shop, "remote", "add", name, f"https://example.com/{name}/shop")
    git(shop, "remote", "add", "disk", "backups.d/shop")
    checkout = find_checkout(str(shop))
    assert checkout.remotes == [f"example.com/{name}/shop" for name in ("upstream", "origin", "fork")]
    assert project_of(checkout) == "example.com/upstream/shop"


def test_a_submodule_is_its_own_project(shop, tmp_path):
    git(shop, "submodule", "add", new_repository(tmp_path / "library"), "vendor/library")
    inner = shop / "vendor/library"
    assert folder_project(str(inner)).startswith("library-")
    git(inner, "remote", "set-url", "origin", "https://example.com/acme/library")
    assert folder_project(str(inner)) == "example.com/acme/library"


def test_packed_detached_and_unborn_heads_are_read(shop):
    def head():
        checkout = find_checkout(str(shop))
        return checkout.branch, checkout.commit

    commit = git(shop, "rev-parse", "HEAD")
    git(shop, "pack-refs", "--all")
    assert head() == ("main", commit)
    git(shop, "switch", "--detach")
    assert head() == (None, commit)
    git(shop, "switch", "--orphan", "new")
    assert head() == ("new", None)


def test_a_reftable_repository_is_read_through_git(tmp_path):
    try:
        folder = new_repository(tmp_path / "table", "--ref-format=reftable")
    except subprocess.CalledProcessError:
        # Older versions of git still answer for a repository that merely has the folder.
        folder = new_repository(tmp_path / "files")
        (folder / ".git/reftable").mkdir()
    checkout = find_checkout(str(folder))
    assert (checkout.branch, checkout.commit) == ("main", git(folder, "rev-parse", "HEAD"))


@pytest.mark.parametrize(
    ("url", "project"),
    [
        ("work:acme/shop", SHOP),
        ("ssh://git@github.com-ana/acme/shop", SHOP),
        ("gh:acme/shop", SHOP),
        ("git@git.example.com:a/b", "git.example.com/a/b"),
        ("https://work/a/b", "work/a/b"),
    ],
)
def test_ssh_aliases_and_rewritten_urls_are_resolved(shop, user_home, url, project):
    (user_home / ".ssh/config").write_bytes(
        b"\xef\xbb\xbfInclude *.conf\r\nHOST work other\r\n hostname=github.com\r\n"
        b"Host git.example.com\r\n HostName 192.0.2.1\r\n"
    )
    (user_home / ".ssh/more.conf").write_text('Host github.com-* !github.com-old\n HostName "ssh.github.com"\n')
    git(shop, "config", "--global", "url.git@work:.insteadOf", "gh:")
    git(shop, "remote", "add", "origin", url)
    assert folder_project(str(shop)) == project


@pytest.mark.parametrize(
    ("include", "project"),
    [("include", SHOP), ("includeIf.onbranch:main", SHOP), ("includeIf.onbranch:other", "gh/acme/shop")],
)
def test_included_settings_count_when_their_condition_holds(shop, user_home, include, project):
    (user_home / "more").write_text('[url "https://github.com/"]\n\tinsteadOf = gh:\n')
    git(shop, "config", "--global", f"{include}.path", "more")
    git(shop, "remote", "add", "origin", "gh:acme/shop")
    assert folder_project(str(shop)) == project


def test_the_usual_checkout_needs_neither_git_nor_slow_modules(shop):
    git(shop, "remote", "add", "origin", "git@github.com:acme/shop")
    (shop / ".cully.toml").write_text('project = "shop"\n')
    script = (
        "import sys; before = set(sys.modules); from cully.local.git.checkout import find_checkout;"
        "print(*find_checkout('.').remotes, *{'subprocess', 'tomllib', 'typing'} & set(sys.modules) - before)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=shop, env=os.environ | {"PATH": ""})
    assert printed.split() == [SHOP.encode()]


@pytest.mark.parametrize(
    "content", [b'project = "Web"\n', b"\xef\xbb\xbf# ours\r\n\r\nProject = 'Web' # name\r\n[other]\r\na = 1"]
)
def test_a_declared_project_comes_before_the_remotes(shop, content):
    git(shop, "remote", "add", "origin", f"https://{SHOP}")
    (shop / ".cully.toml").write_bytes(content)
    assert folder_project(str(shop)) == "web"


@pytest.mark.parametrize("line", ["project = web\n", 'project = "web', "project = 4\n", 'project = "*"\n'])
def test_a_broken_project_file_is_reported_with_its_line(shop, line):
    (shop / ".cully.toml").write_text(f"# The project\n{line}")
    with pytest.raises(CullyError, match=r"\.cully\.toml.*line 2"):
        find_checkout(str(shop))


@pytest.mark.parametrize("name", ["shop", "My [old] Shop*", "商店", "...", "a:b\n", "x" * 250, "~a@b.git"])
def test_folders_of_one_name_outside_git_are_distinct_valid_projects(tmp_path, name):
    folders = [tmp_path / parent / name for parent in "ab"]
    for folder in folders:
        folder.mkdir(parents=True)
    first, second = (folder_project(str(folder)) for folder in folders)
    assert find_checkout(str(folders[0])) is None
    assert first != second
    assert normalise_project(first) == first


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(value=st.text('ab é#;"\\\t\n=[]', max_size=12), section=st.text('aB ."\\]', min_size=1, max_size=5))
def test_settings_are_read_as_git_wrote_them(tmp_path, value, section):
    path = tmp_path / "settings"
    path.write_text("")
    git(tmp_path, "config", "--file", path, f"Remote.{section}.URL", value)
    assert parse_settings(path.read_text(encoding="utf-8")) == [(f"remote.{section}.url", value)]


def test_comments_and_continued_lines_in_settings_are_understood():
    assert parse_settings('[remote "a"] url = b\\\nc ; why\n# url = d\n') == [("remote.a.url", "bc")]
