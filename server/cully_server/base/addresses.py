"""Checks the settings that hold addresses."""

import ipaddress
import re
from urllib.parse import urlsplit


def public_url(address: str) -> str:
    """As a browser writes it in an Origin header."""
    address = address.strip().lower().rstrip("/").removesuffix("/mcp")
    if not re.fullmatch(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?", address):
        raise ValueError("give the scheme and the host alone, such as https://cully.example.com")
    parts = urlsplit(address)
    return address.removesuffix(f":{parts.port}") if (parts.scheme, parts.port) in _DEFAULT_PORTS else address


def proxies(listed: object) -> str:
    entries = listed if isinstance(listed, list) else str(listed).replace(",", " ").split()
    try:
        networks = [ipaddress.ip_network(entry, strict=False) for entry in entries]
    except ValueError:
        raise ValueError("give IP addresses or networks, such as 10.0.0.5, 172.30.0.0/24") from None
    if any(network.prefixlen == 0 for network in networks):
        raise ValueError("name the proxy's own address: trusting everyone lets any caller choose theirs")
    return ",".join(map(str, networks))


_DEFAULT_PORTS = (("http", 80), ("https", 443))
