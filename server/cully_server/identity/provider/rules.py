"""Who of the provider's people may sign in, and with which role."""

from typing import Any

from cully_server.base.errors import Forbidden, echo
from cully_server.base.settings import Settings
from cully_server.identity.access import Role

GOOGLE = "https://accounts.google.com"

Claims = dict[str, Any]


def text(claims: Claims, name: str) -> str:
    value = claims.get(name)
    return value if isinstance(value, str) and value.isprintable() and len(value) <= 320 else ""


def verified_address(claims: Claims) -> str | None:
    # Entra sends no `email_verified`; its `xms_edov` says that the domain's owner vouches for the address.
    verified = claims.get("email_verified", claims.get("xms_edov"))
    address = text(claims, "email")
    return address if (verified is True or verified == "true") and address.count("@") == 1 else None


class Rules:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._groups: dict[Role, tuple[str, ...]] = {
            "admin": settings.oidc_admin_groups,
            "member": settings.oidc_member_groups,
            "viewer": settings.oidc_viewer_groups,
        }
        self.use_groups = any(self._groups.values())
        self.exist = self.use_groups or bool(settings.oidc_domains)

    def need_more_than(self, claims: Claims) -> bool:
        """Some providers keep all but the subject out of the ID token."""
        return (
            not claims.keys() & {"name", "preferred_username", "email"}
            or (bool(self._settings.oidc_domains) and verified_address(claims) is None)
            or (self.use_groups and self._settings.oidc_groups_claim not in claims)
        )

    def role(self, claims: Claims) -> Role | None:
        theirs = self._groups_of(claims)
        for role, groups in self._groups.items():
            if any(group in theirs for group in groups):
                return role
        return self._settings.oidc_domain_role if self._domain_fault(claims) is None else None

    def refusal(self, claims: Claims) -> Forbidden:
        if not self.exist:
            return Forbidden(
                "This server lets nobody join by company account alone.",
                "Ask an admin for an invitation, or to set `oidc_domains` or `oidc_member_groups`.",
            )
        faults = [self._domain_fault(claims)] if self._settings.oidc_domains else []
        if self.use_groups:
            claim = self._settings.oidc_groups_claim
            faults.append("it is in no allowed group" if claim in claims else f"the provider sent no `{claim}` claim")
        return Forbidden(
            f"This account may not sign in here: {', and '.join(map(str, faults))}.",
            "Use your company account, or ask an admin for access.",
        )

    def _groups_of(self, claims: Claims) -> list[object]:
        claim, left_out = self._settings.oidc_groups_claim, claims.get("_claim_names")
        if self.use_groups and claim not in claims and isinstance(left_out, dict) and claim in left_out:
            raise Forbidden(
                "This account is in more groups than the provider will list.",
                "Ask an admin to have it send app roles, or only the groups that are assigned to Cully.",
            )
        groups = claims.get(claim)
        return groups if isinstance(groups, list) else [groups]

    def _domain_fault(self, claims: Claims) -> str | None:
        address = verified_address(claims)
        if address is None:
            return "the provider gives no verified address for it"
        domain = address.partition("@")[2]
        # Some letters outside ASCII have an ASCII lower case.
        if not domain.isascii() or domain.lower() not in self._settings.oidc_domains:
            return f"{echo(domain)} is not an allowed domain"
        # A personal Google account can have a verified company address, and keeps it after its owner leaves.
        if claims["iss"] == GOOGLE and text(claims, "hd").lower() not in self._settings.oidc_domains:
            return "it is not in the company's Google Workspace"
        return None
