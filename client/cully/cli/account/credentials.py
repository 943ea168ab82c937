"""Keeps the saved sign-in's tokens, the person's, the agents' and the gateway's, in step with the server."""

import contextlib
import os

from cully.cli import output
from cully.cli.account.new_token import machine_label
from cully.local.credentials import SignIn, current_sign_in, save_sign_in, saved_sign_in
from cully.remote import token_rules
from cully.remote.api import Api, TokenUnknown
from cully.remote.enablement import Enablement
from cully.shared.errors import CullyError, TokenRefused
from cully.shared.wire import routes
from cully.shared.wire.health import CallerStatus
from cully.shared.wire.identity import NewToken

REVOKE_SECONDS = 5


def agent_sign_in() -> SignIn:
    """The saved sign-in, with a working agent token. Agents may not see this shell's variables."""
    sign_in, saved = current_sign_in(), readable_sign_in()
    if saved and saved.url != sign_in.url:
        raise CullyError(
            f"CULLY_URL names {sign_in.url}, but agents use the saved sign-in, which is for {saved.url}.",
            f"Run `cully login {sign_in.url}`, or unset CULLY_URL.",
        )
    if sign_in.agent_token == sign_in.token:
        sign_in.agent_token = None
    caller = identify(sign_in)
    if saved and (saved.server_id, saved.member) == (sign_in.server_id, sign_in.member):
        sign_in.data_dir, sign_in.agent_token = saved.data_dir, saved.agent_token
        sign_in.gateway_token = saved.gateway_token
    ensure_agent_token(sign_in, caller)
    if saved is None or vars(saved) != vars(sign_in):
        save_sign_in(sign_in)
    send_rules(sign_in)
    return sign_in


def send_rules(sign_in: SignIn) -> None:
    """Tells the server where this machine's agents may work. If it cannot be told, the user is."""
    saved = readable_sign_in()
    if saved and saved.server_path() == sign_in.server_path():
        sign_in = saved  # agents do not see this shell's CULLY_TOKEN
    if not token_rules.has_own_agent_token(sign_in):
        return
    # This folder may go by a name that no rule holds.
    with contextlib.suppress(CullyError):
        Enablement(sign_in, REVOKE_SECONDS).project(os.getcwd())
    try:
        rules = token_rules.TokenRules(sign_in)
        rules.forget()
        with Api(sign_in, seconds=REVOKE_SECONDS) as api:
            api.send(routes.set_token_enablement(rules.body))
    except CullyError as error:
        output.remark(f"The server has not heard where Cully is on, and is told with the next call. {error}")
    else:
        rules.answered(accepted=True)


def ensure_gateway_token(sign_in: SignIn, caller: CallerStatus) -> None:
    """Enablement does not govern the gateway, so it cannot share the agents' token."""
    saved = readable_sign_in()
    if saved and saved.token == sign_in.token and caller["token_kind"] == "person":
        sign_in.gateway_token = _working_token(sign_in, caller, saved.gateway_token, "cully gateway")
        if sign_in.gateway_token != saved.gateway_token:
            saved.gateway_token = sign_in.gateway_token
            save_sign_in(saved)


def drop_agent_token() -> None:
    saved = readable_sign_in()
    if not (saved and saved.agent_token):
        return
    dropped, saved.agent_token = saved.agent_token, None
    save_sign_in(saved)
    if dropped != saved.token:
        revoke(saved, [dropped])


def revoke(sign_in: SignIn, tokens: list[str]) -> bool:
    """Whether they are all gone from the server. If not, the user is told."""
    try:
        for token in tokens:
            with contextlib.suppress(TokenUnknown), Api(_holding(sign_in, token), seconds=REVOKE_SECONDS) as api:
                api.send(routes.revoke_token("current"))
    except CullyError as error:
        output.remark(
            f"Warning: a token is gone from this machine, but was not revoked. {error.message}",
            "To end it later, run `cully token list`, then `cully token revoke ID`.",
        )
        return False
    return True


def identify(sign_in: SignIn) -> CallerStatus:
    with Api(sign_in) as api:
        status = api.call(routes.get_status())
    caller: CallerStatus = status["caller"]
    sign_in.server_id, sign_in.member = status["server_id"], caller["name"]
    return caller


def ensure_agent_token(sign_in: SignIn, caller: CallerStatus) -> None:
    if caller["token_kind"] == "agent":
        sign_in.agent_token = sign_in.token
    else:
        sign_in.agent_token = _working_token(sign_in, caller, sign_in.agent_token, "cully setup")


def _working_token(sign_in: SignIn, caller: CallerStatus, held: str | None, maker: str) -> str:
    if held:
        with contextlib.suppress(TokenRefused):
            agent = identify(_holding(sign_in, held))
            # One that an earlier sign-in made has that sign-in's limits.
            if all(agent.get(limit) == caller.get(limit) for limit in ("read_only", "expires_at")):
                return held
    with Api(sign_in) as api:
        wanted: NewToken = {"kind": "agent", "label": machine_label(maker)}
        return str(api.call(routes.make_token(wanted))["token"])


def readable_sign_in() -> SignIn | None:
    """Signing in or out is the cure for a damaged file, so neither may fail on one."""
    with contextlib.suppress(CullyError):
        return saved_sign_in()
    return None


def _holding(sign_in: SignIn, token: str) -> SignIn:
    return SignIn(sign_in.url, token, sign_in.data_dir, authority=sign_in.authority)
