"""A meeting's decisions and open items reach a teammate's agent, through the real MCP client."""

import re
from datetime import UTC, datetime, timedelta

from harness.servers import note_ids

PASSKEYS = "Customers will sign in with passkeys, and passwords go away"
EARLIER_WORK = [
    "Refund retries now back off exponentially",
    "Moved the product images to the new CDN",
    "Fixed the rounding of VAT on invoices",
    "The nightly stock import skips blank rows",
    "Upgraded the web build to Vite 6",
]


def day(offset):
    return str(datetime.now(UTC).date() + timedelta(days=offset))


def ids(text):
    return re.findall(r"n_[a-z0-9]{12}", text)


def planning(project, ana, ben):
    return {
        "project": project,
        "source": "meeting",
        "reference": "Weekly planning",
        "date": day(-5),
        "summary": "Planned the spring release of the shop",
        "participants": [ana, ben],
        "items": [
            {"type": "decision", "summary": PASSKEYS, "detail": "Half of all support tickets are password resets."},
            {"type": "decision", "summary": "Order events go through SQS instead of Kafka"},
            {"type": "decision", "summary": "Releases ship on Tuesdays, never before a weekend"},
            {"type": "action_item", "summary": "Write the mail about the release", "people": [ana], "due": day(6)},
            {"type": "action", "summary": "Load-test the checkout", "people": [ben], "due": day(-1)},
            {"type": "blocker", "summary": "The bank's sandbox rejects our certificate"},
            {"type": "requirement", "summary": "Invoices must be kept for ten years"},
            {"type": "scope_change", "summary": "Gift cards move to the autumn release"},
            {"type": "research_finding", "summary": "Most abandoned carts stop at the shipping costs"},
            {"type": "context", "summary": "The warehouse is closed in the first week of May"},
            {"type": "status_update", "summary": "The new search page is in review"},
        ],
    }


async def test_a_teammate_finds_follows_up_and_sees_a_decision_replaced(server, ana, ben, project):
    ana.import_notes(project, [{"summary": summary} for summary in EARLIER_WORK])
    meeting = planning(project, ana.name, ben.name)
    assert "auth" not in str(meeting).lower()
    question = {"project": project, "query": "what did we decide about auth?"}
    async with ana.agent("claude-code") as anas, ben.agent("codex") as bens:
        talk, passkeys, _, _, mail, load_test, sandbox, *_ = ids(await anas.call("cully_capture", **meeting))
        server.wait_indexed()
        answer = await bens.context(**question)
        assert note_ids(answer)[0] == passkeys, answer
        assert "source: meeting: Weekly planning" in answer
        assert f"from the conversation {talk}" in await bens.call("cully_get", id=passkeys)

        still_open = {"project": project, "status": "open", "since": "last week"}
        assert ids(await bens.call("cully_list", **still_open)) == [load_test, mail, sandbox]
        await bens.call("cully_update", id=load_test, status="resolved", reason="It holds 400 orders a minute")
        assert ids(await anas.call("cully_list", **still_open)) == [mail, sandbox]
        assert ana.call("GET", f"/notes/{load_test}/revisions")["revisions"][-1]["changed_by"] == ben.name

        later = {"type": "decision", "summary": "Sign-in goes by a link in an email for now", "supersedes": passkeys}
        chat = {"project": project, "source": "Slack", "summary": "Older phones lack support", "items": [later]}
        _, links, *_ = ids(await anas.call("cully_capture", **chat))
        server.wait_indexed()
        answer = await bens.context(**question)
        assert note_ids(answer)[0] == links and passkeys not in note_ids(answer), answer
        assert f"It was replaced by:\n[{links}]" in await bens.call("cully_get", id=passkeys)
