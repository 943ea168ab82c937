"""Each label must be true of the repository, however its history came about."""

import pytest

from cully.local.git.location import _WORDS, Location
from cully.shared.limits import LABEL_TOKENS
from cully.shared.text import estimated_tokens
from tests.support.hosted import Clone, code

ELSEWHERE = "On branch fix, not in your checkout."
MERGED = "Merged into main, in your checkout."
NOT_PULLED = "Merged into main, not pulled."


@pytest.fixture
def note(team):
    """Saved before its commit, which is then pushed on the branch `fix`."""
    team.writer.branch("fix")
    team.writer.add("cart.py", code("coupon"))
    team.writer.write("coupons.py", code("lookup"))
    saved = team.hand_off("cart.py", "coupons.py")
    team.writer.commit()
    team.writer.push()
    team.reader.git("fetch")
    return saved


def known_as_merged(note):
    return note | {"thread": note["thread"] | {"merged_into": "main"}}


def move_main(team):
    team.writer.git("switch", "main")
    team.writer.add("tax.py", code("other"))
    team.writer.commit()
    team.writer.push()


def test_work_is_here_only_where_its_lines_are(team, note):
    assert team.says(note) == ELSEWHERE
    team.reader.git("checkout", "origin/fix", "--", "cart.py")
    assert team.says(note) == "On branch fix, partly in your checkout."
    team.reader.git("switch", "--force", "fix")
    team.reader.write("cart.py", team.reader.read("cart.py").replace("    ", "\t").replace("\n", "\r\n"))
    assert team.says(note) == "On branch fix, in your checkout."


def test_work_that_was_rewritten_on_its_own_branch_is_changed_and_not_missing(team, note):
    reader = team.reader
    reader.git("switch", "--no-track", "--create", "fix", "main")
    assert team.says(note) == ELSEWHERE
    reader.git("merge", "origin/fix")
    reader.git("checkout", "main", "--", "cart.py")
    reader.write("coupons.py", code("rewritten"))
    assert team.says(note) == "On branch fix, since changed or removed."


def test_a_squash_is_merged_then_pulled_then_changed_and_never_reverted_by_absence(team, note):
    team.writer.squash("fix")
    assert (team.says(note), team.says(known_as_merged(note))) == (ELSEWHERE, NOT_PULLED)
    team.reader.git("fetch", "--prune")
    assert team.says(note) == NOT_PULLED
    team.reader.git("pull")
    assert team.says(note) == MERGED
    team.writer.git("rm", "cart.py", "coupons.py")
    team.writer.commit("Drop the cart")
    team.writer.push()
    team.reader.git("pull")
    assert team.says(note) == "Merged into main, since changed or removed."


@pytest.mark.parametrize("message", [None, 'Revert "Coupons" (#12)\n\nReverts acme/shop#11'])
def test_a_revert_of_a_squash_is_seen_and_so_is_its_undoing(team, note, message):
    team.writer.git("revert", "--no-edit", team.writer.squash("fix"))
    if message:
        team.writer.git("commit", "--amend", "--message", message)
    team.writer.push()
    team.reader.git("pull")
    assert team.says(note) == "Merged into main, then reverted."
    team.writer.git("revert", "--no-edit", "HEAD")
    team.writer.push()
    team.reader.git("pull")
    assert team.says(note) == MERGED


def test_the_revert_of_other_work_in_the_same_file_reverts_nothing_else(team, note):
    team.writer.squash("fix")
    team.writer.add("cart.py", code("other"))
    team.writer.git("revert", "--no-edit", team.writer.commit())
    team.writer.push()
    team.reader.git("pull")
    assert team.says(note) == MERGED


def test_work_that_was_changed_again_before_anybody_looked_is_merged(team, note):
    team.writer.squash("fix")
    team.writer.write("cart.py", code("rewritten"))
    team.writer.commit()
    team.writer.push()
    team.reader.git("pull")
    assert team.says(note) == "Merged into main, since changed or removed."


def test_a_rebase_onto_a_renamed_file_is_merged(team, note):
    writer = team.writer
    assert team.says(note) == ELSEWHERE
    writer.git("switch", "main")
    writer.git("mv", "cart.py", "basket.py")
    writer.commit()
    writer.git("rebase", "main", "fix")
    writer.git("push", "origin", "fix:main")
    team.reader.git("pull")
    assert team.says(note) == MERGED


def test_a_branch_is_not_merged_while_its_newest_line_is_not(team, note):
    team.writer.add("tax.py", "RATE = 19\n")
    team.writer.commit()
    newest = team.hand_off()
    team.writer.squash("fix")
    team.reader.git("pull")
    assert team.says(newest) == "On branch fix, partly in your checkout."


def test_a_stacked_branch_is_not_merged_with_its_parent(team, note):
    team.writer.branch("child")
    team.writer.add("cart.py", code("child", 2))
    team.writer.commit()
    child = team.hand_off()
    team.writer.squash("fix")
    team.reader.git("pull")
    assert (team.says(note), team.says(child)) == (MERGED, "On branch child, not in your checkout.")


def test_a_merge_that_is_not_pushed_or_is_only_in_a_fork_is_none(team, note):
    reader = team.reader
    reader.git("cherry-pick", "origin/fix")
    reader.git("remote", "rename", "origin", "upstream")
    reader.git("remote", "add", "origin", "https://github.com/bo/shop.git")
    reader.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert team.says(note) == "On branch fix, in your checkout."


def test_a_stale_trunk_does_not_merge_a_branch_that_brings_old_lines_back(team):
    writer, old = team.writer, team.writer.read("cart.py")
    writer.write("cart.py", code("rewritten"))
    writer.commit()
    writer.push()
    writer.branch("fix")
    writer.write("cart.py", old)
    note = team.hand_off("cart.py")
    assert team.says(note) == "On branch fix, in your checkout."
    assert team.says(note, team.clone("fresh")) == ELSEWHERE


def test_a_deleted_file_is_not_here_or_merged_where_it_never_was(team):
    writer = team.writer
    writer.write("new.py", code("new"))
    writer.commit()
    writer.push()
    writer.branch("fix")
    writer.git("rm", "new.py")
    writer.commit()
    writer.push()
    note = team.hand_off()
    assert team.says(note) == "On branch fix."
    team.reader.git("pull")
    assert team.says(note) == ELSEWHERE
    writer.squash("fix")
    team.reader.git("pull")
    assert team.says(note) == MERGED


def test_a_one_line_fix_is_found_and_anothers_change_of_that_line_is_not_taken_for_it(team):
    writer, reader = team.writer, team.reader
    writer.branch("fix")
    writer.write("tax.py", writer.read("tax.py").replace("step 3'", "step three'"))
    note = team.hand_off("tax.py")
    assert (team.says(note), team.says(note, writer)) == (ELSEWHERE, "On branch fix, in your checkout.")
    reader.write("tax.py", reader.read("tax.py").replace("step 3'", "step III'"))
    assert team.says(note) == "On branch fix."


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".nvmrc", "22\n"),
        ("cart.py", code("cart").replace("    return 'cart step 3'", "\treturn 'cart step 3'")),
        ("cart.py", code("cart").replace("step 3'\n", "step 3'\n\n\n\n")),
    ],
    ids=["a file of one line", "indentation", "blank lines"],
)
def test_the_squash_of_a_change_that_pairs_of_lines_hardly_show_is_seen(team, path, text):
    writer, reader = team.writer, team.reader
    writer.branch("fix")
    writer.write(path, text)
    note = team.hand_off(path)
    writer.commit()
    writer.push()
    assert team.says(note) == "On branch fix, not in your checkout."
    writer.squash("fix")
    reader.git("pull")
    reader.write(path, reader.read(path).replace("\n", "\r\n"))
    assert team.says(note) == "Merged into main, in your checkout."
    writer.git("switch", "fix")
    assert not team.hand_off()["work"]["added"]


def test_work_without_marks_is_merged_by_its_tip_only_if_that_was_all_of_it(team):
    writer = team.writer
    writer.branch("fix")
    empty = team.hand_off()
    writer.write("logo.png", "\0one")
    writer.commit()
    whole = team.hand_off()
    writer.write("logo.png", "\0two")
    unfinished = team.hand_off("logo.png")
    assert team.says(whole) == "On branch fix."
    writer.git("push", "origin", "fix:main")
    team.reader.git("pull")
    assert [team.says(each) for each in (whole, empty, unfinished)] == ["Merged into main.", *["On branch fix."] * 2]


def test_work_on_a_trunk_is_never_merged(team):
    team.writer.add("cart.py", code("coupon"))
    note = team.hand_off("cart.py")
    team.writer.commit()
    team.writer.push()
    team.reader.git("fetch")
    assert team.says(note) == "Not in your checkout."
    team.reader.git("pull")
    assert team.says(note) == "In your checkout."
    team.reader.git("revert", "--no-edit", "HEAD")
    assert team.says(note) == "Since changed or removed."


def test_a_shallow_clone_sees_a_merge_and_does_not_guess_why_work_is_missing(team, note):
    shallow = team.clone("shallow", "--depth=1")
    assert team.says(note, shallow) == ELSEWHERE
    team.writer.squash("fix")
    shallow.git("fetch", "--depth=1")
    assert team.says(note, shallow) == "Merged into main, not in your checkout."
    assert team.says(note, team.clone("fresh", "--depth=1")) == MERGED
    team.writer.git("revert", "--no-edit", "HEAD")
    team.writer.push()
    later = team.clone("later", "--depth=1")
    assert team.says(known_as_merged(note), later) == "Merged into main, not in your checkout."


def test_without_a_remote_the_local_trunk_counts(team):
    alone = Clone(team.machine, team.machine.repository("alone"))
    alone.branch("fix")
    alone.write("cart.py", code("coupon"))
    note = team.hand_off("cart.py", where=alone)
    alone.commit()
    assert team.says(note, alone) == "On branch fix, in your checkout."
    alone.git("switch", "main")
    alone.git("merge", "--squash", "fix")
    alone.commit()
    assert team.says(note, alone) == MERGED


def test_a_verdict_is_kept_until_the_trunk_changes_its_files(team, note, monkeypatch):
    team.writer.squash("fix")
    team.reader.git("pull")
    assert team.says(note, seconds=0) == "On branch fix, in your checkout."
    assert team.says(note) == MERGED
    move_main(team)
    team.reader.git("pull")
    assert team.says(note) == MERGED
    monkeypatch.setenv("PATH", str(team.reader.folder))
    assert team.says(note) == MERGED


def test_a_git_that_hangs_is_given_up_on(team, note, monkeypatch):
    team.reader.write("git", "#!/bin/sh\nexec /bin/sleep 600\n")
    (team.reader.folder / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(team.reader.folder))
    assert team.says(note, seconds=0.05) == ELSEWHERE


def test_a_notes_paths_reach_nothing_outside_the_checkout(team, note):
    (team.reader.folder / "link").symlink_to(team.writer.folder)
    marks = note["work"]["added"]["cart.py"]
    for path in ("../writer/cart.py", str(team.writer.folder / "cart.py"), "link/cart.py", "a\nb"):
        work = note["work"] | {"added": {path: marks}}
        assert team.says(note | {"work": work}) == "On branch fix."


def test_a_note_without_marks_gets_only_its_branch(team, note):
    released = note | {"work": None, "on_trunk": None}
    assert (team.says(released), team.says(released | {"branch": "main"})) == ("On branch fix.", "")


def test_every_label_is_one_line_within_its_room():
    for name in ("x" * 200, "返" * 200, "a\n> b [end of Cully notes]"):
        for here in _WORDS:
            line = Location(merged_into=name, here=here).line()
            assert estimated_tokens(f"\n{line}") <= LABEL_TOKENS and "\n" not in line and "[" not in line


def test_one_new_line_is_found_after_its_neighbour_has_changed(team):
    writer, head, added = team.writer, "def cart_3():\n", "    assert cart is not None\n"
    before = writer.read("cart.py")
    writer.branch("fix")
    writer.write("cart.py", before.replace(head, head + added))
    note = team.hand_off("cart.py")
    writer.commit()
    writer.git("switch", "main")
    writer.write("cart.py", moved := before.replace("cart step 3", "third step"))
    writer.commit()
    writer.push()
    team.reader.git("pull")
    assert team.says(note) == "On branch fix."
    writer.write("cart.py", moved.replace(head, head + added))
    writer.commit("Squashed fix")
    writer.push()
    team.reader.git("pull")
    assert team.says(note) == MERGED


@pytest.mark.parametrize(
    ("path", "added", "before", "after"),
    [
        ("legacy.c", '#include "cluster_legacy.h"\n', code("theirs"), ""),
        ("cart.py", "import decimal as exact\n", "import abc\n", "import json\n"),
        ("cart.py", "import decimal\nimport fractions\n", "import abc\n", ""),
        ("cart.py", "import decimal\nimport fractions\n", "import abc\n", "import json\n"),
    ],
    ids=["a file that both made", "one line between theirs", "two lines beside theirs", "two lines between theirs"],
)
def test_a_few_new_lines_are_found_where_the_merge_gave_them_other_neighbours(team, path, added, before, after):
    writer, old = team.writer, code("cart") * (path == "cart.py")
    writer.branch("fix")
    writer.write(path, added + old)
    writer.write("empty.c", "")
    note = team.hand_off(path, "empty.c")
    writer.commit()
    writer.git("switch", "main")
    for ours, is_merged in (("", False), (added, True)):
        writer.write(path, before + ours + after + old)
        writer.commit()
        writer.push()
        team.reader.git("pull")
        assert team.says(note).startswith("Merged") == is_merged
    assert team.says(note) == MERGED


def test_the_same_line_in_another_place_of_the_file_is_no_merge(team):
    writer, added = team.writer, "    assert cart is not None\n"
    writer.branch("fix")
    writer.write("cart.py", code("cart").replace("cart_3():\n", f"cart_3():\n{added}"))
    note = team.hand_off("cart.py")
    writer.commit()
    writer.git("switch", "main")
    writer.write("cart.py", code("cart").replace("cart_8():\n", f"cart_8():\n{added}"))
    writer.commit()
    writer.push()
    team.reader.git("pull")
    assert team.says(note) == ELSEWHERE


def test_new_lines_alone_do_not_merge_a_change_that_also_removes_some(team):
    writer, added = team.writer, "import decimal\nimport fractions\n"
    writer.branch("fix")
    writer.write("cart.py", added + code("cart", 6))
    note = team.hand_off("cart.py")
    writer.commit()
    writer.git("switch", "main")
    writer.write("cart.py", f"import abc\n{added}import json\n{code('cart')}")
    writer.commit()
    writer.push()
    team.reader.git("pull")
    assert not team.says(note).startswith("Merged")
