"""A server of one's own lets a second person in."""

import pytest

from cully.local.credentials import current_sign_in
from cully.remote.enablement import EVERYWHERE, Enablement
from harness.servers import Member

SHOP, DIARY, LATER = "github.com/acme/shop", "github.com/me/diary", "github.com/me/taxes"


@pytest.fixture
def own(fresh_server, monkeypatch):
    """This machine runs it, with Cully on everywhere."""
    monkeypatch.setenv("CULLY_HOME", str(fresh_server.home))
    Enablement(current_sign_in()).set(EVERYWHERE, True)
    for project in (SHOP, DIARY, "global"):
        fresh_server.admin.save(project, f"Wombat in {project}")
    return fresh_server


def seen_by(member):
    projects = (SHOP, DIARY, "github.com/acme/api", "global")
    return {note["project"] for each in projects for note in member.context(each, "wombat", mode="text")["notes"]}


def joined(server, invitation):
    return Member(server, None, server.admin.call("POST", "/sign-in/join", json={"code": invitation["code"]})["token"])


def is_on(project):
    return Enablement(current_sign_in()).allows(project)


def test_what_was_saved_alone_stays_its_authors_and_new_repositories_are_off(own, cully):
    for wrong in ({"name": own.admin.name}, {"name": "new", "share": ["shpo"]}, {"name": "new", "share": ["a b?"]}):
        assert own.admin.http.post("/members", json=wrong).status_code in (400, 404, 409)
    assert is_on(LATER)

    invitation = own.admin.call("POST", "/invitations", json={"name": "new"})
    assert (invitation["projects"], invitation["kept"]) == ([], [SHOP, DIARY, "global"])
    assert (is_on(SHOP), is_on(DIARY), is_on(LATER)) == (True, True, False)
    own.admin.save("github.com/acme/api", "Wombat, saved while the invitation waits")
    assert seen_by(joined(own, invitation)) == {"github.com/acme/api"}
    assert seen_by(own.admin) == {SHOP, DIARY, "global", "github.com/acme/api"}
    assert "project open" in cully("admin", "invite", "third", "--share", SHOP).failure

    cully("enable", "github.com/acme/*")
    assert (is_on(DIARY), is_on(LATER)) == (True, False)
    cully("enable", "*")
    assert is_on(LATER)


def test_a_script_names_what_to_share(own, cully):
    added = cully("admin", "member", "add", "new", "--share", "Shop", "--share", "global", "--json")
    assert seen_by(Member(own, "new", added.json["token"])) == {SHOP, "global"}
    assert f"Restricted to you: {DIARY}." in added.err and "a new repository takes `cully enable`" in added.err


def test_a_terminal_asks_what_to_share(own, in_terminal):
    asked = in_terminal("admin", "invite", "new", prompt="Share which?", answer="1")
    assert asked.code == 0 and f"1. {SHOP}" in asked.out
    code = asked.out.partition("/join/")[2].split()[0]
    assert seen_by(joined(own, {"code": code})) == {SHOP}


def test_a_server_that_starts_with_several_members_is_not_on_everywhere(own):
    own.sql("INSERT INTO members (name, role) VALUES ('new', 'member')")
    own.stop()
    own.start()
    assert (is_on(SHOP), is_on(LATER)) == (True, False)
