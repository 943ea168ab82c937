import json
import re

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from harness.servers import wait_for

WORD = "zanzibar"


def figures(member):
    families = text_string_to_metric_families(member.http.get(f"{member.server.url}/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


async def use_everything(server):
    """Puts the word into every place where a user's text can stand."""
    member = server.add_member()
    note = member.save(WORD, f"{WORD} summary", tags=[WORD])
    member.context(WORD, f"{WORD} query")
    member.http.get(f"/notes/{WORD}")
    member.http.get(f"/{WORD}?tag={WORD}")
    member.http.request("PURGE", "/notes", headers={"User-Agent": WORD})
    member.http.get("/status", headers={"Authorization": f"Bearer {WORD}"})
    for body in (f"{{{WORD}", json.dumps({"jsonrpc": "2.0", "id": WORD, "method": WORD, "params": {WORD: WORD}})):
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        member.http.post(f"{server.url}/mcp", content=body, headers=headers)
    async with member.agent(WORD) as agent:
        await agent.context(project=WORD, query=WORD)
        await agent.refused("cully_log", project=WORD, summary=WORD, type=WORD)
        await agent.refused(WORD)
        server.sql("ALTER TABLE notes ADD CONSTRAINT broken CHECK (false) NOT VALID")
        failure = await agent.refused("cully_update", id=note["id"], summary=f"{WORD} again")
    return member, failure


async def test_logs_are_json_with_request_ids_and_hold_no_users_text_at_any_level(start_server):
    server = start_server(log_level="debug")
    member, failure = await use_everything(server)
    server.wait_indexed()
    server.stop()
    assert WORD not in server.output().lower() + failure
    assert member.token not in server.output() and server.admin.token not in server.output()
    lines = [json.loads(line) for line in server.output().splitlines() if line.startswith("{")]
    request_id = re.search(r"request ([0-9a-f]{16})", failure)[1]
    events = {line["event"]: line for line in lines if line.get("request_id") == request_id}
    assert events["unexpected_error"]["error"] == "CheckViolationError"
    assert (events["request"]["route"], events["tool_error"]["tool"]) == ("POST /mcp", "cully_update")


async def test_metrics_count_routes_tools_and_the_backlog_without_users_text(start_server, tmp_path):
    server = start_server(embedder_model=tmp_path / "none")
    await use_everything(server)
    assert httpx2.get(f"{server.url}/metrics", trust_env=False).status_code == 401
    seen = figures(server.add_member("viewer"))
    assert WORD not in str(seen)
    assert seen["cully_requests_total", "POST /api/v1/notes", "201"] == 1
    assert seen["cully_requests_total", "GET /api/v1/notes/{id}", "400"] == 1
    assert seen["cully_request_seconds_count", "POST /api/v1/context"] == 1
    outcomes = {key[1:] for key in seen if key[0] == "cully_tool_calls_total"}
    assert outcomes == {
        ("ok", "cully_context"),
        ("refused", "cully_log"),
        ("refused", "other"),
        ("failed", "cully_update"),
    }
    assert seen["cully_tool_seconds_sum", "cully_context"] > 0
    assert (seen["cully_index_backlog",], seen["cully_semantic_ready",]) == (1, 0)
    assert seen["cully_index_oldest_seconds",] > 0 and seen["cully_pool_connections", "limit"] == 10


def test_old_activity_is_pruned_and_notes_never_are(start_server, tmp_path):
    server = start_server(activity_days=30, embedder_model=tmp_path / "none")
    old, recent = ({"project": "shop", "session_ref": "s_" + digit * 16} for digit in "01")
    for session in (old, recent):
        server.admin.call("POST", "/sessions", json=session | {"branch": "main"})
    note = server.admin.save("shop", "From long ago", session_ref=old["session_ref"], date="2001-01-01")
    server.sql("UPDATE sessions SET seen_at = now() - interval '31 days' WHERE ref = $1", old["session_ref"])

    def save(age):
        body = {"project": "shop", "summary": f"Queued for {age} days"}
        return server.admin.call("POST", "/notes", json=body, headers={"Idempotency-Key": f"call-{age}"})["id"]

    calls = {age: save(age) for age in (366, 364)}
    for age, note_id in calls.items():
        server.sql("UPDATE calls SET at = now() - make_interval(days => $1) WHERE note_id = $2", age, note_id)
    server.stop()
    server.start()
    wait_for(lambda: server.sql("SELECT ref FROM sessions") == [(recent["session_ref"],)], "pruning")
    wait_for(lambda: server.sql("SELECT note_id FROM calls") == [(calls[364],)], "pruning of calls")
    assert server.admin.get(note)["branch"] == "main"
