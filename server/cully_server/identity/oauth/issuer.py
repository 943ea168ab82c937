"""Whether an address of this server can be an OAuth issuer, and the one resource that it issues tokens for."""

from contextlib import suppress

from pydantic import AnyHttpUrl, BaseModel

from cully.shared.addresses import is_loopback
from cully_server.base.addresses import public_url
from cully_server.base.settings import Settings
from cully_server.identity.oauth.models import Refusal

SCOPE = "notes"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"


class OAuthState(BaseModel):
    on: bool
    reason: str | None = None
    fix: str | None = None


def oauth_state(settings: Settings, server_url: str) -> OAuthState:
    if not settings.mcp_oauth:
        return _off("The setting mcp_oauth is false.", "Set CULLY_MCP_OAUTH=true on the server.")
    if _origin(server_url) != server_url:
        return _off("The server cannot tell its own address.", "Set CULLY_PUBLIC_URL on the server.")
    if not server_url.startswith("https://") and not is_loopback(server_url):
        return _off(
            f"OAuth needs HTTPS or loopback, and {server_url} is neither.",
            "Serve Cully over HTTPS, and set CULLY_PUBLIC_URL to that address. Tokens work either way.",
        )
    return OAuthState(on=True)


def resource_of(server_url: str) -> str:
    return f"{server_url}/mcp"


def check_resource(server_url: str, resource: str | None) -> None:
    """Clients spell it with or without `/mcp` or a last slash, and older ones leave it out."""
    if resource is not None and _origin(resource) != server_url:
        raise Refusal("invalid_target", f"This server issues tokens only for {resource_of(server_url)}.")


def _origin(address: str) -> str | None:
    with suppress(ValueError):
        AnyHttpUrl(address)
        return public_url(address)
    return None


def _off(reason: str, fix: str) -> OAuthState:
    return OAuthState(on=False, reason=reason, fix=fix)
