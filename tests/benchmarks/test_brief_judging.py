import random

import pytest

from benchmarks.brief_changes import Change, Hunk, read_history
from benchmarks.brief_judging import Score, Standing, Truth
from harness.machines import Machine

LEADING, EARLIER, HELD, MERGED = (f"n_{number:012}" for number in range(4))
TRUTH = Truth(
    "reader",
    {
        LEADING: Standing(1, 1, frozenset({"present"})),
        EARLIER: Standing(1, 0, frozenset({"present"}), finished="a later handoff did it"),
        HELD: Standing(12, 0, frozenset({"absent"}), owed=True),
        MERGED: Standing(3, 0, frozenset({"absent", "merged"}), finished="merged", left_over=True),
    },
    LEADING,
)
RIGHT = f"""[{LEADING}]
> state1x1 It is not in your checkout, says the stored text.
> next: step1x1 Test it.
In your checkout.
[{EARLIER}] newer handoff: {LEADING}
> past step (not to do): step1x0 Write it.

Your merged work:
[{MERGED}]
> leftover step (perhaps already done): step3x0 Open the pull request.
Merged into main, not pulled.
[{HELD}]
> goal12x0 Retries; next: step12x0 Add jitter.
On branch retries, not in your checkout.
"""


def judged(*briefs, truth=TRUTH):
    score = Score()
    for brief in briefs:
        score.judge(brief, truth)
    return score


def test_a_right_brief_has_no_fault_and_all_of_it_is_counted():
    score = judged(RIGHT)
    assert score.faults == []
    counted = ("leader", "finished", "left over", "owed", "labels", "no label", "handoffs shown")
    assert [score.counts[name] for name in counted] == [1, 2, 1, 1, 3, 1, 4]


@pytest.mark.parametrize(
    ("right", "wrong", "figures"),
    [
        (f"[{LEADING}]\n", f"> goal12x0 Retries\n[{LEADING}]\n", {"leader"}),
        ("state1x1", "state1x0", {"leader"}),
        ("past step (not to do)", "next", {"finished"}),
        ("Write it.", "Write it; blocker: block1x0 Waiting.", {"finished"}),
        ("leftover step (perhaps already done)", "next", {"finished"}),
        ("next: step12x0", "past step (not to do): step12x0", {"owed", "unseen"}),
        ("step12x0", "step1x1", {"owed", "unseen"}),
        ("retries, not in", "retries, in", {"labels"}),
        ("In your checkout.", "Partly in your checkout.", {"labels"}),
        ("On branch retries", "Merged into main", {"labels"}),
        ("not pulled", "then reverted", {"labels"}),
        ("not pulled", "since changed or removed", {"labels"}),
    ],
)
def test_a_wrong_brief_counts_against_its_own_figure(right, wrong, figures):
    assert {figure for figure, *_ in judged(RIGHT.replace(right, wrong)).faults} == figures


def test_an_empty_brief_is_not_a_right_one():
    assert {figure for figure, *_ in judged("").faults} == {"leader", "owed", "unseen"}


def test_a_step_is_unseen_only_if_it_was_missing_before_it_was_shown():
    assert judged(RIGHT, "").unseen == set()
    assert len(judged("", "", RIGHT).unseen) == 1


def test_every_finished_step_in_a_seeded_brief_is_counted():
    seeded = random.Random(1)
    finished, shown = set(seeded.sample(range(200), 90)), set(seeded.sample(range(200), 60))
    handoffs = {f"n_{n:012}": Standing(n, 0, finished="done" * (n in finished)) for n in range(200)}
    score = judged("".join(f"> next: step{n}x0 Go on.\n" for n in shown), truth=Truth("reader", handoffs))
    assert (score.counts["finished wrong"], score.counts["finished"]) == (len(finished & shown), 60)


def test_a_history_s_changes_rebuild_its_files(tmp_path):
    machine, seeded = Machine(tmp_path / "machine"), random.Random(1)
    repository, lines = machine.repository("source"), [f"line {n}\n" for n in range(30)]
    for number in range(6):
        place = seeded.randrange(1, 20)
        lines[place : place + 2] = [f"++ new {number}\n"] * seeded.randint(1, 3)
        (repository / "app.py").write_text("".join(lines))
        machine.git(repository, "add", "app.py")
        machine.git(repository, "commit", "-m", f"Change {number}")
    history = read_history(repository, 5)
    (tmp_path / "app.py").write_bytes(history.files["app.py"])
    assert [change.apply(tmp_path) for change in history.changes] == [["app.py"]] * 5
    assert (tmp_path / "app.py").read_text() == "".join(lines)


def test_a_change_whose_old_lines_are_gone_still_adds_its_new_ones(tmp_path):
    (tmp_path / "app.py").write_text("a\nb\n")
    Change("Mend", {"app.py": [Hunk(1, [b"gone\n"], [b"new\n"])]}).apply(tmp_path)
    assert (tmp_path / "app.py").read_text() == "a\nnew\nb\n"
