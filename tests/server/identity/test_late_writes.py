"""Rights that end between a call's admission and its transaction end the call."""

import asyncio
import json
import secrets

import asyncpg
import pytest

from harness.servers import Member, wait_for

LONG = "The refund worker retries each failed payment once, and then it pages whoever is on call. " * 20


def late(server, member, method, path, body, meanwhile):
    """With a new token, whose first use shows that the call has been admitted."""
    made = member.call("POST", "/tokens", json={"kind": "person"})
    used = "SELECT FROM tokens WHERE id = $1 AND last_used_at IS NOT NULL"

    def slow_body():
        yield b" "
        wait_for(lambda: server.sql(used, made["id"]), "the call to be admitted")
        meanwhile(made["id"])
        yield json.dumps(body).encode()

    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    return Member(server, member.name, made["token"]).http.request(method, path, content=slow_body(), headers=headers)


def losses(server, member, project):
    change = f"/members/{member.name}"
    only_another = {"project": project, "members": [server.admin.name]}
    return {
        "disabled": lambda _: server.admin.call("PATCH", change, json={"disabled": True}),
        "demoted": lambda _: server.admin.call("PATCH", change, json={"role": "viewer"}),
        "revoked": lambda token_id: server.admin.call("DELETE", f"/tokens/{token_id}"),
        "left out": lambda _: server.admin.call("POST", "/projects/restrict", json=only_another),
    }


@pytest.mark.parametrize("loss", ["disabled", "demoted", "revoked", "left out"])
@pytest.mark.parametrize("write", ["pin", "edit", "import", "capture", "turn", "review", "vote", "tool"])
def test_a_write_whose_body_arrives_after_its_rights_ended_changes_nothing(server, ana, project, write, loss):
    word = secrets.token_hex(4)
    card = ana.save(project, "Retry refunds once", type="rule")["id"]
    candidate = ana.save(project, "Name branches by ticket", type="rule", status="candidate")["id"]
    note = {"project": project, "summary": word}
    tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "cully_log", "arguments": note}}
    items = [{"type": "action", "summary": word}]
    call = {
        "pin": ("POST", "/notes", note | {"type": "rule", "pinned": True}),
        "edit": ("PATCH", f"/notes/{card}", {"summary": word}),
        "import": ("POST", "/import", {"lines": [{"line": 1, "note": note}]}),
        "capture": ("POST", "/conversations", note | {"source": "meeting", "items": items}),
        "turn": ("POST", "/turns", {"project": project, "prompt": word, "reply": LONG}),
        "review": ("POST", f"/review/{candidate}", {"verdict": "approve", "summary": word}),
        "vote": ("POST", f"/notes/{card}/vote", {"helpful": True}),
        "tool": ("POST", f"{server.url}/mcp", tool),
    }[write]
    reply = late(server, ana, *call, losses(server, ana, project)[loss])
    assert ("was not found" if loss == "left out" else "rights changed during the call") in reply.text
    assert not server.sql("SELECT FROM notes n WHERE strpos(n::text, $1) > 0", word)


@pytest.mark.parametrize("path", ["/sessions", "/brief", "/prompt", "/projects"])
def test_so_does_a_write_that_is_not_about_a_note(server, project, path):
    admin, session = server.add_member("admin"), {"project": project, "session_ref": f"s_{secrets.token_hex(8)}"}
    body = {"/sessions": session, "/brief": {"project": project, "session": session}, "/prompt": {"session": session}}
    reply = late(
        server, admin, "POST", path, body.get(path, {"project": project}), losses(server, admin, "")["revoked"]
    )
    assert reply.status_code == 401


async def test_a_write_that_waited_while_its_project_was_restricted_is_refused(server, ana, project):
    ana.save(project, "First")
    restricting = await asyncpg.connect(server.direct_url)
    async with restricting.transaction():
        await restricting.execute("UPDATE projects SET restricted = true WHERE name = $1", project)
        note = {"project": project, "summary": "Late"}
        saving = asyncio.create_task(asyncio.to_thread(ana.http.post, "/notes", json=note))
        waiting = "SELECT FROM pg_stat_activity WHERE $1 = ANY(pg_blocking_pids(pid))"
        await asyncio.to_thread(wait_for, lambda: server.sql(waiting, restricting.get_server_pid()), "the save to wait")
    await restricting.close()
    assert (await saving).status_code == 404


async def test_disabling_a_member_waits_for_the_write_that_holds_their_rights(server, ana, project):
    ana.save(project, "First")
    blocking = await asyncpg.connect(server.direct_url)
    waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    async with blocking.transaction():
        await blocking.execute("SELECT FROM projects WHERE name = $1 FOR UPDATE", project)
        saving = asyncio.create_task(asyncio.to_thread(ana.save, project, "In time"))
        await asyncio.to_thread(wait_for, lambda: server.sql(waiting), "the save to wait")
        disabling = asyncio.create_task(asyncio.to_thread(losses(server, ana, project)["disabled"], None))
        await asyncio.to_thread(wait_for, lambda: len(server.sql(waiting)) == 2, "the disabling to wait", 20)
    await blocking.close()
    assert ((await saving)["saved"], (await disabling)["disabled"]) == ("created", True)
