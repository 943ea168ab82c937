import asyncio
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from cully_server.base.schema import changing_schema
from cully_server.identity.secrets import digest, new_secret
from harness.postgres import sql
from harness.servers import Member, Server

NOW = datetime.now(UTC)
INSERT = """
    INSERT INTO notes (id, project_id, author_id, updated_by, visibility, type, status, summary, task, next_step,
        blocker, branch, session_ref, files, people, date, created_at, updated_at, checks, tags, revision, fingerprint,
        first_fingerprint)
    SELECT id, 1, author, author, visibility, 'work', status, summary, task, next_step, blocker, branch, session_ref,
        files, coalesce(people, '{}'), date, date, date, '[]', '{}', 1, '', ''
    FROM jsonb_to_recordset($1::text::jsonb) given (id text, author integer, visibility text, status text, summary text,
        task text, next_step text, blocker text, branch text, session_ref text, files text[], people text[],
        date timestamptz)
"""


def handoff(number, days_ago, **fields):
    date = (NOW - timedelta(days=days_ago)).isoformat()
    usual = {"id": f"n_{number:012}", "summary": f"Handoff {number}", "author": 1, "visibility": "team", "files": []}
    return usual | {"status": "active", "date": date} | fields


def history(count):
    chance = random.Random(5)
    for number in range(count):
        author = chance.choice([1, 2])
        yield handoff(
            number,
            30 - number * 30 / count,
            author=author,
            status=chance.choice(["active"] * 8 + ["retracted", "retired"]),
            task=chance.choice([None, None, "Refunds", "refunds.", "Search"]),
            next_step=chance.choice([None, "Go on", "Go on"]),
            blocker=chance.choice([None] * 4 + ["No keys"]),
            branch=chance.choice([None, "main", "main", "fix", "search"]),
            session_ref=chance.choice([None, f"s_{author}{number // 6:015}"]),
            files=chance.sample(["a.py", "b.py", "c.py", "d.py"], chance.randrange(4)),
            people=[[], ["A customer", "@Ana"], ["me", "ana"], ["ana"], ["nobody"]][number % 5],
        )


@pytest.fixture(scope="module")
def ana(postgres, tmp_path_factory):
    async def as_released(url):
        async with changing_schema(url) as change:
            await change.upgrade("0010")

    url = postgres.new_database()
    asyncio.run(as_released(url))
    sql(url, "INSERT INTO members (name, role) VALUES ('ana', 'member'), ('ben.lee@example.com', 'member')")
    token = new_secret()
    sql(url, "INSERT INTO tokens (member_id, digest, kind, label) VALUES (1, $1, 'person', 'Laptop')", digest(token))
    blocked = [handoff(1000 + days, days, branch=f"blocked-{days}", blocker="No keys") for days in (13, 15)]
    handed = handoff(2000, 1, branch="handed", next_step="Go on", people=["ben"])
    sql(url, INSERT, json.dumps([*history(80), *blocked, handed]))
    server = Server(tmp_path_factory.mktemp("upgraded"), url, warm=True)
    try:
        yield Member(server.start(), "ana", token)
    finally:
        server.stop()


def board(member, project):
    threads = member.call("GET", "/threads", params={"project": project, "all": True, "limit": 200})["threads"]
    whole = [member.call("GET", f"/threads/{each['id']}") for each in threads]
    return {
        tuple(note["summary"] for note in each["handoffs"]): [
            each[name] for name in ("goal", "state", "holder", "branch")
        ]
        for each in whole
    }


def test_handoffs_older_than_two_weeks_start_idle_even_with_a_blocker(ana):
    threads = board(ana, "global")
    assert (threads["Handoff 1013",][1], threads["Handoff 1015",][1]) == ("blocked", "idle")
    assert ana.server.sql("SELECT DISTINCT revision FROM notes") == [(1,)]


def test_a_handoff_that_names_a_member_is_theirs(ana):
    assert board(ana, "global")["Handoff 2000",][2] == "ben.lee@example.com"


def test_the_migration_makes_the_threads_that_the_server_would(ana):
    _, *lines = map(json.loads, ana.http.get("/export", params={"project": "global"}).text.splitlines())
    lines.sort(key=lambda line: line["date"])
    again = [
        line | {"id": line["id"].replace("n_0", "n_1"), "project": "again", "thread": None, "reason": "Why"}
        for line in lines
    ]
    ana.import_notes("again", again)
    assert len(board(ana, "global")) > 10
    assert board(ana, "again") == board(ana, "global")
    assert [ana.get(line)["thread"]["current"] for line in again if line["status"] == "active"] == [
        line["thread"]["current"] for line in lines if line["status"] == "active"
    ]
