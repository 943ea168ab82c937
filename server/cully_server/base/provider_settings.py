"""Checks the provider's settings."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator
from pydantic_settings import NoDecode

from cully.shared.addresses import is_loopback

DISCOVERY = "/.well-known/openid-configuration"


def protected(address: str) -> str:
    """Secrets and keys travel to and from a provider's addresses."""
    parts = urlsplit(address)
    safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(address))
    if not (safe and parts.hostname and parts.port != 0 and re.fullmatch("[!-~]+", address)):
        raise ValueError("give an https address, such as https://accounts.google.com")
    return address


def _issuer(address: str) -> str:
    if re.search("[@?#]", address):
        raise ValueError("leave out any password or query")
    return protected(address.strip()).rstrip("/").removesuffix(DISCOVERY)


def _listed(value: object) -> tuple[str, ...]:
    entries = value if isinstance(value, list | tuple) else str(value).split(",")
    return tuple(name for entry in entries if (name := str(entry).strip()))


def _domains(entries: tuple[str, ...]) -> tuple[str, ...]:
    domains = tuple(domain.lower().removeprefix("@") for entry in entries for domain in entry.split())
    if not all(re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", domain) for domain in domains):
        raise ValueError("give whole domains, such as example.com, eu.example.com")
    return domains


Issuer = Annotated[str, AfterValidator(_issuer)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)]
Domains = Annotated[Names, AfterValidator(_domains)]
