"""The gateway's HTTP clients, which trust and route as the commands' client does."""

import httpx2

from cully.local.tls import also_trusting
from cully.shared.addresses import is_loopback


def open_async_client(
    url: str, authority: str | None, *, timeout: httpx2.Timeout, headers: dict[str, str]
) -> httpx2.AsyncClient:
    context = also_trusting(httpx2.create_ssl_context(), authority)
    # A stream holds its connection for minutes, and no other may wait for it.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20)
    return httpx2.AsyncClient(
        headers=headers,
        timeout=timeout,
        follow_redirects=False,
        verify=context,
        limits=limits,
        # A client with a transport of its own ignores the proxy variables.
        transport=httpx2.AsyncHTTPTransport(verify=context, limits=limits) if is_loopback(url) else None,
    )
