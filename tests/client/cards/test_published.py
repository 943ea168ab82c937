"""An import publishes only what the repository publishes."""

import subprocess

from tests.support.card_files import actions, edit, export, imported, in_force


def test_what_git_ignores_is_left_out_and_named(cully, member, project, clone, write, tmp_path, monkeypatch):
    ignored = [".cursor/rules/mine.mdc", "sub/CLAUDE.md", "api/AGENTS.md", "web/CLAUDE.md", "ops/AGENTS.md"]
    personal = [*ignored, ".claude/rules/a.local.md", "CLAUDE.local.md"]
    files = dict.fromkeys([*personal, "notes.txt"], "Mine.") | {"CLAUDE.md": "Ours.\n\n@notes.txt"}
    files |= {
        ".gitignore": "mine.mdc\nsub/\nnotes.txt\nforced/",
        "api/.gitignore": "*.md",
        "forced/CLAUDE.md": "Added.",
    }
    shop = write(clone(files), {".git/info/exclude": "/web/CLAUDE.md"})
    write(tmp_path, {"config/git/ignore": "ops/AGENTS.md", "own/rule.md": "Mine."})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    subprocess.run(["git", "-C", shop, "add", "-f", "forced"], check=True)
    links = {"AGENTS.md": "notes.txt", ".cursorrules": "../own/rule.md", ".claude/rules/own": "../../../own"}
    for name, target in links.items():
        (shop / name).symlink_to(target)
    result = cully("cards", "import", shop, "--yes")
    assert result.code == 0 and set(in_force(member, project)) == {"Ours.", "Added."}
    assert all(f"Left out shop/{name}: " in result.err for name in (*personal, *links, "notes.txt"))
    for name in ("sub", "sub/CLAUDE.md", "AGENTS.md", ".cursorrules", "CLAUDE.local.md"):
        named = cully("cards", "import", shop / name, "--yes")
        assert named.code == 1 and f"Left out shop/{name}" in named.err
    assert len(in_force(member, project)) == 2


def test_nothing_is_published_when_git_cannot_say_what_is_ignored(cully, member, project, clone, write):
    shop = write(clone({"CLAUDE.md": "Mine."}), {".git/index": "damaged"})
    result = cully("cards", "import", shop, "--yes")
    assert result.code == 1 and "git cannot say" in result.err and in_force(member, project) == {}


def test_comments_and_secrets_are_named_by_their_lines(cully, member, project, clone):
    text = "## Git\nRebase.\n<!-- Disabled:\nforce-push -->\n## Data\nFirst:\npostgres://app:hunter2secret@db/app"
    result = cully("cards", "import", clone({"CLAUDE.md": text}), "--yes")
    assert "shop/CLAUDE.md, lines 3-4: commented-out text is left out." in result.err
    assert "shop/CLAUDE.md, line 7: a secret is masked" in result.err and "hunter2" not in result.out + result.err
    assert in_force(member, project)["Git"]["approach"] == "Rebase."


def test_an_export_comes_back_whole_but_for_what_was_commented_out_in_it(cully, member, project, clone, tmp_path):
    clone({".gitignore": "cards/"})
    marked = member.save(project, "Markers", type="rule", approach="Keep <!-- toc --> in place.")
    plain = member.save(project, "Git", type="rule", approach="Rebase.\nForce-push.")
    export(cully, project, "shop/cards")
    edit(next(tmp_path.glob("shop/cards/git-*")), "Force-push.", "<!-- Force-push. -->")
    assert "commented-out text is left out" in cully("cards", "import", "shop/cards", "--yes").err
    assert [member.get(card)["approach"] for card in (marked, plain)] == ["Keep <!-- toc --> in place.", "Rebase."]


def test_a_correction_that_fails_approves_nothing(cully, member, project, write, tmp_path):
    card = member.with_agent_token().save(project, "Force-push to main", type="rule")
    text = f"---\nformat: cully-card\nid: {card['id']}\nproject: {project}\nsummary: Never force-push\n%s---\n"
    write(tmp_path, {"a.md": text % "valid_from: 2031-01-02\nvalid_until: 2030-01-01\n"})
    before = member.get(card)
    assert actions(imported(cully, "a.md")) == ["failed"] and member.get(card) == before
    assert cully("review", card["id"], "--approve", "--summary", "x" * 9000).code == 1 and member.get(card) == before
    write(tmp_path, {"a.md": text % ""})
    assert actions(imported(cully, "a.md")) == ["update"] and list(in_force(member, project)) == ["Never force-push"]
    revisions = member.call("GET", f"/notes/{card['id']}/revisions")["revisions"]
    assert [each["note"]["summary"] for each in revisions if each["note"]["approved_by"]] == ["Never force-push"]
