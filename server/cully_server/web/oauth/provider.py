"""Cully's authorization service in the shape that the SDK's handlers call. One provider serves one request."""

import math
from typing import Any, cast

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    RefreshToken,
)
from mcp.shared.auth import InvalidRedirectUriError, OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl

from cully_server.base.errors import Unavailable
from cully_server.identity.oauth import redirects
from cully_server.identity.oauth.authorization import Authorization
from cully_server.identity.oauth.issuer import SCOPE, check_resource
from cully_server.identity.oauth.models import Asked, Client, Pair, Refusal


class _Registered(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        if redirect_uri is None:
            return super().validate_redirect_uri(None)
        if not any(redirects.matches(each, redirect_uri) for each in self.redirect_uris or ()):
            raise InvalidRedirectUriError("This client has not registered that redirect_uri.")
        return redirect_uri


class Registrar:
    def __init__(self, authorization: Authorization) -> None:
        self._authorization = authorization

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        client = await self._authorization.register(
            *(client_info.client_id, client_info.client_name, client_info.redirect_uris or []),
            secret=client_info.client_secret,
            refreshes="refresh_token" in client_info.grant_types,
        )
        # The SDK answers with this object, which must say what was registered (RFC 7591, 3.2.1).
        client_info.client_name, client_info.scope, client_info.grant_types = client.name, SCOPE, _grant_types(client)


class Provider:
    """For a client that the endpoint has already identified: the SDK's own check needs secrets stored in clear.

    A token is looked up where it is spent, under a lock, so the SDK's earlier `load` steps only pass it on.
    """

    def __init__(self, authorization: Authorization, server_url: str, client: Client, given: dict[str, str]) -> None:
        self._authorization, self._grants = authorization, authorization.grants
        self._server_url, self._client, self._given = server_url, client, given
        self._registered = _Registered(
            client_id=client.id, redirect_uris=list(map(AnyUrl, client.redirects)), grant_types=_grant_types(client)
        )

    async def authenticate_request(self, request: Any) -> OAuthClientInformationFull:
        return self._registered

    async def get_client(self, client_id: str) -> OAuthClientInformationFull:
        return self._registered

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        asked = Asked(
            issuer=self._server_url,
            client_id=self._client.id,
            client_name=self._client.name,
            redirect=str(params.redirect_uri),
            redirect_was_given=params.redirect_uri_provided_explicitly,
            challenge=params.code_challenge,
            state=params.state,
        )
        # The SDK takes a missing method for S256; RFC 7636, 4.3 makes it `plain`.
        if "code_challenge_method" not in self._given:
            raise AuthorizeError("invalid_request", "code_challenge_method must be S256.")
        try:
            check_resource(self._server_url, params.resource)
            return f"{self._server_url}/consent?request={await self._authorization.ask(asked)}"
        except Refusal as refusal:
            raise AuthorizeError(cast("Any", refusal.code), refusal.description) from None
        except Unavailable as error:
            raise AuthorizeError("temporarily_unavailable", error.message) from None

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        asked = await self._grants.behind_code(authorization_code)
        if asked is None or asked.issuer != self._server_url:
            return None
        redirect, given = AnyUrl(asked.redirect), self._given.get("redirect_uri")
        # The SDK would call this invalid_request; RFC 6749, 5.2 says invalid_grant.
        if given and AnyUrl(given) != redirect:
            raise Refusal("invalid_grant", "redirect_uri is not the one that the code was sent to.")
        return AuthorizationCode(
            code=authorization_code,
            scopes=[SCOPE],
            expires_at=math.inf,  # The database's clock has decided.
            client_id=asked.client_id,
            code_challenge=asked.challenge,
            redirect_uri=redirect,
            redirect_uri_provided_explicitly=asked.redirect_was_given or bool(given),
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return self._answer(await self._grants.redeem(self._client, authorization_code.code))

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken:
        return RefreshToken(token=refresh_token, client_id=self._client.id, scopes=[SCOPE])

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return self._answer(await self._grants.refresh(self._client, self._server_url, refresh_token.token))

    async def load_access_token(self, token: str) -> AccessToken:
        """Only revocation comes here. `Admission` checks the tokens of calls."""
        return AccessToken(token=token, client_id=self._client.id, scopes=[])

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        await self._grants.revoke(self._client, token.token)

    def _answer(self, pair: Pair) -> OAuthToken:
        return OAuthToken(
            access_token=pair.access,
            expires_in=int(self._grants.lifetime.total_seconds()),
            scope=SCOPE,
            refresh_token=pair.refresh if self._client.refreshes else None,
        )


def _grant_types(client: Client) -> list[str]:
    return ["authorization_code", "refresh_token"] if client.refreshes else ["authorization_code"]
