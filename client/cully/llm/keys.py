"""Finds the API key for an endpoint. A key goes only to the host that it was meant for."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr

from cully.llm.errors import Halted
from cully.llm.options import ModelOptions
from cully.shared.addresses import is_exposed, plain_http_allowed

_MOST_KEY_BYTES = 8_192


@dataclass(frozen=True)
class Vendor:
    title: str
    url: str
    key_variable: str
    url_variable: str
    key_pattern: str

    def serves(self, url: str) -> bool:
        return origin(url) == origin(self.url)

    def issued(self, key: SecretStr) -> bool:
        return bool(re.match(self.key_pattern, key.get_secret_value()))

    @property
    def variable_url(self) -> str:
        """Where the vendor's own tools would send `key_variable`."""
        return os.environ.get(self.url_variable, "").strip() or self.url

    def variable_fits(self, url: str) -> bool:
        return bool(os.environ.get(self.key_variable, "").strip()) and origin(url) == origin(self.variable_url)


ANTHROPIC = Vendor("Anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "sk-ant-")
OPENAI = Vendor("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL", "sk-(?!ant-|or-)")


def origin(url: str) -> tuple[str, str | None, int | None] | None:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None


def own_key(options: ModelOptions) -> SecretStr | None:
    """The key that was given to Cully itself."""
    if given := os.environ.get("CULLY_LLM_KEY", "").strip():
        return _checked(given, "CULLY_LLM_KEY")
    if not options.key_file:
        return None
    try:
        with Path(options.key_file).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            return _checked(file.read(_MOST_KEY_BYTES + 1), "The file llm_key_file")
    except OSError as error:
        raise Halted(f"llm_key_file cannot be read: {error.strerror}.", "Correct its path, or its rights.") from None


def key_for(vendor: Vendor, url: str, options: ModelOptions) -> SecretStr | None:
    """None for an endpoint of the user's own that has been given no key."""
    key = _key_meant_for(vendor, url, options)
    if key and is_exposed(url) and not plain_http_allowed():
        raise Halted(
            "The model's endpoint is plain HTTP to another machine, so its key was not sent.",
            "Start llm_url with https://. On a network that you trust, set CULLY_ALLOW_HTTP=1.",
        )
    return key


def _key_meant_for(vendor: Vendor, url: str, options: ModelOptions) -> SecretStr | None:
    if key := own_key(options):
        if vendor.serves(url) and not vendor.issued(key):
            raise Halted(
                f"The key in llm_key_file or CULLY_LLM_KEY does not look like {vendor.title}'s, so it was not sent.",
                "Set llm_url to the endpoint that it is for, or change the key.",
            )
        return key
    if vendor.variable_fits(url):
        return _checked(os.environ[vendor.key_variable], vendor.key_variable)
    if not vendor.serves(url):
        return None
    if os.environ.get(vendor.key_variable, "").strip():
        raise Halted(
            f"{vendor.key_variable} belongs to the endpoint in {vendor.url_variable}, not to {vendor.title}'s own.",
            "Set llm_url to that endpoint, or llm_key_file to another key.",
        )
    raise Halted(f"There is no API key for {vendor.title}.", f"Set {vendor.key_variable}, or llm_key_file.")


def _checked(text: str, source: str) -> SecretStr:
    key = text.strip().strip("\"'")
    if len(text) > _MOST_KEY_BYTES or not re.fullmatch("[!-~]+", key) or re.match(r"[A-Z_]+_(KEY|TOKEN)=", key):
        raise Halted(f"{source} does not hold a key.", "Put the key alone in it, on one line of UTF-8.")
    return SecretStr(key)
