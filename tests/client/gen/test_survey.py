import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.gen.facts import Fact, Facts
from cully.gen.repository import Repository
from cully.gen.survey import survey
from cully.local.git import commands

TOKEN = "ghp_" + "a1B2c3" * 6
BUILD_FILES = {
    "Makefile": "CC := gcc\ntest: build\n\t@pytest -q \\\n\t-x\n",
    "web/package.json": json.dumps({"scripts": {"lint": "eslint ."}}, indent=1),
    "pyproject.toml": "[tool.ruff]\nline-length = 99\n",
    ".github/workflows/ci.yml": "steps:\n  - run: |\n      make test\n\n      make docs\n    env:\n      A: b\n",
    ".gitlab-ci.yml": "job:\n  script:\n  - tox -e py\n  stage: late\n",
    "broken/package.json": "[1",
}


def facts_of(folder):
    return survey(Repository(str(folder)))


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_commands_come_from_build_files_and_ci_however_they_were_saved(clone, mark, line_end):
    clone.commit("Start", {name: mark + text.replace("\n", line_end) for name, text in BUILD_FILES.items()})
    section = facts_of(clone.folder).text.partition("Build files and CI:\n")[2].partition("\n\n")[0]
    assert sorted(section.splitlines()) == [
        "- .github/workflows/ci.yml: runs make docs",
        "- .github/workflows/ci.yml: runs make test",
        "- .gitlab-ci.yml: runs tox -e py",
        "- Makefile: target test (build): pytest -q -x",
        '- pyproject.toml: tool ruff: {"line-length": 99}',
        "- web/package.json: script lint: eslint .",
    ]


def test_history_shows_pairs_reverts_and_repeated_fixes(clone):
    clone.commit("Start", {"api.proto": "", "api.pb.go": "", "tax ü.go": ""})
    paired = [clone.commit(f"feat: field {n}", {"api.proto": f"{n}", "api.pb.go": f"{n}"}) for n in range(3)]
    fixes = [clone.commit(f"fix: rounding {n}\n\nFloats drift.", {"tax ü.go": f"{n}"}) for n in range(2)]
    revert = clone.commit('Revert "Cache prices"\n\nThis reverts commit abc.\nStale.', {"tax ü.go": "x"})
    facts = facts_of(clone.folder)
    assert f"3 of 3 changes to api.pb.go also changed api.proto, as in {paired[-1]}" in facts.text
    assert f"tax ü.go was fixed 2 times\n- {fixes[1]} fix: rounding 1: Floats drift." in facts.text
    assert f'{revert} Revert "Cache prices": Stale. (in tax ü.go)' in facts.text
    assert "Of the latest 7 subjects, 5 start with a type" in facts.text
    claims = [f"commit {revert[:7]}.", "tax ü.go", "./api.proto:12", "deadbeef", "other.go", ""]
    assert facts.cited(claims) == [revert, "tax ü.go", "api.proto"]


def test_nothing_untracked_secret_or_personal_is_gathered(clone, tmp_path):
    (tmp_path / "outside").write_text("test:\n\techo outside-text\n")
    (clone.folder / "justfile").symlink_to(tmp_path / "outside")
    clone.commit("Start", {"Makefile": f"ship:\n\t./ship {'x' * 280} {TOKEN}\n\nmail:\n\tmail ops@corp.example\n"})
    clone.commit(f"Revert \x1b[31m{TOKEN} for lee@corp.example\n\nSigned-off-by: Lee Signer <lee@host>", {})
    (clone.folder / "Makefile").write_text("test:\n\techo uncommitted\n")
    (clone.folder / "untracked.txt").touch()
    text = facts_of(clone.folder).text
    assert "target ship" in text and "Revert" in text
    for hidden in ("a1B2", "corp.example", "Kim", "Signer", "outside", "uncommitted", "untracked", "\x1b"):
        assert hidden not in text


def test_a_shallow_clone_says_so_and_its_oldest_commit_changes_nothing(clone, tmp_path):
    for n in range(3):
        clone.commit(f"Fix {n}", {"a.py": f"{n}", "b.py": ""})
    clone.git("clone", "-q", "--depth=2", clone.folder.as_uri(), tmp_path / "shallow")
    repository = Repository(str(tmp_path / "shallow"))
    assert [commit.files for commit in repository.commits] == [("a.py",), ()]
    assert "shallow" in survey(repository).text


def test_a_tree_too_large_to_list_gives_its_top_level(clone, monkeypatch):
    clone.commit("Start", {"Makefile": "test:\n\ttrue\n"})
    clone.commit("Vendor it", {f"vendor/{'long' * 50}{n}": "" for n in range(700)})
    monkeypatch.setattr(commands, "_MOST_OUTPUT_BYTES", 10_000)
    text = facts_of(clone.folder).text
    assert all(part in text for part in ("only its top level", "files of each commit", "target test", "Vendor it"))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(min_size=1, max_size=60), max_size=20), st.integers(0, 300))
def test_a_section_keeps_its_bound_and_only_what_it_shows_can_be_cited(names, most):
    facts = Facts()
    facts.add("Title", (Fact(name, (name,)) for name in names), most)
    assert len(facts.text) <= most + len("Title:\n(More was left out.)")
    assert all(line.startswith(("- ", "(More")) and "\n" not in line for line in facts.lines[2:])
    assert all(name in "\n".join(facts.lines) for name in facts.citable)
