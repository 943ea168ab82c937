"""A restore must not let in someone who was shut out after the backup."""

import json
from types import SimpleNamespace

import pytest

from harness.browsing import Browser
from harness.machines import Machine, log_through_the_bridge
from harness.servers import Member
from harness.sessions import Session
from harness.warm import run_warm
from tests.server.oauth.clients import HTTP, Client, browser_of, call_mcp, works

SHOP = "github.com/acme/shop"
HELD = "restored from a backup"


def admin(server, *arguments, code=0):
    done = run_warm(["admin", *arguments], env=server.environment, cwd=server.home)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def status_of(member):
    return member.http.get("/status")


@pytest.fixture
def team(fresh_server, postgres, tmp_path):
    """Signed in by every way, then backed up, and restored at the same address."""
    server = fresh_server
    ana, gone = server.add_member(name="ana"), server.add_member(name="gone")
    leaked = ana.call("POST", "/tokens", json={"kind": "person", "label": "leaked"})
    browser, client, machine = browser_of(ana), Client(server.url), Machine(tmp_path)
    shop = machine.repository("shop", SHOP)
    machine.login(ana)
    machine.setup("claude-code", cwd=shop)
    machine.cully("enable", cwd=shop)
    invited = {name: server.admin.call("POST", "/invitations", json={"name": name})["code"] for name in ("eve", "fay")}
    grant, link = client.sign_in(browser), ana.call("POST", "/browser-links")["url"]
    admin(server, "backup", tmp_path / "backup")
    server.stop()
    server.database_url = postgres.new_database()
    assert "admin admit" in admin(server, "restore", tmp_path / "backup")
    boss = server.admin
    (server.home / "credentials.json").unlink()
    server.start()
    return SimpleNamespace(**locals())


def test_every_way_in_is_held_with_its_cause_and_works_again_once_admitted_except_for_those_left_out(team):
    server, ana, machine = team.server, team.ana, team.machine

    def join(name):
        return HTTP.post(f"{server.url}/api/v1/sign-in/join", json={"code": team.invited[name]})

    assert "cully admin admit" in server.output()
    for refused in (
        *map(status_of, (ana, team.gone, team.boss)),
        call_mcp(server.url, team.grant["access_token"]),
        team.client.refresh(team.grant),
        team.browser.get("/"),
        join("eve"),
    ):
        assert (refused.status_code, HELD in refused.text) == (503, True), refused.text
    assert HELD in machine.cully("status", cwd=team.shop, check=False).stdout
    saving = machine.cully("log", "Written while held", cwd=team.shop, check=False)
    assert HELD in saving.stderr and "queued" in saving.stderr
    assert HELD in Session(machine, "claude-code", team.shop).start()
    told = log_through_the_bridge(machine, team.shop, project=SHOP, summary="An agent's handoff")
    assert HELD in told and "queued" in told

    operator = Member(server, "admin", admin(server, "recover").strip())
    assert operator.call("GET", "/status")["sign_ins_held"]
    listing = admin(server, "admit", code=1)
    for line in ("gone (member)", f"{team.leaked['id']}: person token, leaked", "browser session", "grant", "fay"):
        assert line in listing
    assert "nothing was admitted" in admin(server, "admit", "--yes", "--except", "gone", "--except", "gnoe", code=1)
    assert status_of(team.gone).status_code == 503

    choices = ("--except", "Gone", "--except", "fay", "--revoke", team.leaked["id"])
    report = json.loads(admin(server, "admit", "--yes", "--json", *choices))
    assert [each["name"] for each in report["members"] + report["invitations"]] == ["admin", "ana", "eve"]
    leaked = Member(server, "ana", team.leaked["token"])
    assert [status_of(each).status_code for each in (ana, team.boss, team.gone, leaked)] == [200, 200, 401, 401]
    assert (join("eve").is_success, join("fay").status_code) == (True, 401)
    assert works(server.url, team.client.refresh(team.grant).json())
    assert team.browser.get("/account").status_code == 200
    assert "was used, or has expired" in Browser(server.url).get(team.link).text
    machine.cully("status", cwd=team.shop, check=False)
    assert len(ana.found(SHOP, "written while held", mode="text")) == 1
    assert len(ana.found(SHOP, "agent's handoff", mode="text")) == 1
    assert "No sign-in is held" in admin(server, "admit")
