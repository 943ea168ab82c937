"""What a session changed, by whatever means and in whichever working tree."""

import shlex

import pytest

from cully.hooks.dispatch import handle
from cully.local import time_limits
from cully.local.journal import Journal, session_ref
from cully.session import events
from cully.session.changes.prefilter import only_reads
from harness.machines import Machine

SETUP = """
mkdir src docs
for name in src/a.py src/b.py src/old.py src/theirs.py docs/guide.md 'docs/a b.md'; do echo one > "$name"; done
echo dist/ > .gitignore
git add . && git commit -m Files
git switch -c upstream && echo new > src/pulled.py && echo two > src/b.py && git rm 'docs/a b.md'
git add . && git commit -m Theirs && git switch main
echo unfinished >> src/theirs.py && echo idea > notes.txt && rm src/old.py
"""
REPLACE = "sed -i.bak s/one/two/ src/a.py && rm src/a.py.bak"


def shell(machine, folder, command):
    machine.environment |= {
        f"GIT_{who}_{what}": "t@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    machine.environment["GIT_ALLOW_PROTOCOL"] = "file"
    return machine.run("sh", "-ec", command, cwd=folder)


class Work:
    """A session in a checkout that had a changed, a new and a deleted file before it began."""

    def __init__(self, machine):
        self.machine, self.root = machine, machine.repository("shop")
        self.by_hand(SETUP)

    def by_hand(self, command):
        """Between two turns. Files are dated by a coarse clock, which has to move on."""
        shell(self.machine, self.root, f"{command}\nsleep 0.03")
        self.journal.add("prompt")

    @property
    def journal(self):
        return Journal(session_ref("codex", "one"))

    def run(self, command):
        shell(self.machine, self.root, f"{command}\nsleep 0.03")
        self.happen(events.CommandRan(command, 0))

    def happen(self, event):
        handle("codex", event.of("one", str(self.root)))

    def edited(self, after=""):
        return sorted(path.removeprefix(f"{self.root}/") for path in self.journal.edited_paths(after))


@pytest.fixture
def work(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.setenv("CULLY_HOME", str(machine.cully_home))
    return Work(machine)


@pytest.mark.parametrize(
    ("commands", "files"),
    [
        ([REPLACE], ["src/a.py"]),
        (["echo more >> src/theirs.py"], ["src/theirs.py"]),
        (["cat > 'src/é b.py' <<EOF\nnew\nEOF"], ["src/é b.py"]),
        (["sh -c 'mkdir gen dist; echo 1 | tee gen/api.py dist/api.js run.log'"], ["gen/api.py"]),
        (["for name in src/a.py src/b.py; do cp $name copy; mv copy $name; done"], []),
        (["git diff main upstream -- src | git apply"], ["src/b.py", "src/pulled.py"]),
        (["mv src/a.py docs/a.py"], ["docs/a.py", "src/a.py"]),
        (["git mv src/a.py src/c.py"], ["src/a.py", "src/c.py"]),
        (["rm src/b.py"], ["src/b.py"]),
        (["rm -r docs"], ["docs/a b.md", "docs/guide.md"]),
        (["find docs -type f -delete"], ["docs/a b.md", "docs/guide.md"]),
        ([f"{REPLACE} && git add . && git commit -m All"], ["src/a.py"]),
        (["git cherry-pick upstream"], ["docs/a b.md", "src/b.py", "src/pulled.py"]),
        (["git add . && git commit -m All", "mkdir empty"], []),
        (["git switch -c own && git add . && git commit -m All && sleep 0.03 && git switch main && mkdir empty"], []),
        (["git pull . upstream && mkdir empty"], []),
        (["git checkout upstream", "mkdir empty"], []),
        (["git checkout upstream -- src/b.py", "mkdir empty"], []),
        (["git commit --allow-empty -m Own && git rebase --autostash upstream && mkdir empty"], []),
        (["git stash -u && mkdir empty && git stash pop"], []),
        (["git stash", "git stash pop", REPLACE], ["src/a.py"]),
        ([f"{REPLACE} && git stash && git stash pop"], ["src/a.py"]),
    ],
)
def test_the_sessions_own_changes_are_seen_and_no_others(work, commands, files):
    for command in commands:
        work.run(command)
    assert work.edited() == files


def test_what_a_person_changes_between_turns_and_what_is_written_again_unchanged_is_no_new_edit(work):
    work.run("echo 1 > api.py; rm docs/guide.md")
    work.journal.add("saved")
    work.by_hand("echo mine > src/a.py")
    work.run("echo 1 > api.py; echo 1 > docs/new.md")
    assert work.edited(after="saved") == ["docs/new.md"]


def test_a_change_that_git_was_too_slow_for_or_that_came_in_the_background_is_seen_at_the_stop(work, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time_limits, "CHANGES_SECONDS", 0)
        work.run(f"{REPLACE}; echo 1 > $(echo unnamed).py")
    assert work.edited() == ["src/a.py"], "a file that the command names needs no git"
    work.happen(events.Stopped(may_ask=False))
    work.by_hand("echo mine > mine.py")
    work.happen(events.CommandRan("./generate &", 0))
    (work.root / "api.py").write_text("late\n")
    work.happen(events.Stopped(may_ask=False))
    assert work.edited() == ["api.py", "src/a.py", "unnamed.py"]


def test_the_search_starts_no_program_of_the_repositorys_and_leaves_its_index_alone(work):
    ran = shlex.quote(str(work.machine.home / "ran"))
    work.by_hand("echo '*.py filter=x' > .git/info/attributes")
    for name in ("filter.x.clean", "core.fsmonitor"):
        work.machine.git(work.root, "config", name, f"touch {ran}; cat")
    index = (work.root / ".git/index").read_bytes()
    work.run(REPLACE)
    assert work.edited() == ["src/a.py"]
    assert not (work.machine.home / "ran").exists() and (work.root / ".git/index").read_bytes() == index


@pytest.mark.parametrize(
    ("line", "reads"),
    [
        ("cd src && grep -rn 'a > b; rm' . 2>/dev/null | head -5", True),
        ("sed -n 1,20p app.py; git -C web --no-pager log -3 2>&1", True),
        ('rg "say \\"hi\\" > x" src', True),
        ("find . -name '*.py' | wc -l", True),
        ("sed -Ei s/a/b/ app.py", False),
        ("cat a > b", False),
        ("find . -exec rm {} +", False),
        ("ls | xargs rm", False),
        ("echo $(./generate)", False),
        ("git apply fix.patch", False),
        ("echo 'unfinished", False),
    ],
)
def test_a_command_that_only_reads_is_known_without_git(line, reads):
    assert only_reads(line) == reads


def logged(desk, session):
    desk.member.call("POST", "/notes", json=session.rewritten("cully_log", project=desk.project, summary="Half done"))
    session.saved(project=desk.project, summary="Half done")
    note = desk.member.call("GET", f"/notes/{desk.notes()[0]['id']}")
    return note["branch"], sorted(note["files"])


@pytest.mark.parametrize("agent", ["claude-code", "codex", "cursor"])
def test_an_edit_by_sed_is_in_an_interruptions_record_and_in_the_note(desk, agent):
    shell(desk.machine, desk.repository, SETUP)
    session = desk.session(agent)
    session.start()
    session.shell(f"git switch -c retry && {REPLACE}")
    brief = desk.session().start()
    assert "retry" in brief and "src/a.py" in brief and "theirs" not in brief
    branch, files = logged(desk, session)
    assert branch == "retry" and "src/a.py" in files


@pytest.mark.parametrize(
    ("tree", "removed"), [(".claude/worktrees/x", False), (".claude/worktrees/x", True), ("../x", True)]
)
def test_a_worktrees_work_has_its_own_files_and_branch(desk, tree, removed):
    session = desk.session()
    session.start()
    shell(desk.machine, desk.repository, f"git worktree add -b side {tree}")
    (desk.repository / tree / "tool.py").write_text("pass\n")
    session.edit(f"{tree}/tool.py")
    session.shell(f"cd {tree} && echo 1 > made.py && git branch -m retry && git add . && git commit -m Retry")
    if removed:
        session.shell(f"git worktree remove {tree}")
    brief = desk.session().start()
    assert "retry" in brief and "made.py" in brief and "tool.py" in brief and "worktrees" not in brief
    assert "in another worktree" in session.stop()
    assert logged(desk, session) == ("retry", ["made.py", "tool.py"])
    session.shell("echo Shop > README.md")
    assert logged(desk, session) == ("main", ["README.md"])
    assert desk.faults() == []


def test_a_handoff_on_main_leaves_a_worktrees_work_unsaved(desk):
    session = desk.session()
    session.start()
    shell(desk.machine, desk.repository, "git worktree add -b retry .claude/worktrees/x")
    session.shell("echo 1 > README.md; echo 1 > .claude/worktrees/x/made.py")
    assert logged(desk, session) == ("main", ["README.md"])
    assert session.stop()
    assert logged(desk, session) == ("retry", ["made.py"])


def test_a_submodules_files_are_listed_unless_cully_is_switched_off_for_it(desk):
    library = shlex.quote(str(desk.machine.repository("library")))
    shell(desk.machine, desk.repository, f"git submodule add {library} vendor/lib && git commit -m Library")
    desk.machine.git(desk.repository / "vendor/lib", "remote", "set-url", "origin", "https://example.com/acme/lib.git")
    session = desk.session()
    session.start()
    session.edit("vendor/lib/tool.c")
    session.shell("sh -c 'echo 1 > $0/lib/made.c' vendor")
    assert logged(desk, session) == ("main", ["vendor/lib/made.c", "vendor/lib/tool.c"])
    desk.machine.cully("disable", "example.com/acme/lib")
    desk.relay.received.clear()
    session.edit("vendor/lib/merger.c")
    session.stop()
    assert b"vendor/lib" in desk.relay.received and b"merger.c" not in desk.relay.received
