"""Two replicas allow no more guesses than one."""

from itertools import count

import httpx2
import pytest

from harness.browsing import Browser

WRONG = "cully_" + "a" * 43
ADDRESSES = (f"192.0.2.{number}" for number in count(1))


def _bearing(request):
    request.headers["Authorization"] = f"Bearer {WRONG}"
    return request


GUESSES = {
    "token": ("GET", "/api/v1/status", {"auth": _bearing}),
    "cookie": ("GET", "/account", {"cookies": {"cully_session": WRONG}}),
    "link": ("GET", f"/sign-in/link/{WRONG}", {}),
    "invitation's page": ("GET", f"/join/{WRONG}", {}),
    "invitation": ("POST", "/api/v1/sign-in/join", {"json": {"code": WRONG}}),
    "device code": ("POST", "/api/v1/sign-in/device/token", {"json": {"device_code": WRONG}}),
}


@pytest.fixture(scope="module")
def replicas(new_module_server, postgres, tmp_path_factory):
    no_model, database = tmp_path_factory.mktemp("model") / "none", postgres.migrated_database()
    settings = {"trusted_proxies": "127.0.0.1", "failed_sign_ins_per_minute": 3, "embedder_model": no_model}
    return [new_module_server(database, **settings).start() for _ in range(2)]


def guess_at_each(replicas, method, path, options):
    """Five times, from one new address."""
    sent = {"headers": {"X-Forwarded-For": next(ADDRESSES)}, "trust_env": False, "verify": False, "timeout": 60}
    return [httpx2.request(method, replicas[turn % 2].url + path, **sent, **options) for turn in range(5)]


@pytest.mark.parametrize("kind", GUESSES)
def test_replicas_share_the_limit_on_wrong_credentials(replicas, kind):
    replies = guess_at_each(replicas, *GUESSES[kind])
    assert [reply.status_code == 429 for reply in replies] == [False] * 3 + [True] * 2
    assert 1 <= int(replies[-1].headers["retry-after"]) <= 60


def test_replicas_share_the_limit_on_oauth_codes(replicas):
    wanted = {"redirect_uris": ["http://127.0.0.1/back"], "token_endpoint_auth_method": "none"}
    client = replicas[0].admin.http.post(f"{replicas[0].url}/register", json=wanted).json()["client_id"]
    form = {"grant_type": "authorization_code", "client_id": client, "code": WRONG, "code_verifier": "v" * 43}
    replies = guess_at_each(replicas, "POST", "/token", {"data": form})
    assert [reply.status_code for reply in replies] == [400] * 3 + [429] * 2


def test_replicas_share_the_limit_on_a_members_short_codes(replicas):
    member = replicas[0].add_member()
    browsers = [Browser(server.url).sign_in(member.token) for server in replicas]
    statuses = [browsers[turn % 2].get("/device?code=BBBB-BBBB").status_code for turn in range(12)]
    assert statuses == [404] * 10 + [429] * 2


def test_a_valid_token_is_not_counted_and_a_new_minute_starts_afresh(replicas):
    first, sent = replicas[0], {"X-Forwarded-For": next(ADDRESSES)}
    first.sql("DELETE FROM guesses")
    assert first.admin.http.get("/status", headers=sent).is_success and not first.sql("SELECT FROM guesses")
    assert [first.admin.http.get("/status", headers=sent, auth=_bearing).status_code for _ in range(4)][-1] == 429
    first.sql("UPDATE guesses SET ends_at = now()")
    assert first.admin.http.get("/status", headers=sent, auth=_bearing).status_code == 401
