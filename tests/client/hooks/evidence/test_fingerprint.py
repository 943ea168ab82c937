import pytest

from cully.session.evidence.fingerprint import fingerprint

CHANGES = [
    "sed -i.bak s/1/2/ app.py && rm app.py.bak",
    "echo new > 'a \"new\" fïle.py'",
    "rm app.py",
    "git mv app.py shop.py",
    "ln -s app.py link.py",
    "git update-index --assume-unchanged app.py && echo more >> app.py",
]


def shell(work, line):
    work.machine.run("sh", "-c", line, cwd=work.root)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_no_edit_hook_saw_makes_a_check_stale(work, change):
    work.run("pytest")
    assert work.label("pytest") == "observed"
    shell(work, change)
    assert work.label("pytest") == "stale"


@pytest.mark.parametrize("change", CHANGES[:5])
def test_staging_and_committing_the_same_content_does_not(work, change):
    shell(work, change)
    work.run("pytest")
    work.git("add", "--all")
    assert work.label("pytest") == "observed"
    work.git("commit", "--message=Change")
    assert work.label("pytest") == "observed"
    work.git("switch", "--detach", "HEAD~")
    assert work.label("pytest") == "stale"


def test_ignored_files_caches_and_times_do_not_count(work):
    work.run("pytest")
    for name in ("dist/app.js", "tests/__pycache__/a.pyc", ".coverage"):
        work.write(name)
    shell(work, "touch app.py")
    assert work.label("pytest") == "observed"


@pytest.mark.parametrize("missing_at", ["the run", "the note"])
def test_no_fingerprint_gives_claimed(work, missing_at):
    places = [work.root / ".git", work.root.parent / "away"]
    if missing_at == "the run":
        places[0].rename(places[1])
        places.reverse()
    work.run("pytest")
    places[0].rename(places[1])
    assert work.label("pytest") == "claimed"


def test_there_is_none_without_time_or_with_a_broken_index(work):
    assert fingerprint(str(work.root), 60)
    assert fingerprint(str(work.root), 0) is None
    work.write(".git/index", "broken")
    assert fingerprint(str(work.root), 60) is None


def test_it_writes_nothing_and_starts_no_configured_program(work):
    def everything():
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in work.root.rglob("*")}

    work.write(".gitattributes", "*.py filter=mark\n")
    work.git("config", "filter.mark.clean", "touch filtered; cat")
    work.git("config", "core.fsmonitor", "touch monitored; false")
    work.write("app.py")
    work.write("new.py")
    before = everything()
    assert fingerprint(str(work.root), 60)
    assert everything() == before
