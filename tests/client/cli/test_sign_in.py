import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.local.credentials import SignIn, credentials_path, save_sign_in, saved_sign_in
from cully.remote.api import server_url
from cully.shared.errors import CullyError


@pytest.mark.parametrize("spelling", ["http://{}", "{}", "http://{}/", "HTTP://{}/mcp", " {}/mcp/ "])
def test_login_takes_any_spelling_of_the_address_and_a_token_from_windows(cully, server, spelling):
    member = server.add_member()
    address = spelling.format(server.url.removeprefix("http://"))
    result = cully("login", address, "--token-stdin", stdin=f"\ufeff{member.token}\r\n")
    assert result.out == f"Signed in to {server.url} as {member.name} (member).\n"
    assert cully("token").out == f"{member.token}\n"
    assert os.stat(credentials_path()).st_mode & 0o777 == 0o600


def test_login_asks_for_the_token_without_showing_it(in_terminal, server):
    result = in_terminal("login", server.url, "--token-stdin", prompt="Token:", answer=server.admin.token)
    assert result.code == 0
    assert server.admin.token not in result.out
    assert saved_sign_in().token == server.admin.token


def test_login_without_an_address_means_the_present_server(cully, server, ana):
    assert "cully login URL" in cully("login").failure
    save_sign_in(SignIn(server.url, "ended"))
    assert cully("login", "--token-stdin", "--json", stdin=ana.token).json["url"] == server.url


@pytest.mark.parametrize(
    ("token", "cause"),
    [("wrong", "does not accept"), ("", "empty"), ("two\nlines", "spaces"), ("tökén", "characters")],
)
def test_a_bad_token_leaves_the_saved_sign_in_alone(cully, server, member, token, cause):
    assert cause in cully("login", server.url, "--token-stdin", stdin=token).failure
    assert saved_sign_in().token == member.token


@pytest.mark.parametrize("same_server", [True, False])
def test_login_remembers_a_data_folder_only_for_the_server_that_it_belongs_to(cully, server, same_server):
    server_id = server.admin.call("GET", "/status")["server_id"] if same_server else "another at this address"
    save_sign_in(SignIn(server.url, "old", "/srv/cully", server_id=server_id))
    cully("login", server.url, "--token-stdin", stdin=server.admin.token)
    assert saved_sign_in().token == server.admin.token
    assert saved_sign_in().data_dir == ("/srv/cully" if same_server else None)


def test_login_replaces_a_damaged_sign_in(cully, server, member):
    Path(credentials_path()).write_text("{")
    assert "cully login" in cully("token").failure
    assert cully("login", server.url, "--token-stdin", "--json", stdin=member.token).json["role"] == "member"


def test_logout_revokes_the_token_and_may_be_repeated(cully, server, member):
    assert cully("logout").out == f"Signed out of {server.url}.\n"
    assert cully("logout", "--json").json == {"signed_out_of": None, "revoked": False}
    assert member.http.get("/status").status_code == 401
    assert "not signed in" in cully("token").failure


def test_logout_can_keep_the_token_and_says_when_it_could_not_revoke_it(cully, member, own_socket):
    assert cully("logout", "--keep-token", "--json").json["revoked"] is False
    assert member.http.get("/status").status_code == 200
    save_sign_in(SignIn(f"http://127.0.0.1:{own_socket.getsockname()[1]}", member.token))
    away = cully("logout")
    assert (away.code, saved_sign_in()) == (0, None) and "not revoked" in away.err


def test_logout_asks_before_it_revokes_a_members_only_way_in(in_terminal, member):
    assert in_terminal("logout", prompt="Revoke it?", answer="n").code == 1
    assert saved_sign_in().token == member.token and member.http.get("/status").status_code == 200


def test_an_agent_token_saves_but_cannot_erase(cully, member, project, monkeypatch):
    monkeypatch.setenv("CULLY_TOKEN", cully("token", "--agent").out)
    note = cully("log", "Saved by an agent", "-p", project, "--json").json
    assert note["author"] == member.name
    assert "agent" in cully("delete", note["id"], "--yes").failure.lower()


def test_an_admin_adds_a_member_who_can_sign_in(cully, server, sign_in, project):
    sign_in(server, server.admin)
    name = f"viewer-{os.urandom(4).hex()}"
    added = cully("admin", "member", "add", name, "--role", "Viewer", "--json").json
    assert f"{name}\tviewer\t" in cully("admin", "member", "list").out
    assert f"as {name} (viewer)" in cully("login", server.url, "--token-stdin", stdin=added["token"]).out
    assert "admin" in cully("admin", "member", "add", "another").failure


def test_a_new_members_token_comes_with_the_command_to_sign_in(cully, server, sign_in):
    sign_in(server, server.admin)
    assert f"cully login {server.url}" in cully("admin", "member", "add", f"m{os.urandom(4).hex()}").out


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("Cully.Example.com/mcp", "https://cully.example.com"),
        ("example.com:8443/Team/api/v1/", "https://example.com:8443/Team"),
        ("localhost:8765", "http://localhost:8765"),
        ("[::1]:8765", "http://[::1]:8765"),
        ("http://mcp", "http://mcp"),
    ],
)
def test_an_address_without_a_scheme_is_https_unless_it_is_this_machine(typed, url):
    assert server_url(typed) == url


@pytest.mark.parametrize("typed", ["", "ftp://example.com", "http://", "a b", "host:port", "http://u:p@host"])
def test_an_unusable_address_is_refused(typed):
    with pytest.raises(CullyError, match="address"):
        server_url(typed)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(["http", "://", "/", ":", "[", "]", "::1", "a", "80", "?", "#", "é", " "])))
def test_any_address_gives_a_web_url_or_a_clear_error(pieces):
    try:
        assert server_url("".join(pieces)).startswith(("http://", "https://"))
    except CullyError as error:
        assert error.hint
