"""Against real git. Each statement must be true of the repository, however its history came about."""

import pytest

from cully.local.git.checkout import find_checkout
from cully.local.git.freshness import _WORDS, Freshness, freshness, labels
from cully.shared.limits import FILES, FRESHNESS_TOKENS
from cully.shared.parts import block, render
from cully.shared.text import estimated_tokens
from harness.machines import Machine


class Repository:
    def __init__(self, machine, folder):
        self.machine, self.folder = machine, folder

    def git(self, *arguments):
        return self.machine.git(self.folder, *arguments)

    def commit(self, *files, text="one"):
        for name in files:
            (self.folder / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", f"--message={files} {text}")
        return self.git("rev-parse", "HEAD")

    def clone(self, *options):
        self.git("clone", *options, self.folder.as_uri(), "../clone")
        return Repository(self.machine, self.folder.parent / "clone")

    def says(self, commit, *files, seconds=30):
        note = {"id": "n_1", "commit": commit, "files": files}
        found = freshness([note], find_checkout(self.folder), seconds)
        line = render([block("n_1", ["header"])], labels(found)).partition("\n")[2]
        return line.removeprefix("Its commit ")


@pytest.fixture
def shop(tmp_path):
    machine = Machine(tmp_path)
    return Repository(machine, machine.repository("shop"))


@pytest.fixture
def feature(shop):
    """A commit on a branch that is ahead of main, which is checked out."""
    shop.git("switch", "--create", "feature")
    commit = shop.commit("refunds.py")
    shop.git("switch", "main")
    return commit


def test_a_commit_in_the_history_counts_only_its_own_changed_files(shop):
    odd = [":(glob)*", "--output=x", "返 金\n.py"]
    first = shop.commit("same.py", "gone.py", *odd)
    assert shop.says(first, "same.py") == "is this checkout's HEAD."
    shop.git("mv", "gone.py", "moved.py")
    shop.commit("other.py", *odd, text="two")
    expected = "is in this checkout's history; 4 of its 5 files changed between that commit and HEAD."
    assert shop.says(first, "same.py", "gone.py", *odd) == expected
    assert shop.says(first[:7]) == "is in this checkout's history."


def test_files_named_by_hand_are_never_called_alike_by_mistake(shop):
    (shop.folder / "src").mkdir()
    first = shop.commit("src/a.py")
    shop.commit("src/a.py", text="two")
    for named in ("./src/a.py", "src", "src/"):
        assert "its file changed" in shop.says(first, named)
    for named in ("src/*.py", "src\\a.py", "/shop/src/a.py", "../src/a.py"):
        assert shop.says(first, named) == "is in this checkout's history."


def test_a_branch_is_not_merged_until_it_is(shop, feature):
    assert shop.says(feature, "refunds.py") == "is on another branch, not merged here; its file differs."
    shop.git("merge", "--no-ff", "feature", "--message=Merge")
    assert shop.says(feature, "refunds.py").startswith("is in this checkout's history; its file is alike")


@pytest.mark.parametrize("merge", [("merge", "--squash", "feature"), ("cherry-pick", "--no-commit", "feature")])
def test_a_squashed_or_rebased_branch_is_never_called_unmerged(shop, feature, merge):
    shop.git(*merge)
    shop.commit(text="Squashed")
    expected = "is on another branch, perhaps squashed or rebased here; its file is alike in both commits."
    assert shop.says(feature, "refunds.py") == expected
    shop.git("branch", "--delete", "--force", "feature")
    assert shop.says(feature) == "is on no branch here, perhaps rebased or squashed."
    assert shop.clone().says(feature, "refunds.py") == "is unknown here."


def test_a_shallow_clone_never_denies_that_a_commit_is_merged(shop, feature):
    shop.git("merge", "feature")
    parent = shop.commit("a.py")
    shop.commit("b.py")
    clone = shop.clone("--depth=1", "--no-single-branch")
    assert clone.says(feature) == "cannot be placed in this shallow clone."
    assert clone.says(parent) == "is unknown here."
    clone.git("fetch", "--unshallow")
    assert clone.says(feature) == "is in this checkout's history."


def test_a_partial_clone_fetches_nothing(shop):
    shop.git("config", "uploadpack.allowFilter", "true")
    first = shop.commit("a.py")
    shop.commit("a.py", text="two")
    clone = shop.clone("--filter=tree:0")
    later, before = shop.commit("b.py"), clone.git("count-objects", "-v")
    assert clone.says(first, "a.py") == "is in this checkout's history."
    assert clone.says(later) in ("is unknown here.", "")
    assert clone.git("count-objects", "-v") == before


def test_every_line_fits_the_room_that_the_brief_leaves_for_it():
    lines = [Freshness(standing, FILES, changed).line() for standing in _WORDS for changed in (0, FILES)]
    assert [line for line in lines if estimated_tokens(f"\n{line}") > FRESHNESS_TOKENS] == []


def test_several_notes_are_placed_at_once(shop, feature):
    first = shop.git("rev-parse", "HEAD")
    commits = {"history": first, "diverged": feature, "head": shop.commit("a.py"), "unknown": "f" * 40}
    notes = [{"id": name, "commit": commit, "files": ["a.py", "refunds.py"]} for name, commit in commits.items()]
    found = freshness(notes, find_checkout(shop.folder), 30)
    assert [found[name].standing for name in commits] == list(commits)
    assert [found[name].changed for name in commits] == [1, 2, None, None]


def test_nothing_is_said_without_a_hash_time_or_git(shop, feature, monkeypatch):
    assert [shop.says(commit) for commit in (None, "--all", "feature")] == [""] * 3
    assert shop.says(feature, seconds=0) == ""
    monkeypatch.setenv("PATH", str(shop.folder))
    assert shop.says(feature) == ""


def test_a_git_that_hangs_is_given_up_on(shop, feature, monkeypatch):
    (shop.folder / "git").write_text("#!/bin/sh\nexec /bin/sleep 600\n")
    (shop.folder / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(shop.folder))
    assert shop.says(feature, seconds=0.05) == ""


def test_the_cached_brief_is_placed_anew_in_the_checkout_as_it_is_now(desk):
    session = desk.session()
    session.edit()
    desk.member.call("POST", "/notes", json=session.rewritten("cully_log", project=desk.project, summary="Done"))
    assert "\nIts commit is this checkout's HEAD.\n> Done" in desk.session().start()
    desk.relay.down()
    assert desk.session().start().count("Its commit is this checkout's HEAD.") == 1
    Repository(desk.machine, desk.repository).commit("app.py")
    cached = desk.session().start()
    # On a busy machine git may be too late, and the line is then left out.
    assert "> Done" in cached and ("history; its file changed" in cached or "Its commit" not in cached)
