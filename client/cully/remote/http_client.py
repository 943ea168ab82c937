"""The HTTP client of the commands and the installer. Hooks cannot wait for its import, and have their own."""

import httpx2

from cully.local.tls import also_trusting
from cully.shared.addresses import is_loopback


def open_client(url: str, authority: str | None, *, timeout: httpx2.Timeout, headers: dict[str, str]) -> httpx2.Client:
    context = also_trusting(httpx2.create_ssl_context(), authority)
    return httpx2.Client(
        headers=headers,
        timeout=timeout,
        follow_redirects=False,
        verify=context,
        # A client with a transport of its own ignores the proxy variables.
        transport=httpx2.HTTPTransport(verify=context) if is_loopback(url) else None,
    )
