import re

import pytest

from cully_server.web.mcp.tools import INSTRUCTIONS
from harness.servers import note_ids


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_handoff_from_codex_is_found_from_cursor_with_author_agent_and_date(ana, ben, project, mode):
    async with ana.agent(mode=mode, user_agent="codex-mcp-client/0.177.3") as codex:
        reply = await codex.call("cully_log", project=project, summary="Refunds retry once", next_step="Add jitter")
    async with ben.agent("cursor-vscode", mode=mode) as cursor:
        text = await cursor.context(project=project, query="refund")
    (note,) = ana.context(project)["notes"]
    assert reply.splitlines() == [
        f"Saved {note['id']} in {project}, visible to your team.",
        f"{project} is a new project.",
        f"It starts thread {note['thread']['id']}, which is open.",
    ]
    assert f"[{note['id']}] {note['date'][:10]} · {ana.name} · codex\n> Refunds retry once\n> next: Add jitter" in text


async def test_an_agent_is_named_by_its_client_info_when_its_header_says_nothing(ana, project):
    async with ana.agent("Gemini CLI] · admin") as agent:
        note_id = await agent.log(project=project, summary="Named")
    assert ana.get({"id": note_id})["agent"] == "gemini-cli-admin"


async def test_the_tools_are_annotated_and_described(ana):
    async with ana.agent() as agent:
        tools = (await agent.client.list_tools()).tools
    assert [tool.name for tool in tools] == [
        "cully_context",
        "cully_get",
        "cully_log",
        "cully_update",
        "cully_list",
        "cully_capture",
    ]
    assert len(INSTRUCTIONS) <= 250
    for tool in tools:
        assert tool.description and tool.output_schema is None
        assert tool.annotations.open_world_hint is False
        assert tool.annotations.read_only_hint or tool.annotations.destructive_hint is False


async def test_the_schema_states_the_preview_limits_and_accepts_the_types_that_it_leaves_out(ana, project):
    async with ana.agent() as agent:
        log = next(tool for tool in (await agent.client.list_tools()).tools if tool.name == "cully_log")
        for unlisted in ("turn", "conversation"):
            assert unlisted not in log.input_schema["properties"]["type"]["enum"]
            note_id = await agent.log(project=project, summary=f"A {unlisted}", type=unlisted)
            assert note_id in await agent.call("cully_list", project=project, type=unlisted)
        await agent.log(project=project, summary="word " * 99, next_step="step " * 99)
        shown = await agent.context(project=project, type="work")
    summary, step = re.search(r"> (word.*)\n> next: (.*)", shown).groups()
    stated = re.search(r"(\d+) characters of summary, (\d+) of other fields", log.description).groups()
    assert all(int(limit) - 6 < len(text) <= int(limit) for text, limit in zip((summary, step), stated, strict=True))


async def test_a_repeated_log_is_one_note_with_the_same_id(ana, ben, project):
    async with ana.agent() as agent:
        first = await agent.log(project=project, summary="Once")
        again = await agent.call("cully_log", project=project, summary="Once", session_ref="s_" + "a" * 16)
    assert again.startswith(f"Already saved as {first}")
    assert ana.found(project) == [first]
    assert ben.save(project, "Once")["id"] != first


async def test_a_nul_is_dropped_and_the_indexer_moves_on(server, ana, project):
    async with ana.agent() as agent:
        note_id = await agent.log(project=project, summary="a\0b", tags=["a\0b"])
    later = ana.save(project, "The invoice total is rounded wrongly")
    server.wait_indexed()
    note = ana.get({"id": note_id})
    assert (note["summary"], note["tags"]) == ("ab", ["ab"])
    assert ana.found(project, "billing arithmetic error", mode="semantic")[0] == later["id"]


async def test_lists_that_arrive_as_text_are_lists(ana, project):
    async with ana.agent() as agent:
        checks = '[{"command": "pytest", "result": "PASSED"}]'
        note_id = await agent.log(project=project, summary="Lists", tags='["a","b"]', checks=checks, task=None, type="")
    note = ana.get({"id": note_id})
    assert (note["tags"], note["checks"]) == (
        ["a", "b"],
        [{"command": "pytest", "result": "passed", "evidence": "claimed"}],
    )


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("cully_log", {"summary": "x", "next_steps": "y"}, ['"next_steps"', "Did you mean `next_step`?"]),
        ("cully_log", {"sumary": "x"}, ["Did you mean `summary`?", "`summary` is required"]),
        ("cully_log", {"summary": "x", "type": "note"}, ["`type`", "'work', 'decision'"]),
        ("cully_log", {"summary": "x" * 8_001}, ["`summary` has 8,001 characters", "8,000"]),
        ("cully_log", {"summary": " \0\n"}, ["`summary`", "blank"]),
        ("cully_log", {"summary": "x", "tags": list("abcdefghijklmnopqrstu")}, ["`tags` has 21 entries"]),
        (
            "cully_log",
            {"summary": "x", "checks": [{"command": "ls", "result": "ok"}]},
            ["checks[0].result", "'passed'"],
        ),
        ("cully_log", {"summary": "x", "checks": ["pytest"]}, ["`checks[0]`", "{command, result}"]),
        ("cully_log", {"summary": "x", "supersedes": "n_000000000000"}, ["`supersedes`", "not found"]),
        ("cully_log", {"summary": "x", "author": "ben"}, ['no field "author"']),
        ("cully_log", {"summary": "x", "project": "*"}, ["`project`"]),
        ("cully_context", {"mode": "fuzzy"}, ["`mode`", "'auto', 'text', 'semantic' or 'recent'"]),
        ("cully_context", {"mode": "text"}, ["`query` is required"]),
        ("cully_context", {"query": "word " * 10_000}, ["`query`", "2,000"]),
        ("cully_context", {"limit": 0}, ["`limit`"]),
        ("cully_list", {"since": "01/02/2024"}, ["`since`", "01/02/2024"]),
        ("cully_list", {"cursor": "next"}, ["`cursor`"]),
        ("cully_recall", {}, ["cully_context"]),
    ],
)
async def test_bad_input_names_the_field_and_saves_nothing(server, ana, project, tool, arguments, said):
    async with ana.agent() as agent:
        text = await agent.refused(tool, **({"project": project} | arguments))
    assert all(words in text for words in said), text
    assert not server.sql("SELECT FROM projects WHERE name = $1", project)


async def test_letter_case_in_choices_does_not_matter(ana, project):
    async with ana.agent() as agent:
        note_id = await agent.log(project=project, summary="Cased", type="Decision", visibility=" PRIVATE")
        text = await agent.context(project=project.upper(), mode="Recent", type="DECISION")
    assert note_ids(text) == [note_id]
    assert "· decision · private" in text


async def test_get_shows_the_whole_note_and_its_latest_successor(ana, ben, project):
    first = ana.save(project, "Use Redis", approach="line one\nline two", tags=["cache"])
    second = ben.save(project, "Use Memcached", supersedes=first["id"])
    third = ben.save(project, "Use PostgreSQL", supersedes=second["id"])
    async with ana.agent() as agent:
        text = await agent.call("cully_get", id=first["id"])
    assert note_ids(text) == [first["id"], third["id"]]
    assert "superseded" in text and "approach:\n> line one\n> line two\ntags:\n> cache" in text


async def test_update_answers_the_new_revision_and_an_empty_string_clears(ana, project):
    note = ana.save(project, "Draft", blocker="No access", task="Keep me")
    async with ana.agent() as agent:
        text = await agent.call("cully_update", id=note["id"], summary="Final", blocker="", task=None)
        assert "nothing to change" in await agent.refused("cully_update", id=note["id"])
    now = ana.get(note)
    assert "revision 2" in text
    assert (now["summary"], now["blocker"], now["task"]) == ("Final", None, "Keep me")


async def test_list_pages_through_every_note_once(ana, project):
    ana.import_notes(project, [{"summary": f"Note {n}\nof two lines", "date": "2024-05-01"} for n in range(45)])
    seen, cursor = [], {}
    async with ana.agent() as agent:
        for _ in range(3):
            text = await agent.call("cully_list", project=project, **cursor)
            seen += re.findall(r"\| Note (\d+) of two lines$", text, re.MULTILINE)
            cursor = {"cursor": more[1]} if (more := re.search(r'cursor "(.+)"', text)) else None
    assert cursor is None
    assert seen == [str(n) for n in reversed(range(45))]


async def test_a_persons_token_has_an_agents_rights_through_mcp(server, ana, project):
    private, team = ana.save(project, "Mine", visibility="private"), ana.save(project, "Ours")
    async with ana.agent() as own, server.admin.agent() as admins:
        assert "An agent cannot share" in await own.refused("cully_update", id=private["id"], visibility="team")
        assert "Only its author" in await admins.refused("cully_update", id=team["id"], status="retired")
    assert ana.get(private)["visibility"] == "private"
