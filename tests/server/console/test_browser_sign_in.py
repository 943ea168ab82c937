from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully_server.web.console.pages import own_path
from harness.browsing import Browser
from harness.servers import Member, unique


def person_token(member, **limits):
    made = member.call("POST", "/tokens", json={"kind": "person", **limits})
    return Member(member.server, member.name, made["token"])


def invite(server):
    return server.admin.call("POST", "/invitations", json={"name": unique("new-"), "role": "viewer"})


def sign_ins(server, name):
    entries = server.admin.call("GET", "/audit", params={"member": name, "action": "sign_in"})["entries"]
    return [entry["detail"] for entry in entries]


def is_signed_in(browser):
    return browser.get("/").url.path == "/"


@pytest.mark.parametrize("pasted", ["{}", "  {}\r\n", '"Bearer {}"'])
def test_a_persons_token_signs_in_and_is_audited(server, ana, pasted):
    browser = Browser(server.url)
    assert not is_signed_in(browser)
    browser.sign_in(pasted.format(ana.token))
    assert f"Signed in as {ana.name}" in browser.page.words
    assert "only way in" not in browser.page.words
    assert sign_ins(server, ana.name) == ["browser, by token"]


def test_an_agents_token_and_wrong_secrets_do_not_sign_in(server, ana):
    browser = Browser(server.url)
    for secret, status, words in [
        (ana.with_agent_token().token, 403, "An agent cannot sign in"),
        (ana.token[:-1], 401, "does not accept that token"),
        ("\0é" * 9_000, 401, "That is not an invitation"),
    ]:
        reply = browser.submit(browser.get("/sign-in"), secret=secret)
        assert (reply.status_code, words in browser.page.words) == (status, True)
        assert secret not in reply.text
        assert not is_signed_in(browser)


def test_a_session_is_good_in_its_cookie_only(server, ana):
    browser = Browser(server.url).sign_in(ana.token)
    assert browser.get("/api/v1/status").status_code == 401
    assert Member(server, None, browser.http.cookies["cully_session"]).http.get("/status").status_code == 401
    other = Browser(server.url)
    other.http.cookies.set("cully_session", ana.token)
    assert not is_signed_in(other)


def test_signing_out_ends_the_session_but_not_the_token(server, ana):
    browser, copy = Browser(server.url).sign_in(ana.token), Browser(server.url)
    copy.http.cookies.set("cully_session", browser.http.cookies["cully_session"])
    assert is_signed_in(copy)
    browser.submit(browser.get("/account"), "Sign out")
    assert not is_signed_in(copy)
    assert ana.http.get("/status").is_success


def test_revoking_the_token_or_disabling_the_member_ends_the_session(server, ana):
    spare = person_token(ana)
    first, second = Browser(server.url).sign_in(spare.token), Browser(server.url).sign_in(ana.token)
    spare.call("DELETE", "/tokens/current")
    assert (is_signed_in(first), is_signed_in(second)) == (False, True)
    server.admin.call("PATCH", f"/members/{ana.name}", json={"disabled": True})
    assert not is_signed_in(second)


def test_a_form_needs_this_sessions_proof(server, ana, ben):
    browser = Browser(server.url)
    before = browser.get("/sign-in")
    proofs = ["", "é", browser.page.forms[0].fields["csrf"]]
    proofs.append(Browser(server.url).sign_in(ben.token).proof)
    assert Browser(server.url).submit(before, secret=ana.token).status_code == 403
    home = browser.sign_in(ana.token).get("/account")
    assert [browser.submit(home, "Sign out", csrf=proof).status_code for proof in proofs] == [403] * 4
    assert "reload the page" in browser.page.words
    assert is_signed_in(browser)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/device?code=A%20B", "/device?code=A%20B")]
    + [(away, "/") for away in ("//a.invalid", "/\\a.invalid", "/\t/a.invalid", "https://a.invalid", "/\r\nx: y")],
)
def test_next_stays_on_this_server(server, ana, wanted, reached):
    browser = Browser(server.url)
    reply = browser.submit(browser.get("/sign-in"), secret=ana.token, next=wanted, follow=False)
    assert reply.headers["location"] == reached


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("/\\\t\n :@.a?#é", max_size=8))
def test_no_next_names_a_host(wanted):
    parts = urlsplit(own_path(wanted).replace("\\", "/"))
    assert (parts.scheme, parts.netloc, parts.path[0]) == ("", "", "/")


def test_an_invitation_is_shown_by_get_and_used_once_by_post(server):
    invitation = invite(server)
    browser, late = Browser(server.url), Browser(server.url)
    late.get(invitation["url"])
    browser.submit(browser.get(invitation["url"]))
    assert "This browser is your only way in" in browser.page.words
    assert f"Name {invitation['name']} Role viewer" in browser.read("/account")
    assert late.submit().status_code == late.get(invitation["url"]).status_code == 401
    assert "Ask an admin for a new one" in late.page.words
    held = server.admin.call("GET", "/tokens", params={"member": invitation["name"]})["tokens"]
    assert [token["origin"] for token in held] == ["browser"]
    assert sign_ins(server, invitation["name"]) == ["invitation"]


@pytest.mark.parametrize("part", ["code", "url"])
def test_an_invitation_can_be_pasted(server, part):
    invitation = invite(server)
    assert f"Signed in as {invitation['name']}" in Browser(server.url).sign_in(invitation[part]).page.words


def test_a_link_outlives_a_preview_works_once_and_keeps_its_limits(server, ana):
    url = person_token(ana, read_only=True).call("POST", "/browser-links")["url"]
    previewer, browser = Browser(server.url), Browser(server.url)
    previewer.get(url)
    browser.submit(browser.get(url))
    assert f"Name {ana.name} Role member Limits read-only" in browser.read("/account")
    assert previewer.submit().status_code == 401
    assert not is_signed_in(previewer)


def test_a_link_ends_with_its_token_and_an_agent_gets_none(server, ana):
    assert ana.with_agent_token().http.post("/browser-links").status_code == 403
    assert is_signed_in(Browser(server.url).sign_in(ana.call("POST", "/browser-links")["url"]))
    url = ana.call("POST", "/browser-links")["url"]
    ana.call("DELETE", "/tokens/current")
    assert Browser(server.url).get(url).status_code == 401


@pytest.mark.parametrize(
    "path", ["/sign-in", "/join/%00", "/sign-in/link/x", "/sign-in/provider", "/sign-in/provider/callback?state=é"]
)
def test_every_page_is_html_under_a_strict_policy(server, path):
    reply = Browser(server.url).get(path)
    assert reply.status_code < 500
    assert reply.headers["content-type"].startswith("text/html")
    assert reply.headers["cache-control"] == "no-store"
    policy = reply.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    cookie = reply.headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie


def test_a_link_that_was_cut_short_gets_a_page(server):
    browser = Browser(server.url)
    assert browser.get("/join/").status_code == 404
    assert "Check that the whole link was copied" in browser.page.words


@pytest.mark.parametrize("name", ["", "absent.css", "%00", "..%2Fpages.py", "x" * 300])
def test_only_the_assets_are_served(server, name):
    browser = Browser(server.url)
    assert browser.get("/static/cully.css").headers["content-type"].startswith("text/css")
    assert 400 <= browser.get(f"/static/{name}").status_code < 500
