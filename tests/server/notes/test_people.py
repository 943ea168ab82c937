import re

import pytest

from cully_server.identity.roster import Roster, Teammate
from harness.hook_calls import Session
from harness.servers import unique

NAMES = ["Ana Silva", "ben.okafor@acme.example", "Sam Lee", "sam_park", "Jo", "Jo March", "Émile Roux"]
ROSTER = Roster([Teammate(number, name) for number, name in enumerate(NAMES)])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ANA  silva", ["Ana Silva"]),
        ("@ana", ["Ana Silva"]),
        ("Ben Okafor", ["ben.okafor@acme.example"]),
        ("ben", ["ben.okafor@acme.example"]),
        ("Me", ["Sam Lee"]),
        ("sam", ["Sam Lee", "sam_park"]),
        ("jo", ["Jo"]),
        ("e\u0301mile", ["Émile Roux"]),
        ("An", []),
        ("Ana Costa", []),
        ("", []),
    ],
)
def test_a_name_is_matched_as_people_type_it(typed, meant):
    assert [member.name for member in ROSTER.fitting(typed, author_id=2)] == meant


def test_a_members_spellings_leave_out_what_a_namesake_shares():
    assert [ROSTER.spellings(number) for number in (0, 2, 5)] == [["ana", "ana silva"], ["sam lee"], ["jo march"]]


@pytest.fixture
def first():
    return unique("Kim")


@pytest.mark.parametrize("note_type", ["work", "action"])
async def test_work_is_given_by_a_first_name_and_passed_on(server, ana, project, first, note_type):
    kim = server.add_member(name=f"{first} Park")
    async with ana.agent() as agent:
        given = {"summary": "Rotate the key", "type": note_type, "next_step": "Tell the bank"}
        given |= {"people": [f"@{first.upper()}"], "due": "2031-03-31"}
        assert f"It is for {kim.name}." in await agent.call("cully_log", project=project, **given)
        (note,) = kim.call("GET", "/notes", params={"project": project, "person": "me"})["notes"]
        assert (note["people"], note["due"]) == ([kim.name], "2031-03-31")
        await agent.call("cully_update", id=note["id"], people="me", due="")
    assert (ana.get(note)["people"], ana.get(note)["due"]) == ([ana.name], None)


async def test_an_agents_action_for_a_teammate_leads_that_teammates_next_brief(server, ana, project, first):
    kim = server.add_member(name=f"{first} Park")
    async with ana.agent() as agent:
        action = await agent.log(project=project, summary="Rotate it", type="action", people=first, due="2031-03-31")
    for number in range(6):
        ana.save(project, f"Later work {number}", next_step="Go on")
    brief = Session(kim, project).brief()["text"]
    assert re.findall(r"\[(n_\w+)\]", brief)[0] == action
    assert "due 2031-03-31" in brief


def test_an_imported_handoff_is_held_and_listed_by_a_first_name(server, ana, project, first):
    kim = server.add_member(name=f"{first} Park")
    note = {"summary": "Rotated the key", "next_step": "Tell the bank", "people": [first.lower()]}
    ana.call("POST", "/import", json={"project": project, "lines": [{"line": 1, "note": note}]})
    (thread,) = ana.call("GET", "/threads", params={"project": project, "person": f"@{first}"})["threads"]
    assert thread["holder"] == kim.name


async def test_the_reply_names_whoever_will_not_be_told(server, ana, ben, project, first):
    park, lee = (server.add_member(name=f"{first} {last}") for last in ("Park", "Lee"))
    closed = f"{project}-vault"
    server.admin.call("POST", "/projects", json={"project": closed, "members": [ana.name, lee.name]})
    async with ana.agent() as agent:

        async def reply(*people, project=project, **fields):
            note = {"project": project, "summary": unique("Step "), "next_step": "Go on", "people": people}
            return await agent.call("cully_log", **note | fields)

        assert f'"{first}" fits several members ({park.name}, {lee.name}), and will not be told' in await reply(first)
        assert f'"legal" is no member who can read {project}, and will not be told' in await reply("legal")
        assert f"is no member who can read {closed}" in await reply(ben.name, project=closed)
        assert f"It is for {lee.name}." in await reply(first, project=closed)
        assert f"It is private, so {ben.name} will not be told." in await reply(ben.name, visibility="private")
        assert f"it is for {ben.name}, and not for {lee.name}" in await reply(ben.name, lee.name)
        assert f"It leaves {ben.name} nothing to do." in await reply(ben.name, next_step="")
        earlier = ana.save(project, "Began", next_step="Go on")
        later = ana.save(project, "Went on", next_step="Finish", continues=earlier["id"])
        assert f"Only its newest handoff, {later['id']}" in ana.change(earlier, people=[ben.name])["notices"][0]
        assert "told" not in await reply("legal", type="decision")
        server.admin.call("PATCH", f"/members/{ben.name}", json={"disabled": True})
        assert "is no member" in await reply(ben.name)


async def test_a_meetings_action_reaches_the_member_whose_first_name_was_said(server, ana, project, first):
    kim = server.add_member(name=f"{first} Park")
    items = [{"type": "action", "summary": f"A task for {name}", "people": [name]} for name in (first, "legal")]
    async with ana.agent() as agent:
        reply = await agent.call("cully_capture", project=project, source="Standup", summary="Plans", items=items)
    assert (reply.count("will not be told"), '"legal" is no member' in reply) == (1, True)
    own = kim.call("GET", "/actions", params={"project": project, "person": "me"})["notes"]
    assert [note["people"] for note in own] == [[first]]
