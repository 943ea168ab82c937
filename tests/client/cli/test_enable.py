import os

import pytest

from cully.local.credentials import SignIn, current_sign_in, forget_sign_in, save_sign_in
from cully.remote.enablement import Enablement
from harness.machines import Machine


@pytest.fixture(autouse=True)
def _signed_in():
    """No server is called: the rules are this machine's."""
    save_sign_in(SignIn("https://cully.example.com", "a-token"))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def project_here():
    return Enablement(current_sign_in()).project(os.getcwd())


def rules(cully):
    return [(rule["pattern"], rule["enabled"]) for rule in cully("enable", "--list", "--json").json["rules"]]


def test_enable_takes_the_first_remote_and_disable_all_of_them(cully, machine, monkeypatch):
    shop = machine.repository("shop", "git@github.com:Acme/Shop.git")
    machine.git(shop, "remote", "add", "fork", "https://github.com/me/shop")
    monkeypatch.chdir(shop)
    assert cully("enable", "--json").json["changed"] == ["github.com/acme/shop"]
    assert project_here() == "github.com/acme/shop"
    cully("enable", "*")
    assert "github.com/acme/shop, github.com/me/shop" in cully("disable").out
    assert project_here() is None


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_folder_without_a_remote_is_switched_by_its_local_name(cully, machine, monkeypatch, is_repository):
    monkeypatch.chdir(machine.repository("my notes", commit=False) if is_repository else machine.home)
    assert cully("enable", "--json").json["changed"] == [project_here()]
    cully("disable")
    assert project_here() is None


@pytest.mark.parametrize(
    "spelling", ["GitHub.com/Acme/*", "git@github.com:acme/*.git", "https://u:pw@github.com/acme/*"]
)
def test_a_pattern_may_be_spelled_as_any_remote(cully, spelling):
    assert cully("enable", spelling).err == ""
    assert rules(cully) == [("github.com/acme/*", True)]


def test_a_wider_enable_says_what_stays_off(cully):
    cully("disable", "github.com/acme/secret")
    assert "stays off for github.com/acme/secret" in cully("enable", "github.com/acme/*").err
    assert cully("disable", "--list").out == "on\tgithub.com/acme/*\noff\tgithub.com/acme/secret\n"


@pytest.mark.parametrize("pattern", ["acme/*", "shop", "github.com/acme"])
def test_a_pattern_that_is_only_part_of_a_remote_gets_a_warning(cully, pattern):
    assert "may match no repository" in cully("disable", pattern).err


@pytest.mark.parametrize("pattern", ["", ".", "/home/me/shop", "a\nb"])
def test_what_is_no_pattern_changes_nothing(cully, pattern):
    assert cully("enable", pattern).failure
    assert rules(cully) == []


def test_listing_takes_no_pattern(cully):
    assert cully("enable", "--list", "*").code == 2


def test_rules_need_a_sign_in_and_stay_with_their_server(cully):
    cully("enable", "*")
    forget_sign_in()
    assert "cully login" in cully("enable").failure
    save_sign_in(SignIn("https://other.example.com", "a-token"))
    assert "enabled nowhere" in cully("enable", "--list").err


def test_adding_a_member_says_how_to_narrow_a_cully_that_is_on_everywhere(cully, server, sign_in, project, ana):
    name = project.rpartition("/")[2]
    sign_in(server, server.admin)
    cully("enable", "*")
    added = cully("admin", "member", "add", f"a-{name}", "--json")
    assert added.json["token"]
    assert "now shared" in added.err and "`cully disable '*'`" in added.err
    cully("disable", "*")
    cully("enable", "github.com/acme/*")
    assert "now shared" not in cully("admin", "member", "add", f"b-{name}").err
    assert not Enablement(current_sign_in()).allows("github.com/me/diary")
