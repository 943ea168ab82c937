import pytest

from harness.browsing import Browser


@pytest.fixture
def browser_of(server):
    """For a member; with limits, through a new token that has them."""

    def sign_in(member, **limits):
        token = member.call("POST", "/tokens", json={"kind": "person", **limits})["token"] if limits else member.token
        return Browser(server.url).sign_in(token)

    return sign_in


@pytest.fixture
def anas(browser_of, ana):
    return browser_of(ana)


@pytest.fixture
def admins(browser_of, server):
    return browser_of(server.admin)
