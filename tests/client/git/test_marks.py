import base64
import random
import shutil

from cully.local.git.marks import MOST_ADDED, MOST_REMOVED
from cully.local.git.pairs import as_mark, pair_hashes
from tests.support.hosted import code


def counts(note, kind="added"):
    return {path: len(marks) for path, marks in note["work"][kind].items()}


def state(note):
    return [name for name in ("own_commits", "uncommitted", "pushed") if note["work"][name]]


def test_a_branchs_marks_are_spread_over_what_is_committed_edited_and_newly_written(team):
    writer = team.writer
    writer.branch("fix")
    writer.add("cart.py", code("large", 2_000))
    writer.commit()
    writer.add("tax.py", code("rounding"))
    for name in (":(glob) 返金.py", "somebody elses.py"):
        writer.write(name, code("new"))
    note = team.hand_off("tax.py", ":(glob) 返金.py")
    assert set(note["files"]) == set(counts(note)) == {"cart.py", "tax.py", ":(glob) 返金.py"}
    assert sum(counts(note).values()) == MOST_ADDED and min(counts(note).values()) >= 6
    assert state(note) == ["own_commits", "uncommitted"] and not note["work"]["removed"]
    writer.commit()
    writer.push()
    assert state(team.hand_off()) == ["own_commits", "pushed"]


def test_on_a_trunk_only_the_sessions_edits_are_marked_even_once_they_are_pushed(team):
    writer, began = team.writer, team.writer.checkout().commit
    writer.add("cart.py", code("mine"))
    writer.add("tax.py", code("earlier"))
    before = team.hand_off("cart.py", began=began)
    writer.commit()
    writer.push()
    assert list(counts(before)) == ["cart.py"]
    assert team.hand_off("cart.py", began=began)["work"]["added"] == before["work"]["added"]


def test_line_ends_and_indentation_change_no_mark(team):
    writer = team.writer
    writer.branch("fix")
    writer.add("cart.py", code("coupon"))
    plain = team.hand_off("cart.py")["work"]
    for name in ("cart.py", "tax.py"):
        writer.write(name, "\ufeff" + writer.read(name).replace("    ", "\t").replace("\n", " \r\n\r\n"))
    assert team.hand_off("cart.py")["work"] == plain


def test_no_ignored_file_and_no_line_that_masking_would_change_is_marked(team):
    writer, noise = team.writer, random.Random(1)
    writer.branch("fix")
    writer.write(".git/info/exclude", "*.env\n")
    for name in ("local.env", "forced.env"):
        writer.write(name, code("setting"))
    writer.git("add", "--force", "forced.env")
    body = [base64.b64encode(noise.randbytes(48)).decode() for _ in range(150)]
    key = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *body, "-----END " + "PRIVATE KEY-----"])
    harmless = "import os\nretries = 3\ntimeout = 5\n"
    writer.write("settings.py", f'{harmless}password = "x7Kq9vLm2Pz"\n{key}\n')
    (writer.folder / "link.py").symlink_to("local.env")
    note = team.hand_off("local.env", "forced.env", "settings.py", "link.py")
    assert note["files"] == ["settings.py", "link.py"] and list(counts(note)) == ["settings.py"]
    assert set(note["work"]["added"]["settings.py"]) == set(map(as_mark, pair_hashes(harmless.encode())[:3]))


def test_a_secret_is_not_marked_as_the_only_line_of_its_file_either(team):
    team.writer.branch("fix")
    marked = []
    for secret in ("x7Kq9vLm2Pz", "b3Tn8wRc5Hy"):
        team.writer.write("settings.py", f'password = "{secret}"\n')
        marked.append(team.hand_off("settings.py")["work"])
    assert marked[0] == marked[1] and marked[0]["exact"]


def test_a_deletion_is_marked_by_what_it_removes(team):
    team.writer.branch("fix")
    (team.writer.folder / "tax.py").unlink()
    note = team.hand_off("tax.py")
    assert (counts(note), counts(note, "removed")) == ({}, {"tax.py": MOST_REMOVED})


def test_a_stacked_branch_leaves_out_its_parents_work_even_when_that_moves_on(team):
    writer = team.writer
    writer.branch("parent")
    writer.add("cart.py", code("parent"))
    writer.commit()
    writer.branch("child")
    assert (counts(team.hand_off()), state(team.hand_off())) == ({}, [])
    writer.add("tax.py", code("child"))
    writer.commit()
    writer.branch("grandchild")
    writer.git("switch", "parent")
    assert list(counts(team.hand_off())) == ["cart.py"]
    writer.commit()
    writer.git("switch", "child")
    assert team.hand_off()["files"] == ["tax.py"]


def test_a_branch_that_was_squashed_has_nothing_left_to_merge(team):
    writer = team.writer
    writer.branch("fix")
    writer.add("cart.py", code("coupon"))
    writer.commit()
    writer.push()
    writer.squash("fix")
    writer.git("switch", "fix")
    note = team.hand_off()
    assert (counts(note), counts(note, "removed"), note["work"]["own_commits"]) == ({}, {}, False)
    writer.add("tax.py", code("more"))
    assert list(counts(team.hand_off("tax.py"))) == ["tax.py"]


def test_where_the_whole_tree_cannot_be_compared_the_sessions_files_are_marked(team, monkeypatch):
    team.writer.branch("fix")
    for name in ("cart.py", "tax.py"):
        team.writer.add(name, code("coupon"))
    git = team.machine.folder / "git"
    git.write_text(f'#!/bin/sh\n[ "$3" = diff ] && exit 128\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(git.parent))
    assert counts(team.hand_off("cart.py")) == {"cart.py": MOST_ADDED}


def test_without_git_nothing_is_said_of_the_work(team, monkeypatch):
    team.writer.add("cart.py", code("coupon"))
    monkeypatch.setenv("PATH", str(team.writer.folder))
    assert team.hand_off("cart.py")["work"] is None
