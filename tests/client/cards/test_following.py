"""Cards follow their file, and no checkout that is behind costs the team a rule."""

import itertools
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cully.cards import importing, plan
from cully.cards.reading import read_cards
from cully.cards.server_cards import ServerCards
from cully.local.credentials import SignIn
from cully.remote.api import Api
from tests.support.card_files import actions, imported, in_force

NPM, PNPM = "## Use npm\nRun npm ci.\n", "## Use pnpm\nRun pnpm i.\n"
TESTS, JUST = "## Tests\nRun make.\n", "## Tests\nRun just.\n"
GIT, DOCS = "## Git\nRebase.\n", "## Docs\nBe brief.\n"
_MINUTES = itertools.count()


def git(folder, *arguments):
    date = f"{1_700_000_000 + 60 * next(_MINUTES)} +0000"
    env = os.environ | {"GIT_ALLOW_PROTOCOL": "file", "GIT_COMMITTER_DATE": date, "GIT_AUTHOR_DATE": date}
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], env=env, check=True, capture_output=True)


def commit(folder, text=None, name="CLAUDE.md"):
    if text is not None:
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Change the rules")
    return folder


@pytest.fixture
def shop(clone, project, member):
    folder = clone({".cully.toml": f'project = "{project}"\n'})
    git(folder, "checkout", "-b", "main")
    return commit(folder, NPM + TESTS + GIT)


@pytest.fixture
def copy(shop, tmp_path):
    def make(name, *options):
        git(tmp_path, "clone", *options, shop.as_uri(), name)
        return tmp_path / name

    return make


@pytest.fixture
def after(cully, member, project):
    """The cards in force after an import."""

    def run(path, *options):
        assert (result := imported(cully, path, *options)).code == 0, result
        return {title: card["approach"] for title, card in in_force(member, project).items()}

    return run


@pytest.mark.parametrize("commits", [True, False])
def test_a_section_that_left_is_retired_and_returns_with_it(cully, member, project, shop, after, commits):
    save = (lambda text: commit(shop, text)) if commits else (shop / "CLAUDE.md").write_text
    first = cully("cards", "import", shop, "--yes")
    assert "delete" not in first.out + first.err
    card = in_force(member, project)["Git"]
    save(PNPM + TESTS)
    listed = cully("cards", "import", shop, "--dry-run").out
    assert f"  retire   Git {card['id']} (its section left the file)" in listed and "1 new, 2 retired" in listed
    assert len(in_force(member, project)) == 3
    assert set(after(shop)) == {"Use pnpm", "Tests"}
    save(PNPM + JUST + GIT)
    assert after(shop)["Tests"] == "Run just." and in_force(member, project)["Git"]["id"] == card["id"]
    save(PNPM + TESTS + GIT)
    assert after(shop)["Tests"] == "Run make."


def test_a_teammate_retires_and_restores_and_a_person_has_the_last_word(
    server, member, ben, sign_in, project, shop, copy, after
):
    after(shop)
    sign_in(server, ben)
    theirs = copy("theirs")
    assert "Git" not in after(commit(theirs, NPM + TESTS))
    assert after(commit(theirs, NPM + TESTS + "## Git\nMerge.\n"))["Git"] == "Merge."
    card = in_force(member, project)["Git"]
    assert "Git" not in after(commit(theirs, NPM + TESTS))
    ben.change(card, status="active")
    assert "Git" in after(theirs)


def test_an_import_names_the_card_that_supersedes_a_teammates(cully, server, ben, sign_in, project, shop, copy, after):
    after(shop)
    old = in_force(ben, project)["Git"]
    sign_in(server, ben)
    theirs = commit(copy("theirs"), NPM + TESTS + "## Git\nMerge.\n")
    notices = cully("cards", "import", theirs, "--yes", "--json").json["notices"]
    assert f"{in_force(ben, project)['Git']['id']} (Git): It supersedes {old['id']}." in notices


def test_only_files_under_the_path_that_are_gone_lose_their_cards(cully, shop, write, after):
    write(shop, {"api/AGENTS.md": DOCS, "web/AGENTS.md": "## Web\nUse tokens.", "rules.md": "## Named\nBy name."})
    after(commit(shop) / "rules.md")
    everything = set(after(shop))
    (shop / "api/AGENTS.md").unlink()
    assert set(after(shop / "web")) == set(after(shop / "CLAUDE.md")) == everything
    (shop / "web/AGENTS.md").write_bytes(b"caf\xe9")
    assert actions(imported(cully, shop, "--dry-run")) == ["unchanged"] * 3 + ["retire"]
    assert set(after(shop / "api")) == everything - {"Docs"}
    git(shop, "checkout", "web")
    git(commit(shop), "sparse-checkout", "set", "api")
    assert not (shop / "web").exists() and "Web" in after(shop)


def test_a_section_that_another_file_has_keeps_its_card(member, project, shop, after):
    after(shop)
    cards = {card["id"] for card in in_force(member, project).values()}
    git(shop, "mv", "CLAUDE.md", "AGENTS.md")
    after(commit(shop, GIT))
    commit(shop, NPM + TESTS, "AGENTS.md")
    for path in (shop / "AGENTS.md", shop):
        after(path)
        assert {card["id"] for card in in_force(member, project).values()} == cards
    assert "Git" not in after(commit(shop, ""))


def test_a_file_that_lost_most_sections_keeps_its_cards_until_a_person_says(cully, shop, after):
    after(shop)
    result = cully("cards", "import", commit(shop, GIT), "--yes")
    assert result.out.count("most of the sections went at once") == 2 and "--retire-missing" in result.out
    assert len(after(commit(shop, GIT + DOCS + PNPM + "## More\nText."))) == 6
    assert set(after(shop, "--retire-missing")) == {"Git", "Docs", "Use pnpm", "More"}


def test_a_folder_of_rules_that_is_deleted_at_once_keeps_its_cards(clone, member, after):
    shop = clone({f".cursor/rules/{name}.mdc": f"Rule {name}." for name in "abc"})
    after(shop)
    git(shop, "clean", "-fd")
    assert len(after(shop)) == 3


def test_cards_with_no_origin_are_listed_and_kept(cully, member, project, shop, after):
    for title, body in (("Git", "Rebase.\n<!-- Force-push. -->"), ("Docs", "Be brief."), ("Tests", "Run tox.")):
        member.save(project, title, type="rule", approach=body, source=f"CLAUDE.md#{title}", key=f"section:{title}")
    member.save(project, "By hand", type="rule", source="CLAUDE.md")
    assert after(shop) == {
        "Git": "Rebase.",
        "Docs": "Be brief.",
        "Tests": "Run tox.",
        "Use npm": "Run npm ci.",
        "By hand": None,
    }
    result = imported(cully, commit(shop, NPM + TESTS)).json
    assert {card["summary"] for card in result["cards"] if "is gone" in card["why"]} == {"Git", "Docs"}
    assert len(in_force(member, project)) == 5
    assert set(after(shop, "--retire-missing")) == {"Use npm", "Tests", "By hand"}


@pytest.mark.parametrize("kind", ["behind", "fetched", "shallow", "branch"])
def test_an_older_checkout_retires_reverts_and_revives_nothing(shop, copy, after, kind):
    old = copy("old", *["--depth=1"] * (kind == "shallow"))
    commit(shop, JUST + GIT + DOCS + PNPM)
    after(shop)
    expected = after(commit(shop, JUST + DOCS + PNPM))
    if kind in ("fetched", "branch"):
        git(old, "fetch")
    if kind == "branch":
        git(old, "checkout", "-b", "feature")
        commit(old, NPM + TESTS + GIT + "## Own\nNew here.")
        expected |= {"Own": "New here."}
    assert after(old) == after(old, "--retire-missing") == expected


def test_a_checkout_from_while_a_section_was_away_is_older_too(shop, copy, after):
    after(shop)
    commit(shop, NPM + TESTS)
    old = copy("old")
    after(commit(shop, NPM + TESTS + GIT))
    assert "Git" in after(old)


def test_a_branch_withdraws_nothing_until_it_is_merged_even_by_a_squash(shop, copy, after):
    after(shop)
    git(shop, "checkout", "-b", "feature")
    both = after(commit(shop, NPM + JUST + DOCS))
    git(shop, "checkout", "main")
    assert set(both) == {"Use npm", "Tests", "Git", "Docs"} and after(shop) == both
    git(shop, "merge", "--squash", "feature")
    commit(shop)
    theirs = copy("theirs", "--single-branch")
    assert "Git" not in after(theirs)
    assert "Docs" not in after(commit(theirs, NPM + JUST))


@pytest.mark.parametrize("has_the_branch", [True, False])
def test_an_unmerged_branch_does_not_hold_a_card_against_the_trunks_later_wording(shop, copy, after, has_the_branch):
    after(shop)
    trunk = shop if has_the_branch else copy("theirs")
    git(shop, "checkout", "-b", "abandoned")
    after(commit(shop, NPM + JUST + GIT))
    git(shop, "checkout", "main")
    assert after(commit(trunk, NPM + TESTS + GIT + DOCS))["Tests"] == "Run just."
    assert after(commit(trunk, NPM + "## Tests\nRun tox.\n" + GIT + DOCS))["Tests"] == "Run tox."
    git(shop, "checkout", "abandoned")
    assert after(shop)["Tests"] == "Run tox."


def test_a_section_that_is_not_committed_yet_outlasts_a_teammates_import(shop, copy, after):
    (shop / "CLAUDE.md").write_text(NPM + JUST + GIT + DOCS)
    assert after(shop) == after(copy("theirs"))


def test_a_newer_shallow_clone_rewords_but_does_not_retire(cully, shop, copy, after):
    after(shop)
    commit(shop, NPM + JUST)
    shallow = copy("ci", "--depth=1")
    assert "a shallow clone cannot tell" in cully("cards", "import", shallow, "--dry-run").out
    assert after(shallow) == {"Use npm": "Run npm ci.", "Tests": "Run just.", "Git": "Rebase."}


@pytest.mark.parametrize("imported_before", [True, False])
def test_moved_cards_no_longer_follow_the_file(cully, shop, after, imported_before):
    if imported_before:
        after(shop)
    assert imported(cully, shop, "--move", "--dry-run").json["deletable"] == []
    assert "shop/CLAUDE.md:5-6" in cully("cards", "import", shop, "--move", "--yes").out.partition("can delete")[2]
    cards = after(shop)
    assert len(cards) == 3 and after(commit(shop, NPM + JUST), "--retire-missing") == cards


def test_an_export_carries_which_cards_follow_and_which_were_moved(cully, member, project, shop, after, tmp_path):
    after(commit(shop, DOCS, "AGENTS.md"))
    after(shop / "AGENTS.md", "--move")
    after(commit(shop, NPM + TESTS))
    (tmp_path / "all.jsonl").write_text(cully("export", "--project", project).out)
    for card in member.call("GET", "/notes", params={"project": project, "status": "all"})["notes"]:
        assert cully("delete", card["id"], "--yes").code == 0
    assert cully("import", "all.jsonl").code == 0
    (shop / "AGENTS.md").unlink()
    assert set(after(commit(shop, NPM + GIT))) == {"Use npm", "Git", "Docs"}


def test_two_imports_at_once_make_one_set(server, member, ben, project, shop):
    def at_once():
        with Api(SignIn(server.url, member.token)) as one, Api(SignIn(server.url, ben.token)) as two:
            stored_cards, readings = [ServerCards(one), ServerCards(two)], [read_cards(shop, None) for _ in range(2)]
            plans = [
                plan.make_plan(r.drafts, stored, r.scopes) for r, stored in zip(readings, stored_cards, strict=True)
            ]
            with ThreadPoolExecutor() as pool:
                for steps in zip(*plans, strict=True):
                    list(pool.map(importing.carry_out, steps, stored_cards))
        assert [step.why for steps in plans for step in steps if step.action == "failed"] == []
        return sorted(card["approach"] for card in member.call("GET", "/notes", params={"project": project})["notes"])

    assert at_once() == ["Rebase.", "Run make.", "Run npm ci."]
    commit(shop, NPM + JUST + DOCS)
    assert at_once() == ["Be brief.", "Run just.", "Run npm ci."]


def test_a_plan_from_before_a_move_retires_nothing(cully, member, project, shop, copy, after):
    after(shop)
    reading = read_cards(commit(copy("theirs"), NPM + TESTS), None)
    with Api() as api:
        step = plan.make_plan(reading.drafts, stored := ServerCards(api), reading.scopes)[-1]
        assert step.action == "retire" and json.loads(imported(cully, shop, "--move").out)["moved"] == 3
        importing.carry_out(step, stored)
    assert step.action == "failed" and "Git" in in_force(member, project)
