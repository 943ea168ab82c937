"""Which branch a handoff belongs to, when its session has moved on before it logs."""

import pytest

from tests.support.hosted import Clone, code, host


class Day:
    def __init__(self, desk, hosted):
        host(desk.machine, hosted, desk.project)
        self.desk, self.clone = desk, Clone(desk.machine, desk.repository)
        self.clone.git("config", "user.name", "Test")
        self.clone.git("config", "user.email", "test@example.com")
        for name in ("cart", "tax"):
            self.clone.write(f"{name}.py", code(name))
        self.clone.commit()
        self.clone.push()
        self.session = desk.session()
        self.session.prompt("Apply the coupons to the cart")

    def does(self, *steps):
        """A step is a file to edit, or a command."""
        for step in steps:
            if " " in step:
                assert self.session.shell(step).returncode == 0
            else:
                self.clone.add(step, code(f"new_{step[:3]}"))
                self.session.edit(step)

    def logs(self, **more):
        note = {"project": self.desk.project, "summary": "Half done", "next_step": "Open the PR", **more}
        saved = self.desk.member.call("POST", "/notes", json=self.session.rewritten("cully_log", **note))
        self.session.saved(**note)
        assert self.desk.faults() == []
        return self.read(saved)

    def read(self, note):
        return self.desk.member.call("GET", f"/notes/{note['id']}")

    def state_after_squash(self, note):
        self.clone.git("push", "origin", note["branch"])
        self.clone.squash(note["branch"])
        self.desk.session().start()
        return self.read(note)["thread"]["state"]


@pytest.fixture
def day(desk, tmp_path):
    return Day(desk, tmp_path / "hosted")


def credited(note):
    return note["branch"], sorted(note["files"]), sorted(note["work"]["added"])


BRANCH, COMMIT, MAIN = "git switch -c coupons", "git commit -am Change", "git switch main"
FEATURE = ("coupons", ["cart.py"], ["cart.py"])
ON_MAIN = ("main", ["cart.py"], ["cart.py"])


def test_work_that_was_committed_on_a_branch_is_logged_there_from_main_and_its_merge_is_seen(day):
    day.does(BRANCH, "cart.py", COMMIT, MAIN)
    day.clone.add("tax.py", code("by_hand"))
    assert "on another branch" in day.session.stop()
    note = day.logs()
    assert credited(note) == FEATURE and note["commit"] == day.clone.git("rev-parse", "coupons")
    assert (note["work"]["uncommitted"], note["on_trunk"]) == (False, False)
    day.clone.git("restore", ".")
    further = day.logs()
    assert further["thread"]["id"] == note["thread"]["id"]
    assert day.state_after_squash(note) == "merged"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((BRANCH, "cart.py", COMMIT, "git switch -c other main"), FEATURE),
        ((BRANCH, f"seq 50 >> cart.py && {COMMIT}", MAIN), FEATURE),
        (("cart.py", BRANCH), FEATURE),
        (("cart.py", COMMIT, BRANCH), FEATURE),
        (("cart.py", "git stash", BRANCH, "git stash pop"), FEATURE),
        (("cart.py", f"{BRANCH} && {COMMIT} && {MAIN}"), FEATURE),
        ((BRANCH, "cart.py", MAIN), ON_MAIN),
        ((BRANCH, "cart.py", COMMIT, MAIN, "git merge --no-ff --no-edit coupons"), ON_MAIN),
        ((BRANCH, "cart.py", COMMIT, f"{MAIN} && git merge coupons && git branch -d coupons && git push"), ON_MAIN),
        (("cart.py", f"{COMMIT} && git push", BRANCH), ON_MAIN),
    ],
)
def test_a_handoff_goes_to_the_branch_that_has_the_edits(day, steps, expected):
    day.does(*steps)
    assert credited(day.logs()) == expected


@pytest.mark.parametrize(("branch", "switch"), [("main", MAIN), ("hotfix", "git switch -c hotfix main")])
def test_a_hotfix_after_a_logged_feature_has_only_its_own_files_and_marks(day, branch, switch):
    day.does(BRANCH, "cart.py", COMMIT)
    feature = day.logs()
    day.does(switch, "tax.py", COMMIT, "git switch coupons")
    hotfix = day.logs()
    assert credited(hotfix) == (branch, ["tax.py"], ["tax.py"])
    assert hotfix["thread"]["id"] != feature["thread"]["id"]


def test_a_hotfixs_handoff_leaves_a_stashed_feature_unsaved(day):
    day.does(BRANCH, "cart.py", "git stash", MAIN, "tax.py", COMMIT)
    assert credited(day.logs()) == ("main", ["tax.py"], ["tax.py"])
    assert "> branch: coupons" in day.desk.session().start()
    day.does("git switch coupons && git stash pop")
    assert credited(day.logs()) == FEATURE


def test_a_check_that_passed_on_the_branch_is_not_stale_because_the_tree_left_it(day):
    day.does(BRANCH, "cart.py")
    day.session.run("pytest", output="3 passed in 0.1s")
    day.does(COMMIT, MAIN)
    (check,) = day.logs(checks=[{"command": "pytest", "result": "passed"}])["checks"]
    assert check["evidence"] == "observed"


def test_a_removed_worktrees_marks_come_from_its_branch(day):
    day.does("git worktree add -b coupons ../tree", "../tree/cart.py", "cd ../tree && " + COMMIT)
    day.does("git worktree remove ../tree")
    note = day.logs()
    assert credited(note) == FEATURE and day.state_after_squash(note) == "merged"


@pytest.mark.parametrize(
    "steps",
    [
        (BRANCH, "cart.py", COMMIT, MAIN),
        ("git worktree add -b coupons ../t", "../t/cart.py", f"cd ../t && {COMMIT}", "git worktree remove ../t"),
    ],
)
def test_an_interruption_is_shown_and_handed_off_on_the_branch_that_has_its_work(day, steps):
    day.does(*steps)
    day.session.prompt("ok")
    assert "branch: coupons" in day.desk.session().start()
    assert "is not pushed" in day.desk.machine.cully("handoff", "--yes", cwd=day.desk.repository).stderr
    assert credited(day.read(day.desk.notes()[0])) == FEATURE
