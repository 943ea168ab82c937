import json
from datetime import UTC, datetime, timedelta

import pytest

from cully.shared import limits
from harness.servers import note_ids

pytestmark = pytest.mark.usefixtures("member")


def day(offset):
    return str(datetime.now(UTC).date() + timedelta(days=offset))


def rows(result):
    assert result.code == 0, result.err
    return [line.split("\t") for line in result.out.splitlines()]


@pytest.fixture
def log(cully, project):
    return lambda *arguments: cully("log", *arguments, "-p", project, "--json").json["id"]


def test_actions_come_overdue_first_by_project_person_and_age(cully, member, log, project):
    log("No date", "--type", "action", "--person", member.name)
    log("Soon", "--type", "todo", "--due", day(2), "--person", "Kim Lee", "--date", day(-20))
    late = log("Late\tand\nlong", "--type", "blocker", "--due", day(-1), "--person", member.name, "--person", "Kim")
    member.save(project + "-2", "Elsewhere", type="action", people=[member.name], due=day(1))

    def summaries(*options):
        return [row[-1] for row in rows(cully("actions", *options))]

    first = rows(cully("actions", "-p", project))[0]
    assert first == [late, "blocker", day(-1), "overdue", f"{member.name}, Kim", project, "Late and long"]
    assert summaries("-p", project) == ["Late and long", "Soon", "No date"]
    assert summaries("-p", project, "--person", "kim", "--since", "7d") == ["Late and long"]
    assert summaries("--all-projects", "--person", "me") == ["Late and long", "Elsewhere", "No date"]
    listed = cully("actions", "-p", project, "--json").json["notes"]
    assert [note["overdue"] for note in listed] == [True, False, False]
    assert cully("actions", "-p", project, "--tag", "x").err.startswith("No open actions or blockers that match in")
    assert "not found" in cully("actions", "-p", project + "-3").err


def test_actions_lists_every_page(cully, log, project, monkeypatch):
    made = [log(f"Action {number}", "--type", "action") for number in range(5)]
    monkeypatch.setattr(limits, "MAX_PAGE", 2)
    assert [row[0] for row in rows(cully("actions", "-p", project))] == made


def test_the_history_shows_who_resolved_and_who_reopened(cully, server, sign_in, member, ben, log, project):
    item = log("Rotate the key", "--type", "action")
    sign_in(server, ben)
    assert cully("resolve", item, "--reason", "Rotated on Monday").out == f"Resolved {item}: Rotate the key\n"
    assert cully("resolve", item).out.startswith("Already resolved")
    assert rows(cully("actions", "-p", project)) == []
    assert rows(cully("actions", "-p", project, "--resolved"))[0][3] == "resolved"
    sign_in(server, member)
    assert cully("reopen", item, "-r", "Staging has the old one").out.startswith("Reopened")
    saved, resolved, reopened = cully("get", item, "--history").out.split("\nRevision ")[1:]
    assert saved.startswith(f"1  saved by {member.name} on ")
    assert resolved.startswith(f"2  resolved by {ben.name} on ") and "Rotated on Monday" in resolved
    assert reopened.startswith(f"3  reopened by {member.name} on ") and "Staging has the old one" in reopened


def test_resolve_and_reopen_touch_nothing_but_items(cully, log):
    decision, wrong = log("Use passkeys", "--type", "decision"), log("Wrong", "--type", "action")
    assert "A decision cannot be resolved" in cully("resolve", decision).failure
    cully("update", wrong, "--status", "retracted", "--reason", "Never agreed")
    assert "is retracted" in cully("reopen", wrong).failure


def test_life_cycle_fields_are_set_shown_and_cleared(cully, log, project):
    fields = {"kind": "semantic", "source": "RFC 12", "due": "2031-01-02", "confidence": 0.25, "importance": 0}
    options = [f"--{name}={value}" for name, value in fields.items()]
    note = log("Freeze", *options, "--person", "Kim", "--valid-from", "2020-01-01", "--valid-until", "2020-02-01")
    assert cully("get", note, "--json").json.items() >= (fields | {"people": ["Kim"], "expired": True}).items()
    shown = cully("get", note).out
    for line in ("· expired ·", "Importance     0\n", "People         Kim\n", "Valid until    2020-02-01 23:59 UTC"):
        assert line in shown
    assert rows(cully("list", "-p", project))[0][2] == "work, expired"
    names = ("source", "due", "confidence", "importance", "valid-from", "valid-until")
    cleared = cully("update", note, "--person=", *(f"--{name}=" for name in names), "--json").json
    assert [cleared[name.replace("-", "_")] for name in names] == [None] * 6 and cleared["people"] == []
    assert "It expires on" in cully("update", note, "--kind", "working").err
    assert "`confidence`" in cully("update", note, "--confidence", "80").failure
    assert "two ways" in cully("update", note, "--due", "03/04/2031").failure


def test_each_filter_narrows_a_search_and_a_list(cully, member, ben, log, project):
    log("Refund retries")
    ref = "s_" + "d" * 16
    fields = {"type": "finding", "tags": ["bank"], "people": ["Kim"], "session_ref": ref, "date": day(-9)}
    wanted = ben.save(project, "The bank pays a refund late", **fields)["id"]
    filters = {"type": "finding", "kind": "semantic", "tag": "bank", "person": "kim", "author": ben.name}
    for name, value in (filters | {"session": ref, "until": "7d"}).items():
        assert note_ids(cully("context", "refund", "-p", project, f"--{name}", value).out) == [wanted], name
        assert [row[0] for row in rows(cully("list", "-p", project, f"--{name}", value))] == [wanted], name
    assert wanted not in cully("context", "refund", "-p", project, "--since", "7d").out
    assert len(note_ids(cully("context", "-p", project, "--type", "work,rule", "--type", "finding").out)) == 2
    assert f"· {project} ·" in cully("context", "--all-projects", "--author", ben.name).out
    assert rows(cully("list", "--all-projects", "--author", ben.name))[0][-2] == project
    cut = cully("context", "bank", "-p", project, "--max-chars", 60).out.removesuffix("\n")
    assert len(cut) <= 60 and note_ids(cut) == [wanted]


@pytest.mark.parametrize(
    "arguments",
    [
        ("actions", "-p", "shop", "--all-projects"),
        ("list", "-p", ""),
        ("context", "-p", "shop", "--explain"),
        ("context", "x", "-p", "shop", "--explain", "--tag", "a"),
        ("context", "x", "--all-projects", "--explain"),
        ("context", "x", "-p", "shop", "--path", "a.py", "--path", "b.py"),
        ("context", "x", "-p", "shop", "--max-chars", "5"),
    ],
)
def test_options_that_contradict_each_other_are_wrong_usage(cully, arguments):
    assert cully(*arguments).code == 2


def test_a_conversation_and_its_items_show_each_other(cully, member, project):
    items = [{"type": "decision", "summary": "First"}, {"type": "action", "summary": "Second"}]
    chat = {"project": project, "source": "chat", "summary": "Planning", "items": items}
    saved = member.call("POST", "/conversations", json=chat)
    talk, ids = saved["conversation"]["id"], [item["id"] for item in saved["items"]]
    assert f"{ids[1]} action: Second" in cully("get", talk).out
    assert [item["id"] for item in cully("get", talk, "--json").json["items"]] == ids
    assert f"Conversation   {talk}" in cully("get", ids[0]).out


def test_a_card_is_pinned_and_given_paths(cully, log, member):
    member.server.promote(member)
    card = log("Use tabs", "--type", "style", "--pin", "--path", "*.{go,mod}", "--path", "cmd/**")
    shown = cully("get", card).out
    assert "Paths          *.{go,mod}, cmd/**\n" in shown and "Pinned         yes\n" in shown
    assert cully("update", card, "--tag", "go", "--json").json["pinned"]
    changed = cully("update", card, "--unpin", "--path", "", "--json").json
    assert (changed["pinned"], changed["paths"]) == (False, [])
    assert "Only an approved card" in cully("update", log("A handoff"), "--pin").failure


def test_explain_says_why_each_card_is_sent_or_left_out(cully, server, log, project):
    money = log("Store money amounts as integer cents, never as floats", "--type", "rule")
    other = log("Icons are drawn on a 24 pixel grid", "--type", "style")
    sql = log("Name every index", "--type", "rule", "--path", "db/**")
    server.wait_indexed()

    def explained(*arguments):
        return cully("context", "--explain", *arguments, "-p", project).out

    shown = explained("store the money amounts of an order in cents")
    assert f"Sent in full: it matches the prompt\n  {money} rule" in shown and ", needs 0." in shown
    assert f"Left out: under the threshold\n  {other}" in shown
    assert f"Left out: none of its files was touched or named\n  {sql}" in shown
    assert f"it applies to db/a.sql\n  {sql}" in explained("--path", "db/a.sql")
    assert "names no subject" in explained("thanks!") and "given nothing" in explained("thanks!")
    assert json.loads(explained("money in cents", "--json"))["weighed"][0]["note"]["id"] == money


def test_a_file_carries_every_field_and_link_to_another_server(cully, member, fresh_server, sign_in, project):
    member.server.promote(member)
    life = {"kind": "working", "source": "RFC 12", "people": ["Kim"], "confidence": 0.3, "importance": 0}
    member.save(project, "All of it", type="action", valid_from=day(-3), valid_until=day(3), due=day(-1), **life)
    card = member.save(project, "Use tabs", type="style", pinned=True, paths=["*.{go,mod}"])
    old = member.save(project, "Use Redis", type="decision")
    items = [{"type": "action", "summary": "Do it"}, {"type": "decision", "summary": "No", "supersedes": old["id"]}]
    chat = {"project": project, "source": "chat", "summary": "Planning", "participants": ["Kim"], "items": items}
    member.change(member.call("POST", "/conversations", json=chat)["items"][0], status="resolved", reason="Done")
    copy = fresh_server.add_member("admin", member.name)

    def exported(who):
        sign_in(who.server, who)
        return cully("export", "-p", project).out

    for counts in ("6 new, 0 updated", "0 new, 1 updated"):
        original = exported(member)
        sign_in(fresh_server, copy)
        assert counts in cully("import", "-", stdin=original).out
        before, after = (
            [json.loads(line) | {"updated_at": None} for line in text.splitlines()[1:]]
            for text in (original, exported(copy))
        )
        assert after == before and after[4]["conversation"] == after[3]["id"]
        member.change(card, pinned=False)


def test_log_continues_a_thread_and_finishes_it(member, log):
    first = log("Began refunds", "--next", "Ship them")
    last = log("Shipped refunds", "--continues", first, "--done")
    thread = member.get({"id": first})["thread"]
    assert (thread["state"], thread["newest"], thread["current"]) == ("done", last, False)


def test_a_note_of_type_work_is_called_a_handoff_except_in_a_pipe(cully, project, log):
    handoff = log("Mended the retry", "--type", "handoff")
    assert "handoff · active" in cully("get", handoff).out
    assert f"{handoff} is a handoff, not a card." in cully("cards", "vote", handoff, "helpful").failure
    assert "this is an action." in cully("log", "Rotate it", "--type", "action", "--done", "-p", project).failure
    assert "No handoffs in" in cully("context", "zebra", "--mode", "text", "--type", "handoff", "-p", project).out
    assert rows(cully("list", "--type", "handoff", "-p", project))[0][2] == "work"


def test_saving_says_when_a_note_starts_only_if_that_is_still_to_come(cully, project):
    def remarks(summary, *options):
        return cully("log", summary, "--type", "decision", "-p", project, *options).err

    starts = "It starts on 2099-11-26 00:00 UTC, and agents are not given it before then.\n"
    both = remarks("No deploys", "--valid-from", "2099-11-26", "--valid-until", "2099-11-29")
    assert f"{starts}It expires on 2099-11-29 23:59 UTC.\n" in both
    assert starts in remarks("Prices include tax", "--valid-from", "2099-11-26")
    assert "It starts" not in remarks("Keep money in cents", "--valid-from", "2020-01-01")
