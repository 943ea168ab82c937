from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cully.cards.instruction_file import cards_in
from cully.install.markdown_edits import MarkdownFile, MarkdownSection
from cully.local.markdown.sections import Instructions
from cully.shared.cards import text_digest
from cully.shared.globs import matches
from cully.shared.limits import GLOBS, TEXT_CHARS

BLOCKS = st.sampled_from(
    [
        *("# One", "## Two ##", "### C#", "   #### Four", "#hashtag", "Under\n=====", "Lined\n---", "***"),
        *("Some text.\nAnd more.", "- item\n- item", "> quoted", "```sh\n# comment\n```", "~~~\n```\n## no\n~~~"),
        *("````md\n```\n# inner\n```\n````", "1. ```\n   # in a list\n   ```", "<!--\n# hidden\n-->"),
        *("``` not `a` fence", "```\n    ```\n# still code\n```", "| a |\n|---|\n| b |"),
    ]
)


def split(text):
    return [(section.title, section.body) for section in Instructions(text).sections()]


def cards(text, name):
    return [fields for _, fields in cards_in(text, PurePosixPath(name), [])]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(BLOCKS, max_size=12), st.sampled_from(["", "\n\n```\n# never closed"]))
def test_headings_are_those_of_commonmark(blocks, end):
    text = "\n\n".join(["Start.", *blocks]) + end
    tokens = MarkdownIt().parse(text)
    expected = [
        (token.map[0], int(token.tag[1]), tokens[at + 1].content)
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0
    ]
    assert [(at, level, title) for at, (level, title, _) in Instructions(text).headings.items()] == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["", "\n", "- ", "```\n", "### T\n", "## S\n"]), st.integers(1, 9000))))
def test_a_section_of_any_length_loses_nothing(lines):
    text = "\n".join(lead + "x" * length for lead, length in lines)
    bodies = [body for _, body in split(text)]
    assert all(len(body) <= TEXT_CHARS for body in bodies)
    assert sum(body.count("x") for body in bodies) == text.count("x")


def test_a_long_section_is_cut_outside_its_fences():
    fence = "```py\n" + "# step\n\nrun()\n" * 300 + "```"
    assert [body for _, body in split(f"## Steps\n{fence}\n\n{fence}\n\n{fence}")] == [fence] * 3


def test_three_levels_of_headings_split_and_name_the_cards():
    text = "# CLAUDE.md\nIntro.\n## Names\n#### Good\na\n#### Bad\nb\n\n---\n## Tests\n### Unit\nc\n### Load\nd"
    assert split(text) == [
        ("", "Intro."),
        ("Names", "#### Good\na\n#### Bad\nb"),
        ("Tests › Unit", "c"),
        ("Tests › Load", "d"),
    ]


def test_a_title_that_names_the_file_a_no_break_space_and_a_flattened_link():
    assert split("# AGENTS.md - Guidelines\n##\xa0Tests\nRun them.") == [("Tests", "Run them.")]
    assert split("../CLAUDE.md") == []


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        ("## A\nOne.\n<!-- Disabled: force-push -->\nTwo.", [("A", "One.\nTwo.")]),
        ("## A\nOne.\n\n<!--\nNo.\n\n## B\n```\n-->\n\nTwo.", [("A", "One.\n\nTwo.")]),
        ("## A <!-- old -->\nOne. <!-- no\n## B\nno --> Two.<!-- no -->", [("A", "One.\nTwo.")]),
        ("<!-- ## A -->\n<!-- no --> ## B\n- One\n- <!-- no -->\n    <!-- no -->", [("B", "- One")]),
        ("## A\n<!-- Force-push. -->\n## B\n[//]: # (no)\nOne.\n<!-- never closed\nno", [("B", "One.")]),
        ("## A\n`a` <!-- `no` --> and a stray ` <!-- no -->", [("A", "`a`  and a stray `")]),
        ("## A\nOne.<!--> Two.", [("A", "One. Two.")]),
        *(
            (f"## A\n{code}", [("A", code)])
            for code in (
                *("```html\n<!-- a -->\n```", "Write `<!-- a -->` or ``<!-- ` -->``.", "So:\n\n    <!-- a -->"),
                *("- ```\n  <!-- a -->\n  ```", "Open with <!-- and go on.", r"Not \<!-- a -->."),
            )
        ),
    ],
)
def test_comments_are_left_out_except_in_code(text, sections):
    assert split(text) == split(text.replace("\n", "\r\n")) == sections


@pytest.mark.parametrize(
    ("glob", "path"),
    [("[id]/page.tsx", "[id]/page.tsx"), ("app/[slug]", "app/[slug]/a.ts"), ("[...all].*", "pages/[...all].tsx")],
)
def test_brackets_match_the_paths_that_have_them(glob, path):
    assert matches(glob, path) and not matches(glob, path.replace("[", "[x"))


def test_a_heading_alone_is_a_rule():
    assert split("# Never use var\n# Prefer const") == [("Never use var", ""), ("Prefer const", "")]


def test_what_setup_wrote_and_bare_imports_make_no_card():
    assert split(MarkdownSection(Path(), "", "## Cully\nCall cully_log.").apply("@AGENTS.md\n")) == []
    assert cards(MarkdownFile(Path(), "", "---\nname: cully\n---\nCall cully_log.").apply(""), "cully/SKILL.md") == []


@pytest.mark.parametrize(
    ("front", "paths", "pinned"),
    [
        ("globs: *.ts,*.{js,jsx}\nalwaysApply: false", ["*.ts", "*.{js,jsx}"], False),
        ("description: Use: this\nglobs: [\"a/**\", '*.py']\nalwaysApply: True # yes", ["a/**", "*.py"], True),
        ('globs: "*.ts, *.tsx"', ["*.ts", "*.tsx"], False),
        ('Globs:\n  - "**/*.go" # code\n- app/[id]/*\n  - "!*_test.go"', ["**/*.go", "app/[id]/*"], False),
        ("description: \nglobs: \nalwaysApply: true\n---\n---\nglobs: src\\*.c", ["src/*.c"], True),
        ("globs: [id]/page.tsx, app/[slug]", ["[id]/page.tsx", "app/[slug]"], False),
        ("globs: [app/[id]/*, [[...all]]]", ["app/[id]/*", "[[...all]]"], False),
        ("globs:\n- [id]", ["[id]"], False),
        ("globs: []\nalwaysApply:", [], False),
    ],
)
def test_cursors_front_matter(front, paths, pinned):
    (card,) = cards(f"---\n{front}\n---\nBe brief.", ".cursor/rules/a.mdc")
    assert (card["paths"], card["pinned"], card["approach"]) == (paths, pinned, "Be brief.")


def test_a_file_in_a_subfolder_is_about_that_folder_and_no_glob_is_lost():
    assert cards("Be brief.", "api/AGENTS.md")[0]["paths"] == ["api/**"]
    assert "paths" not in cards("Be brief.", ".claude/CLAUDE.md")[0]
    globs = ",".join(f"*.e{number}" for number in range(45))
    paths = cards(f"---\nglobs: {globs}\n---\nBe brief.", "web/.cursor/rules/a.mdc")[0]["paths"]
    assert len(paths) <= GLOBS and not any(matches(glob, "a.e1") for glob in paths)
    assert all(any(matches(glob, f"web/src/a.e{number}") for glob in paths) for number in range(45))


def test_a_skill_is_one_card():
    text = "---\nname: release\ndescription: >-\n  Use when\n  shipping.\n---\n# Release\n## Tag\na\n## Push\nb"
    (card,) = cards(text, ".claude/skills/release/SKILL.md")
    assert (card["type"], card["summary"]) == ("skill", "release: Use when shipping.")
    assert card["approach"] == "# Release\n## Tag\na\n## Push\nb"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(BLOCKS | st.text(max_size=20), max_size=8), st.sampled_from(["\n", "\r\n", "\r"]))
def test_hooks_and_imports_digest_alike_whatever_the_line_ends(blocks, line_end):
    text = "\n".join(["Start.", *blocks]).replace("\r", "")
    imported = [text_digest(card["approach"] or card["summary"]) for card in cards(text, "AGENTS.md")]
    assert [each.digest for each in Instructions("\ufeff" + text.replace("\n", line_end)).sections()] == imported
