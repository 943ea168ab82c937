"""No token or key crosses a network unencrypted unless someone asked for that."""

import pytest

from cully.llm.errors import Halted
from cully.llm.keys import OPENAI, key_for
from cully.llm.options import ModelOptions
from cully.local.credentials import SignIn, current_sign_in, save_sign_in
from cully.shared.errors import CullyError
from cully_server.base.settings import load_settings

EXPOSED = "http://cully.example.com"


@pytest.mark.parametrize("url", [EXPOSED, "HTTP://cully.example.com", "htps://cully.example.com"])
def test_the_environment_names_no_exposed_server_unless_it_allows_one(monkeypatch, url):
    monkeypatch.setenv("CULLY_URL", url)
    monkeypatch.setenv("CULLY_TOKEN", "a-token")
    with pytest.raises(CullyError, match="CULLY_ALLOW_HTTP"):
        current_sign_in()
    monkeypatch.setenv("CULLY_ALLOW_HTTP", "1")
    assert current_sign_in().url == url


def test_a_saved_sign_in_over_plain_http_keeps_working():
    save_sign_in(SignIn(EXPOSED, "a-token"))
    assert current_sign_in().url == EXPOSED


def test_a_models_key_is_not_exposed(monkeypatch):
    options = ModelOptions(provider="openai")
    assert key_for(OPENAI, EXPOSED, options) is None
    monkeypatch.setenv("CULLY_LLM_KEY", "a-key")
    assert key_for(OPENAI, "http://localhost:11434", options)
    with pytest.raises(Halted, match="CULLY_ALLOW_HTTP"):
        key_for(OPENAI, EXPOSED, options)


def test_an_embedders_key_is_not_exposed(monkeypatch):
    settings = {"embedder_url": EXPOSED, "embedder_model": "small"}
    assert load_settings(**settings).embedder_url == EXPOSED
    with pytest.raises(CullyError, match="CULLY_ALLOW_HTTP"):
        load_settings(**settings, embedder_key="a-key")
    monkeypatch.setenv("CULLY_ALLOW_HTTP", "1")
    assert load_settings(**settings, embedder_key="a-key").embedder_key
