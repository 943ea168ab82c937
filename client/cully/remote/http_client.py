"""The HTTP clients of the commands, the installer and the gateway. Hooks cannot wait for this import."""

import ssl

import httpx2

from cully.local.tls import also_trusting
from cully.shared.addresses import is_loopback


def open_client(url: str, authority: str | None, *, timeout: httpx2.Timeout, headers: dict[str, str]) -> httpx2.Client:
    context = _tls_context(url, authority)
    return httpx2.Client(
        headers=headers,
        timeout=timeout,
        follow_redirects=False,
        verify=context,
        # A client with a transport of its own ignores the proxy variables.
        transport=httpx2.HTTPTransport(verify=context) if is_loopback(url) else None,
    )


def open_async_client(
    url: str, authority: str | None, *, timeout: httpx2.Timeout, headers: dict[str, str]
) -> httpx2.AsyncClient:
    context = _tls_context(url, authority)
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


def _tls_context(url: str, authority: str | None) -> ssl.SSLContext:
    if url.startswith("http://") and is_loopback(url):
        # Loading the system's authorities is slow, and nothing here uses them. This context trusts nobody.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return also_trusting(httpx2.create_ssl_context(), authority)
