import json
import re
import subprocess

import pytest

from cully.cli.account import browser
from cully.local.credentials import saved_sign_in
from harness.browsing import Browser
from harness.machines import Machine
from harness.servers import wait_for


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """A browser that only writes down its address."""
    script, address = tmp_path / "browser", tmp_path / "address"
    script.write_text(f'#!/bin/sh\nprintf %s "$1" > "{address}"\n')
    script.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(script))
    return lambda: wait_for(lambda: address.exists() and address.read_text(), "the browser", 60)


@pytest.mark.parametrize("button", ["Approve", "Deny"])
def test_login_shows_a_code_and_waits_for_the_browser(program, server, ana, opened, button):
    command = [program, "login", server.url, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as login:
        try:
            code = re.search(r"code is (\S+)\.", login.stderr.readline())[1]
            page = Browser(server.url).sign_in(ana.token)
            page.get(opened())
            assert code in page.page.words
            page.submit(button)
            out, err = login.communicate(timeout=60)
        finally:
            login.kill()
    if button == "Deny":
        assert (login.returncode, saved_sign_in()) == (1, None) and "denied" in err
    else:
        assert json.loads(out)["name"] == saved_sign_in().member == ana.name
        assert saved_sign_in().token != ana.token


def test_console_opens_a_link_that_signs_a_browser_in(program, server, member, opened):
    shown = subprocess.run([program, "console"], capture_output=True, text=True, check=True).stdout
    assert opened() not in shown
    page = Browser(server.url)
    page.get(opened())
    page.submit("Sign in")
    assert member.name in page.page.words


def test_console_leads_to_the_board_once_the_project_has_a_thread(
    cully, server, member, project, tmp_path, monkeypatch
):
    def reached(link):
        page = Browser(server.url)
        page.get(link)
        assert page.submit("Sign in").status_code == 200
        return str(page.last.url).removeprefix(server.url)

    def new_link():
        return cully("console", "--print").out.strip()

    monkeypatch.chdir(Machine(tmp_path).repository("shop", project))
    assert reached(new_link()) == "/"
    cully("log", "Refunds work", "--done")
    assert reached(new_link()) == f"/projects/{project}"
    assert reached(new_link().replace("next=/", "next=//")) == "/"


def test_over_ssh_console_prints_the_link(cully, server, member, monkeypatch):
    monkeypatch.delenv("BROWSER", raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "set")
    assert cully("console").out.startswith(f"{server.url}/")


def test_only_a_web_address_is_opened(opened):
    assert not browser.open_page("file:///notes.txt")
