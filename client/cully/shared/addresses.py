"""Tells this machine's addresses from others, without the import time of `ipaddress` and `urllib`."""

import os
import re


def is_loopback(address: str) -> bool:
    """Takes a URL, a Host header or a bare host."""
    host = address.lower().split("//", 1)[-1].partition("/")[0]
    return bool(re.fullmatch(r"::1|(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d*)?", host))


def is_exposed(url: str) -> bool:
    """Whether what is sent there would cross a network unencrypted."""
    return "//" in url and not url.strip().lower().startswith("https://") and not is_loopback(url)


def plain_http_allowed() -> bool:
    return os.environ.get("CULLY_ALLOW_HTTP", "").strip().lower() in ("1", "true", "yes", "on")
