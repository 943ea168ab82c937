"""A call whose argument swallowed the following ones is refused, and quoted markup is saved."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared.call_markup import must_be_whole
from cully.shared.errors import CullyError
from cully_server.notes.inputs import NoteFields
from cully_server.web.mcp.tools import TOOLS

RUN_ON = 'Done.</summary>\n<parameter name="visibility">private'
SWALLOWED = [
    RUN_ON,
    'Done.</summary><parameter name="visibility">private</parameter>\r\n<parameter name="type">fact',
    "Done.</parameter>\n  <parameter name='visibility'>private",
    'Done.</x:parameter>\n<x:parameter name="visibility">private',
    "Done.</summary>\n<visibility>private</visibility>",
    "Done.</outcome>\n<next_step>Deploy",
    "Done.</parameter>\n<parameter=visibility>\nprivate",
    "Done.</arg_value><arg_key>visibility</arg_key><arg_value>private",
    "Done.</summary>\n</invoke>",
    'Done.\n<parameter name="visibility">private',
    'Styled the <summary> tag.</summary><parameter name="visibility">private',
    'Ran `make`.</summary>\n<parameter name="next_step">Run `make test`',
]
QUOTED = [
    "<details><summary>Logs</summary>\n<p>None</p></details>",
    '/// <summary>Adds.</summary>\n/// <param name="type">The type.</param>',
    'The config is:\n<parameter name="type">jdbc</parameter>\n<parameter name="project">shop</parameter>',
    'The config is:\n<parameter name="type" value="jdbc"/>',
    "<project>\n<summary>Shop</summary>\n<type>jar</type>\n</project>",
    "The page lacked its closing </summary>",
    "Both </summary> and <task> were escaped twice",
    'Models write <parameter name="visibility"> by mistake',
    'It ended in `</summary><parameter name="visibility">private`.',
    f"The call was:\n```xml\n{RUN_ON}\n```",
    "Holds while a < b and List<type> is empty",
]


@pytest.mark.parametrize("text", SWALLOWED)
def test_markup_that_runs_on_is_refused(text):
    with pytest.raises(CullyError, match="`summary` runs on"):
        must_be_whole({"summary": text}, NoteFields.model_fields)


async def test_a_note_that_quotes_markup_is_saved_as_it_is(ana, project):
    async with ana.agent() as agent:
        for text in QUOTED:
            assert ana.get({"id": await agent.log(project=project, summary=text)})["summary"] == text


async def test_every_field_of_every_tool_is_refused_so(server, ana, project):
    async with ana.agent() as agent:
        for name, tool in TOOLS.items():
            for field in tool.input.model_fields:
                text = f'x</{field}>\n<parameter name="project">{project}'
                assert f"`{field}` runs on" in await agent.refused(name, **{field: text})
        assert "Send the call again" in await agent.refused("cully_log", project=project, summary=RUN_ON)
        items = [{"type": "action", "summary": RUN_ON}]
        assert "`items` runs on" in await agent.refused("cully_capture", project=project, summary="x", items=items)
    assert not server.sql("SELECT FROM projects WHERE name = $1", project)


def test_such_a_call_is_refused_from_an_agents_queue_too(ana, project):
    note = {"project": project, "summary": RUN_ON}
    assert ana.http.post("/notes", json=note, headers={"User-Agent": "claude-code (cully)"}).status_code == 400
    assert ana.found(project) == []


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*SWALLOWED, *QUOTED, "<", ">", "\n"]).filter(lambda part: "`" not in part)))
def test_anything_in_a_code_fence_passes(parts):
    must_be_whole({"summary": f"```\n{''.join(parts)}\n```"}, NoteFields.model_fields)
