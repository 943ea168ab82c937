import pytest

from harness.servers import Member


def make(maker, **wanted):
    made = maker.call("POST", "/tokens", json={"kind": "person", **wanted})
    holder = Member(maker.server, maker.name, made["token"])
    holder.made = made
    return holder


def listed(member, /, **query):
    return {token["label"]: token for token in member.call("GET", "/tokens", params=query)["tokens"]}


def test_a_member_lists_their_own_tokens_with_their_last_use_and_revokes_one(ana, ben):
    bot = make(ana, label="bot")
    assert listed(ana)["bot"]["last_used_at"] is None
    bot.call("GET", "/status")
    tokens = listed(ana)
    assert tokens["bot"]["last_used_at"] and tokens["first sign-in"]["current"]
    assert "cully_" not in str(tokens)
    assert ben.http.delete(f"/tokens/{bot.made['id']}").status_code == 404
    assert ben.http.get("/tokens", params={"member": ana.name}).status_code == 403
    ana.call("DELETE", f"/tokens/{bot.made['id']}")
    assert bot.http.get("/status").status_code == 401


def test_an_admin_lists_and_revokes_anyones(server, ana):
    (token,) = listed(server.admin, member=ana.name).values()
    server.admin.call("DELETE", f"/tokens/{token['id']}")
    assert ana.http.get("/status").status_code == 401


def test_a_tied_token_ends_with_its_maker_and_another_stays(ana):
    laptop = make(ana)
    tied, free = make(laptop, kind="agent", tied=True), make(laptop)
    laptop.call("DELETE", "/tokens/current")
    assert [each.http.get("/status").status_code for each in (laptop, tied, free)] == [401, 401, 200]


def test_an_expired_token_says_so(server, ana):
    bot = make(ana, days=1)
    assert bot.call("GET", "/status")["caller"]["expires_at"]
    server.sql("UPDATE tokens SET expires_at = now() WHERE id = $1", bot.made["id"])
    reply = bot.http.get("/status")
    assert (reply.status_code, reply.json()["detail"]) == (401, "That token has expired.")


def test_a_read_only_token_reads_and_never_writes(ana, project):
    note, reader = ana.save(project, "Readable"), make(ana, read_only=True)
    assert reader.found(project) == [note["id"]]
    assert (
        reader.http.patch(f"/notes/{note['id']}", json={"summary": "x"}).json()["detail"] == "This token is read-only."
    )


def test_a_bound_token_reaches_its_projects_alone_and_not_even_global(server, ana, project):
    inside, outside = ana.save(project, "Wombat inside"), ana.save(f"{project}-2", "Wombat outside")
    everywhere = ana.save("global", "Wombat everywhere", visibility="private")
    server.wait_indexed()
    bot = make(ana, projects=[project])
    assert everywhere["id"] in ana.found(project, "wombat")
    for mode in ("auto", "text", "semantic", "recent"):
        assert bot.found(project, f"wombat {outside['id']}", mode=mode) == [inside["id"]]
    for name in ("global", outside["project"], f"{project}-new"):
        assert bot.http.post("/notes", json={"project": name, "summary": "x"}).status_code == 404
    assert server.sql("SELECT FROM projects WHERE name = $1", f"{project}-new") == []


def test_a_token_hands_its_limits_on(ana, project):
    ana.save(project, "First")
    limited = make(ana, read_only=True, projects=[project], days=2)
    limits = ("read_only", "projects", "expires_at")
    assert [make(limited).made[name] for name in limits] == [limited.made[name] for name in limits]


@pytest.mark.parametrize(
    ("wider", "status"), [({"read_only": False}, 403), ({"days": 3}, 403), ({"projects": ["global"]}, 404)]
)
def test_a_token_never_makes_one_with_more_rights(ana, project, wider, status):
    ana.save(project, "First")
    limited = make(ana, read_only=True, projects=[project], days=2)
    assert limited.http.post("/tokens", json=wider).status_code == status


@pytest.mark.parametrize("limit", [{"read_only": True}, {"days": 1}, {"projects": ["global"]}])
def test_an_admins_token_with_limits_cannot_escape_them_through_a_new_member(server, limit):
    limited = make(server.admin, **limit)
    for path in ("/members", "/invitations"):
        assert limited.http.post(path, json={"name": "escape", "role": "admin"}).status_code == 403
