import json
import os
from unittest import mock

import pytest

from cully.local.credentials import SignIn, save_sign_in
from cully.remote.enablement import Enablement
from harness.machines import Machine
from harness.relay import Relay
from tests.support.history import import_history, notes_by_summary, revert
from tests.support.hosted import Clone, code


class Shop(Clone):
    """An enabled repository, in which commands run."""

    def hand_off(self, summary):
        self.git("add", "--all")
        return self.cully("log", summary, "--json").json["id"]

    def note(self, summary, *files, **more):
        checkout = {"branch": "main", "files": files} | more.pop("checkout", {})
        return self.member.save(self.project, summary, checkout=checkout, **more)["id"]

    def listed(self, *arguments):
        return [note["id"] for note in self.cully("why", "--json", *arguments).json["notes"]]

    def writers(self, place):
        notes = self.cully("why", place, "--json").json["notes"]
        return [(note["id"], note["wrote"]) for note in notes if note["wrote"]]


@pytest.fixture
def shop(server, ana, project, cully, tmp_path, monkeypatch):
    machine, relay = Machine(tmp_path), Relay(server)
    made = Shop(machine, machine.repository("shop", project))
    made.member, made.project, made.cully, made.relay = ana, project, cully, relay
    made.write("src/cart.py", code("cart"))
    made.commit("Begin")
    made.git("update-ref", "refs/remotes/origin/main", "HEAD")
    monkeypatch.chdir(made.folder)
    with mock.patch.dict(os.environ, machine.environment, clear=True):
        save_sign_in(sign_in := SignIn(relay.url, ana.token))
        Enablement(sign_in).set(project, True)
        yield made
    relay.down()


def test_a_files_notes_come_most_telling_first_under_every_name_and_the_rest_are_counted(shop, ben):
    decision = shop.note(
        "Keep the cart on the server", "src/cart.py", type="decision", approach="Cookies overflow.", date="2025-01-01"
    )
    lesson = shop.member.save(shop.project, "Lock before you total", type="lesson", paths=["src/cart.py"])["id"]
    tried = shop.note("Cached the cart", "src/cart.py", checkout={"branch": "cache"}, next_step="Merge it")
    seen = [{"note": tried, "state": "reverted", "trunk": "main"}]
    shop.member.call("POST", "/brief", json={"project": shop.project, "seen": seen})
    shop.git("mv", "src/cart.py", "src/basket.py")
    shop.commit()
    routine = [shop.note(f"Tidied, round {number}", "src/basket.py") for number in range(7)]
    shop.note("About another file", "src/basket.pyi", type="decision")
    ben.save(shop.project, "Mine alone", type="lesson", paths=["src/**"], visibility="private")

    assert shop.listed("src/basket.py")[:4] == [decision, lesson, tried, routine[-1]]
    printed = shop.cully("why", "src/basket.py").out
    assert "Earlier names: src/cart.py" in printed and "approach: Cookies overflow." in printed
    assert "then reverted" in printed and "Left out: 2 more notes (2 handoffs)." in printed

    shop.write("src/cart.py", code("other"))
    shop.commit()
    later = shop.note("A new cart.py", "src/cart.py", type="decision")
    assert later not in shop.listed("src/basket.py") and decision in shop.listed("src/basket.py")


def test_many_rules_for_every_file_do_not_hide_a_files_history(shop):
    for subject in ("names", "imports", "errors", "logging", "typing"):
        shop.member.save(shop.project, f"Mind the {subject}", type="rule", paths=["*.py"])
    handoff = shop.note("Added totals", "src/cart.py")
    assert shop.listed("src/cart.py", "--limit", "4")[-1] == handoff


def test_a_note_that_swept_over_a_file_comes_last_unless_it_names_the_file(shop):
    swept = [f"src/part{number}.py" for number in range(20)]
    narrow = shop.note("Keep totals in cents", "src/cart.py", type="decision")
    naming = shop.note("Only cart.py may round", "src/cart.py", *swept, type="decision")
    sweeping = shop.note("Indent with tabs", "src/cart.py", *swept, type="decision")
    assert shop.listed("src/cart.py") == [naming, narrow, sweeping]


def test_a_lines_note_is_found_before_its_commit_and_after_a_squash_a_rename_and_new_spacing(shop):
    shop.branch("fees")
    shop.add("src/cart.py", code("fee", 2))
    fee = shop.hand_off("Added the fees")
    assert shop.writers("src/cart.py:38") == [(fee, "line")]
    assert "Line 38: not committed yet" in shop.cully("why", "src/cart.py:38").out
    shop.commit()
    shop.add("src/cart.py", code("tip", 2))
    tip = shop.hand_off("Added the tips")
    shop.commit()
    shop.git("switch", "main")
    shop.git("merge", "--squash", "fees")
    shop.git("update-ref", "refs/remotes/origin/main", shop.commit("Squashed"))
    shop.write("src/cart.py", shop.read("src/cart.py").replace("    ", "\t"))
    shop.hand_off("Tabs, begun at the squash")
    shop.commit()
    (shop.folder / "src/cart.py").rename(shop.folder / "basket.py")
    shop.note("A decision", "basket.py", type="decision")
    shop.relay.received.clear()

    assert shop.writers("basket.py:38")[0] == (fee, "line")
    assert shop.writers("basket.py:44") == [(tip, "line"), (fee, "commit")]
    assert shop.writers("basket.py:2") == []
    assert f"Wrote line 44\n  {tip}" in shop.cully("why", "basket.py:44").out
    assert "step" not in repr(shop.relay.received)


def test_a_change_with_more_lines_than_marks_is_found_for_each_of_them(shop):
    shop.branch("large")
    shop.add("src/cart.py", "rounding = 'half even'\n")
    shop.commit()
    for number in range(10):
        shop.write(f"src/part{number}.py", code(f"part{number}", 30))
    shop.commit()
    large = shop.hand_off("A large change")
    for place in ("src/cart.py:37", "src/part0.py:50", "src/part9.py:3"):
        assert [note for note, _ in shop.writers(place)] == [large]


@pytest.mark.parametrize("more", [{}, {"date": "2025-01-01", "author": "Someone Else"}])
def test_an_imported_commit_wrote_its_lines_and_a_handoff_that_began_there_did_not(shop, more):
    shop.add("src/cart.py", code("fee", 2))
    commit = shop.commit("Charge a fee")
    shop.git("update-ref", "refs/remotes/origin/main", commit)
    line = {"project": shop.project, "summary": "Charge a fee", "files": ["src/cart.py"], "commit": commit[:8]}
    assert shop.cully("import", "-", stdin=json.dumps(line | more)).code == 0
    [imported] = shop.listed("src/cart.py")
    shop.branch("tips")
    shop.add("src/cart.py", code("tip", 2))
    shop.hand_off("Began at that commit")
    shop.note("A decision", "src/cart.py", type="decision")
    assert shop.writers("src/cart.py:38") == [(imported, "line")] and shop.listed("src/cart.py:38")[0] == imported

    shop.machine.git(shop.machine.home, "clone", "--depth=1", shop.folder.as_uri(), "shallow")
    shop.machine.git(shop.machine.home / "shallow", "remote", "set-url", "origin", f"https://{shop.project}.git")
    done = shop.cully("why", f"{shop.machine.home}/shallow/src/cart.py:2")
    assert "or earlier" in done.out and "Wrote" not in done.out and "git fetch --unshallow" in done.err


@pytest.mark.slow
def test_a_lines_note_is_found_among_thousands(shop):
    shop.add("src/cart.py", code("fee", 2))
    fee = shop.hand_off("Added the fees")
    shop.commit()
    others = (
        {"summary": f"Round {number}", "files": ["src/cart.py"], "work": {"added": {"src/cart.py": [f"{number:08x}"]}}}
        for number in range(2_500)
    )
    lines = "\n".join(json.dumps(each | {"project": shop.project, "date": "2025-01-01"}) for each in others)
    assert shop.cully("import", "-", stdin=lines).code == 0
    answer = shop.cully("why", "src/cart.py:38", "--json").json
    assert (answer["notes"][0]["id"], answer["notes"][0]["wrote"]) == (fee, "line")
    assert answer["left_out"] == {"work": 2_501 - len(answer["notes"])}


def test_a_path_is_read_as_people_type_it(shop, monkeypatch):
    odd = ["src/a b.py", "src/[id]*.py", "src/-rf.py", "src/log:12", "src/gone.py"]
    for name in odd:
        shop.write(name, code(name))
    shop.commit()
    shop.git("rm", "src/gone.py")
    shop.commit()
    notes = {name: shop.note(f"About {name}", name) for name in ["src/cart.py", *odd]}
    monkeypatch.chdir(shop.folder / "src")
    whole = f"{shop.folder}/src/cart.py"
    for typed, lines in {
        **{name: [] for name in ("cart.py", "./cart.py", "../src/cart.py", "src/cart.py", "src\\cart.py", whole)},
        **{f"cart.py{end}": [12] for end in (":12", ":12:5", ":12:", "#L12")},
        **{f"cart.py{end}": [35, 36] for end in (":35-36", ":36-35", ":35-99", "#L35-L36")},
    }.items():
        answer = shop.cully("why", typed, "--json").json
        assert [note["id"] for note in answer["notes"]] == [notes["src/cart.py"]], typed
        assert [line for commit in answer["commits"] for line in commit["lines"]] == lines, typed
    for name in odd:
        typed = name.removeprefix("src/")
        assert shop.listed("--", typed) == shop.listed("--", f"{typed}:2") == [notes[name]], name
    for name in ("cart.py", "gone.py", "src/gone.py"):
        listed = shop.cully("list", "--path", name, "--json").json["notes"]
        assert [note["id"] for note in listed] == [notes[f"src/{name.removeprefix('src/')}"]], name
    assert set(shop.listed(".")) == set(shop.listed("../src/")) == set(shop.listed("..")) == set(notes.values())


def test_a_mistake_is_named_and_nothing_leaves_a_repository_that_is_not_enabled(shop):
    assert "has 36 lines, so there is no line 37" in shop.cully("why", "src/cart.py:37").failure
    assert "no line 0" in shop.cully("why", "src/cart.py:0").failure
    assert "is a folder" in shop.cully("why", "src:3").failure
    assert "src/crat.py is not in this checkout" in shop.cully("why", "src/crat.py:3").failure
    assert "not in a git repository" in shop.cully("why", shop.machine.home / "a.py").failure
    assert "empty" in shop.cully("why", "").failure
    diary = shop.machine.repository("diary", "github.com/else/diary")
    shop.relay.received.clear()
    assert "cully enable" in shop.cully("why", diary / "secret.md").failure
    assert not shop.relay.received


def test_imported_history_follows_the_teams_notes_and_names_the_commit_and_pull_request_of_a_line(shop):
    commit, cart = shop.git("rev-parse", "HEAD"), {"files": ["src/cart.py"], "author": "Kim"}
    tidied = [{"id": str(number), "summary": f"Tidy {number}"} | cart for number in range(12)]
    first = {"id": "first", "summary": "Begin", "commit": commit, "approach": "A cart outlives its tab. " * 9} | cart
    tried = {"id": "tried", "summary": "Cache it", "links": revert("Stale prices.")} | cart
    import_history(shop.member, shop.project, [first | {"date": "2020-01-01T00:00:00Z"}, tried, *tidied])
    request = {"id": "7", "summary": "Add a cart", "links": [{"kind": "commit", "id": commit}]}
    import_history(shop.member, shop.project, [request], "github")
    own = [shop.note(f"Handoff {number}", "src/cart.py") for number in range(9)]
    notes = {summary: note["id"] for summary, note in notes_by_summary(shop.member, shop.project).items()}

    listed = shop.listed("src/cart.py")
    assert set(listed[:6]) < set(own) and listed[6:] == [notes["Cache it"], notes["Begin"]]
    printed = shop.cully("why", "src/cart.py").out
    assert "Imported history of src/cart.py" in printed and "outcome: Reverted by bbbbbbbbbb: Stale prices." in printed
    assert shop.writers("src/cart.py:1") == [(notes["Begin"], "line"), (notes["Add a cart"], "commit")]
