from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.browsing import Browser
from harness.servers import Member


class Terminal:
    def __init__(self, server, label="laptop"):
        self.anyone = Member(server, None, "none")
        del self.anyone.http.headers["Authorization"]
        self.codes = self.anyone.call("POST", "/sign-in/device", json={"label": label})
        self.url = self.codes["verification_uri_complete"]

    def poll(self):
        return self.anyone.call("POST", "/sign-in/device/token", json={"device_code": self.codes["device_code"]})


@pytest.fixture
def terminal(server):
    return Terminal(server)


@pytest.fixture
def browser(server, ana):
    return Browser(server.url).sign_in(ana.token)


def test_the_server_says_how_to_sign_in(server, terminal):
    ((server_id,),) = server.sql("SELECT id::text FROM deployment")
    assert terminal.anyone.call("GET", "/sign-in") == {"server_id": server_id, "provider": None}


def test_an_approved_terminal_gets_one_token_that_outlasts_the_session(server, ana, terminal):
    browser = Browser(server.url)
    browser.submit(browser.get(terminal.url), secret=ana.token)
    assert f"{terminal.codes['user_code']} Calls itself laptop" in browser.page.words
    assert terminal.poll()["state"] == "pending"
    browser.submit("Approve")
    with ThreadPoolExecutor(4) as threads:
        (answer,) = [each for each in threads.map(lambda _: terminal.poll(), range(4)) if each["token"]]
    assert (answer["state"], answer["name"], answer["role"]) == ("approved", ana.name, "member")
    assert terminal.poll()["state"] == "expired"
    browser.submit(browser.get("/account"), "Sign out")
    held = Member(server, ana.name, answer["token"]).call("GET", "/tokens")["tokens"]
    assert [(each["kind"], each["origin"], each["label"]) for each in held if each["current"]] == [
        ("person", "login", "laptop")
    ]
    assert (
        server.admin.call("GET", "/audit", params={"member": ana.name})["entries"][0]["detail"]
        == "cully login (laptop)"
    )
    assert server.tables_holding(answer["token"]) == []


def test_a_denial_is_final(browser, terminal):
    asked = browser.get(terminal.url)
    browser.submit(asked, "Deny")
    assert browser.submit(asked, "Approve").status_code == 404
    assert terminal.poll() == {"state": "denied", "token": None, "name": None, "role": None}


def test_the_code_may_be_typed_loosely(browser, terminal):
    browser.submit(browser.get("/device"), code=f" {terminal.codes['user_code'].lower().replace('-', ' ')} ")
    browser.submit("Approve")
    assert terminal.poll()["state"] == "approved"


def test_the_short_code_cannot_fetch_the_token(browser, terminal):
    browser.submit(browser.get(terminal.url), "Approve")
    terminal.codes["device_code"] = terminal.codes["user_code"]
    assert terminal.poll()["state"] == "expired"


def test_an_expired_code_is_refused_on_both_sides(server, browser):
    terminal = Terminal(server, "too late")
    server.sql("UPDATE tickets SET expires_at = now() WHERE data->>'label' = 'too late'")
    assert browser.get(terminal.url).status_code == 404
    assert terminal.poll()["state"] == "expired"


def test_wrong_codes_are_bounded_for_each_member(server, browser, ben, terminal):
    assert [browser.get("/device?code=<b>%00").status_code for _ in range(11)] == [404] * 10 + [429]
    assert "<b>" not in browser.last.text
    assert browser.get(terminal.url).status_code == 429
    assert Browser(server.url).sign_in(ben.token).get(terminal.url).status_code == 200


def test_the_token_has_the_approvers_limits(server, ana, terminal):
    limited = ana.call("POST", "/tokens", json={"kind": "person", "read_only": True, "days": 1})
    browser = Browser(server.url).sign_in(limited["token"])
    browser.submit(browser.get(terminal.url), "Approve")
    (own,) = Member(server, ana.name, terminal.poll()["token"]).call("GET", "/tokens")["tokens"]
    assert (own["read_only"], own["expires_at"]) == (True, limited["expires_at"])


def test_a_member_disabled_after_approving_gets_nothing(server, ana, browser, terminal):
    browser.submit(browser.get(terminal.url), "Approve")
    server.admin.call("PATCH", f"/members/{ana.name}", json={"disabled": True})
    assert terminal.poll()["state"] == "denied"


def test_any_label_becomes_plain_text(server, browser):
    browser.get(Terminal(server, "<i>Büro</i>\0\n(2)").url)
    assert "Büro" in browser.page.words
    assert "<i>" not in browser.last.text


def test_a_sign_in_begun_on_one_replica_ends_on_another(server, start_replica, ana, browser, terminal):
    other = start_replica()
    elsewhere = Browser(other.url)
    browser.get(terminal.url)
    elsewhere.http.cookies = browser.http.cookies
    elsewhere.http.post(f"{other.url}/device", data=browser.page.forms[0].fields | {"answer": "approve"})
    assert terminal.poll()["name"] == ana.name
