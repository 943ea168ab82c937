"""OAuth across replicas, and where it is off."""

from tests.server.oauth.clients import HTTP, Client, answer_in, browser_of, call_mcp, error_of, register, works


def test_a_flow_begun_on_one_replica_ends_on_another(server, start_replica, ana):
    second = start_replica(public_url=server.url)
    client, browser = Client(server.url), browser_of(ana)

    shown = client.consent_page(browser)
    fields = browser.page.forms[0].fields | {"answer": "allow"}
    answered = browser.http.post(shown.url.copy_with(port=second.port), data=fields, headers={"origin": server.url})
    code = answer_in(answered)["code"]
    first = client.exchange(code).json()
    assert works(second.url, first)

    renewed = client.refresh(first).json()
    client.url = second.url
    assert client.refresh(first).json() == renewed
    assert works(second.url, client.exchange(client.code(browser)).json())

    assert error_of(client.exchange(code)) == (400, "invalid_grant")
    assert not works(server.url, renewed)


def test_with_a_plain_http_public_url_oauth_is_off_and_tokens_work(start_server):
    server = start_server(public_url="http://cully.example")

    state = server.admin.call("GET", "/status")["mcp_oauth"]
    assert not state["on"] and "http://cully.example" in state["reason"] and "CULLY_PUBLIC_URL" in state["fix"]
    assert call_mcp(server.url).headers["www-authenticate"] == 'Bearer realm="cully"'
    for reply in (register(server.url), HTTP.get(f"{server.url}/.well-known/oauth-protected-resource/mcp")):
        assert reply.status_code == 404 and "HTTPS" in reply.json()["detail"]
    assert works(server.url, {"access_token": server.admin.token})
