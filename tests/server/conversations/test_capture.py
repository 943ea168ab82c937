from datetime import UTC, datetime, timedelta

import pytest


def day(offset):
    return str(datetime.now(UTC).date() + timedelta(days=offset))


def meeting(project, *items, **more):
    return {"project": project, "source": "meeting", "summary": "Weekly planning", "items": list(items), **more}


def capture(member, *arguments, **more):
    return member.call("POST", "/conversations", json=meeting(*arguments, **more))


def item(kind, summary, **more):
    return {"type": kind, "summary": summary, **more}


def open_items(member, **query):
    return [note["summary"] for note in member.call("GET", "/actions", params=query)["notes"]]


async def test_items_are_notes_that_link_to_their_conversation_both_ways(ana, project):
    items = item("Action item", "Rotate the key", people="@Ben, ben"), item("context", "Staging is at 90%")
    source = {"type": "Slack", "reference": "#pay", "date": "2025-03-04"}
    saved = capture(ana, project, *items, source=source, participants=["Ana", "Ben"])
    talk, (action, fact) = saved["conversation"], saved["items"]
    assert (action["type"], action["people"], fact["type"], fact["kind"]) == ("action", ["ben"], "fact", "semantic")
    assert (action["source"], action["date"][:10], talk["people"]) == ("Slack: #pay", "2025-03-04", ["Ana", "Ben"])
    async with ana.agent() as agent:
        assert f"from the conversation {talk['id']}" in await agent.call("cully_get", id=action["id"])
        whole = await agent.call("cully_get", id=talk["id"])
    assert action["id"] in whole and fact["id"] in whole
    assert ana.found(project) == [talk["id"]], "a conversation stands for its items among the recent notes"


def test_the_same_capture_again_changes_nothing_whoever_sends_it(ana, ben, project):
    earlier = ana.save(project, "The key has expired", type="blocker")
    items = item("action", "Rotate the key"), item("status_update", "We have a new key", resolves=earlier["id"])
    first = capture(ana, project, *items)
    assert ana.get(earlier)["status"] == "resolved"
    ben.change(earlier, status="active")
    ben.change(first["items"][0], status="resolved")
    before = ana.call("GET", "/notes", params={"project": project, "status": "all"})
    for member in (ana, ben):
        reply = member.http.post("/conversations", json=meeting(project, *items))
        assert (reply.status_code, reply.json()["created"]) == (200, 0)
        assert [note["id"] for note in reply.json()["items"]] == [note["id"] for note in first["items"]]
    assert ana.call("GET", "/notes", params={"project": project, "status": "all"}) == before


def test_a_dated_conversation_takes_an_item_that_was_missed(ana, project):
    first = capture(ana, project, item("action", "One"), date=day(-1))
    second = capture(ana, project, item("action", "One", due=day(3)), item("action", "Two"), date=day(-1))
    assert (second["conversation"]["id"], second["created"]) == (first["conversation"]["id"], 1)
    assert "captured before with other details" in second["notices"][0]


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (item("wish", "x"), "`type` cannot be"),
        (item("action", " "), "`summary` is required"),
        (item("action", "x", due="03/04/2027"), "`due`: '03/04/2027' can be read two ways"),
        (item("action", "x", owner="Ben"), 'no field "owner"'),
        (item("decision", "x", supersedes="n_aaaaaaaaaaaa"), "`supersedes`: note n_aaaaaaaaaaaa was not found"),
        (item("fact", "x", resolves="n_aaaaaaaaaaaa"), "`resolves`: n_aaaaaaaaaaaa was not found"),
        ("just text", "not a JSON object"),
    ],
)
def test_one_bad_item_refuses_the_call_and_is_named(ana, project, bad, said):
    reply = ana.http.post("/conversations", json=meeting(project, item("fact", "Fine"), bad))
    assert reply.status_code == 400
    assert "Item 2 (`items[1]`)" in reply.json()["detail"] and said in reply.json()["detail"]
    assert ana.call("GET", "/notes", params={"project": project})["notes"] == []


def test_fifty_items_are_the_most_and_secrets_are_masked_in_every_field(server, ana, project):
    items = [item("fact", f"Fact {n}") for n in range(51)]
    assert "the limit is 50" in ana.http.post("/conversations", json=meeting(project, *items)).text
    url = "postgres://u:wombatpw1@db/x"
    saved = capture(ana, project, item("fact", url, detail=url, people=[url]), reference=url, participants=[url])
    assert "Masked" in saved["notices"][0] and server.tables_holding("wombatpw1") == []


async def test_open_items_come_overdue_first_by_person_project_and_age(ana, ben, project):
    me = ben.name
    capture(
        ana,
        project,
        item("action", "No date", people=[me]),
        item("action", "Next week", people=["Ana Silva"], due=day(7)),
        item("blocker", "Late", people=[me, "Anabel"], due=day(-2)),
        item("decision", "Not an open item", people=[me]),
    )
    ana.save(project + "-2", "Elsewhere", type="action", people=[me], due=day(1), date=day(-30))
    assert open_items(ben, project=project) == ["Late", "Next week", "No date"]
    assert open_items(ben, project=project, person="ana") == ["Next week"]
    assert open_items(ben, person="me") == ["Late", "Elsewhere", "No date"]
    assert open_items(ben, person="me", since="last week") == ["Late", "No date"]
    paged, cursor = [], ""
    while cursor is not None:
        page = ben.call("GET", "/actions", params={"person": "me", "limit": 1, "cursor": cursor})
        paged, cursor = [*paged, *(note["summary"] for note in page["notes"])], page["next_cursor"]
    assert paged == ["Late", "Elsewhere", "No date"]
    async with ben.agent() as agent:
        first = (await agent.call("cully_list", status="open", person="me")).split("\n")[2]
    assert f"{project} · blocker · overdue since {day(-2)} | Late" in first
    brief = ben.call("POST", "/brief", json={"project": project})["text"]
    assert brief.index("> No date") < brief.index("> Late") and "\nAlso open: 1 action;" in brief


def test_any_writer_resolves_and_reopens_and_the_history_says_who(server, ana, ben, project):
    action = ana.save(project, "Rotate the signing key", type="action", next_step="Ask for one", due=day(-1))
    assert (
        server.add_member("viewer").http.patch(f"/notes/{action['id']}", json={"status": "resolved"}).status_code == 403
    )
    for change in ({"status": "resolved", "summary": "Mine now"}, {"status": "retired"}, {"reason": "x"}):
        assert ben.http.patch(f"/notes/{action['id']}", json=change).status_code == 403
    ben.with_agent_token().change(action, status="done", reason="Rotated on Monday")
    text = ana.context(project, "signing key")["text"]
    assert "· action · resolved\n" in text and "resolved: Rotated on Monday" in text
    assert "Ask for one" not in text and "overdue" not in text
    assert (open_items(ana, project=project), open_items(ana, project=project, status="resolved")) == (
        [],
        [action["summary"]],
    )
    ana.change(action, status="open")
    history = ana.call("GET", f"/notes/{action['id']}/revisions")["revisions"]
    assert [(each["changed_by"], each["note"]["status"]) for each in history[1:]] == [
        (ben.name, "resolved"),
        (ana.name, "active"),
    ]
    decision = ana.save(project, "Use passkeys", type="decision")
    assert "cannot be resolved" in ben.http.patch(f"/notes/{decision['id']}", json={"status": "resolved"}).text


def test_a_private_capture_leaves_no_text_on_the_team_item_that_it_resolves(ana, ben, project):
    action = ben.save(project, "Hire a designer", type="action")
    capture(ana, project, item("decision", "Offer the axolotl salary", resolves=action["id"]), visibility="private")
    assert (ben.get(action)["status"], ben.get(action)["reason"]) == ("resolved", None)


def test_a_repeat_that_adds_what_an_item_resolves_closes_that(ana, project):
    blocker, update = ana.save(project, "No key", type="blocker"), item("status_update", "We have a key")
    capture(ana, project, update)
    assert capture(ana, project, update | {"resolves": blocker["id"]})["notices"] == [f"Resolved {blocker['id']}."]


@pytest.mark.parametrize("end", ["erased", "retired"])
def test_items_outlive_their_conversation_among_the_recent_notes(ana, project, end):
    saved = capture(ana, project, item("decision", "Use passkeys"))
    if end == "erased":
        ana.call("DELETE", f"/notes/{saved['conversation']['id']}")
    else:
        ana.change(saved["conversation"], status=end)
    assert ana.found(project) == [saved["items"][0]["id"]]


async def test_an_agent_hears_that_a_card_stays_and_no_news_of_its_own_doing(ana, project, session):
    card, old = ana.save(project, "Use tabs", type="rule"), ana.save(project, "Use Redis", type="decision")
    items = item("decision", "Spaces", supersedes=card["id"]), item("decision", "Use SQS", supersedes=old["id"])
    (running := session(ana)).report()
    async with ana.agent() as agent:
        await agent.call("cully_get", id=old["id"], session_ref=running.ref)
        reply = await agent.call("cully_capture", **meeting(project, *items, session_ref=running.ref))
        assert "Already saved" in await agent.call("cully_capture", **meeting(project, *items))
    assert f"{card['id']} stays in force" in reply and reply.count(old["id"]) == 1
    assert [ana.get(note)["status"] for note in (card, old)] == ["active", "superseded"]


async def test_a_capture_has_the_agent_that_the_sessions_hooks_reported(ana, project, session):
    working = session(ana, "codex")
    working.prompt()
    async with ana.agent("some-client") as agent:
        await agent.call("cully_capture", **meeting(project, item("action", "Rotate it"), session_ref=working.ref))
    notes = ana.call("GET", "/notes", params={"project": project})["notes"]
    assert {(note["type"], note["agent"]) for note in notes} == {("conversation", "codex"), ("action", "codex")}
