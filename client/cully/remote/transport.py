"""One HTTP call to the server, within a time limit that covers the name lookup and a dripping reply too."""

import contextlib
import json
import time

from cully.local import brief_cache, this_process
from cully.local.credentials import SignIn
from cully.local.time_zone import zone_header
from cully.remote import borrowing, token_rules
from cully.remote.connections import Connection, Opening, in_background
from cully.shared import error_codes
from cully.shared.errors import RUN_STATUS, CullyError, TokenRefused
from cully.shared.errors import Unreachable as Unreachable
from cully.shared.wire import routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cully.remote.connections import Request, Response
    from cully.shared.wire.call import Call, Reply

CALL_ID_HEADER = "Idempotency-Key"
# A hook's own connection, by its route: opened ahead of its first request, or kept in case it has a second.
_kept: dict[str, Connection | Opening] = {}


class TooSlow(Unreachable):
    pass


class Paused(Unreachable):
    """Cully itself said why it cannot serve for now, as with a full disk."""


def away(url: str, status: int, content: bytes) -> Unreachable:
    try:
        problem = json.loads(content) if status == 503 else {}
        return Paused(str(problem["detail"]), str(problem["hint"]), problem.get("code"))
    except (ValueError, LookupError, TypeError):
        return Unreachable(f"The server at {url} answered {status}.", RUN_STATUS)


def open_ahead(sign_in: SignIn, seconds: float) -> None:
    """For a hook that is sure to make a request: the connection's round trips pass while it prepares that."""
    if this_process.is_hook and not _kept and not borrowing.is_offered():
        with contextlib.suppress(ValueError):  # the request words a bad address
            _kept[borrowing.route_of(sign_in)] = Opening(sign_in.url, sign_in.authority, seconds + 1)


def send_rules(sign_in: SignIn, seconds: float) -> None:
    """Gives the agents' token this machine's rules, unless it has them. That takes the person's token."""
    if not token_rules.has_own_agent_token(sign_in):
        return
    rules = token_rules.TokenRules(sign_in)
    if rules.are_due():
        rules.forget()
        route = routes.set_token_enablement(rules.body)
        path, body = f"/api/v1{route.path}", json.dumps(route.asked).encode()
        status, content = _exchange(sign_in, sign_in.token, route.method, path, body, agent="cully", seconds=seconds)
        if status in (502, 503, 504):
            raise away(sign_in.url, status, content)
        rules.answered(accepted=status == 204)


def request(
    sign_in: SignIn,
    token: str,
    method: str,
    path: str,
    body: bytes | None,
    *,
    agent: str,
    seconds: float,
    headers: dict[str, str] | None = None,
    meanwhile: "Callable[[], None]" = lambda: None,
) -> tuple[int, bytes]:
    """Changed rules go first, or the server would judge this call by the old ones. A hook renews others later."""
    ends = time.monotonic() + seconds
    if not this_process.is_hook or token_rules.TokenRules(sign_in).have_changed():
        send_rules(sign_in, seconds)
    seconds = ends - time.monotonic()
    return _exchange(
        sign_in, token, method, path, body, agent=agent, seconds=seconds, headers=headers, meanwhile=meanwhile
    )


def _exchange(
    sign_in: SignIn,
    token: str,
    method: str,
    path: str,
    body: bytes | None,
    *,
    agent: str,
    seconds: float,
    headers: dict[str, str] | None = None,
    meanwhile: "Callable[[], None]" = lambda: None,
) -> tuple[int, bytes]:
    url = sign_in.url
    sent = {"Authorization": f"Bearer {token}", "User-Agent": f"{agent} (cully)", "Content-Type": "application/json"}
    sent |= brief_cache.cached_header(sign_in) | zone_header()
    asked, ends = (method, path, body, sent | (headers or {})), time.monotonic() + seconds
    try:
        response = borrowing.borrowed(sign_in, asked, ends, meanwhile) if this_process.is_hook and not _kept else None
        if response is None and (seconds := ends - time.monotonic()) > 0:
            answered = in_background(lambda: _on_own_connection(sign_in, asked, seconds + 1))
            meanwhile()
            response = answered(ends - time.monotonic())
    except TimeoutError:
        response = None
    except Exception as error:
        raise Unreachable(f"Cannot reach the server at {url} ({cause_of(error)}).", _fix(url, error)) from error
    if response is None:
        raise TooSlow(f"The server at {url} did not answer in time.", RUN_STATUS)
    status, content, outdated = response
    brief_cache.after_reply(sign_in, status, outdated)
    return status, content


def _on_own_connection(sign_in: SignIn, asked: "Request", seconds: float) -> "Response":
    connection = _kept.pop(route := borrowing.route_of(sign_in), None)
    if isinstance(connection, Opening):
        connection = connection.connection()
    elif connection is None or not connection.is_open():
        connection = Opening(sign_in.url, sign_in.authority, seconds).connection()
    response = connection.exchange(asked, seconds)
    if this_process.is_hook:
        _kept[route] = connection
    else:
        connection.close()
    return response


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or type(error).__name__


class Failed(Unreachable):
    """Cully itself answered, with a fault of its own. The input may be the cause."""


class Refused(CullyError):
    """Cully itself refused this input, and would again."""


def call(
    sign_in: SignIn,
    route: "Call[Reply]",
    *,
    agent: str,
    seconds: float,
    call_id: str | None = None,
    as_person: bool = False,
    meanwhile: "Callable[[], None]" = lambda: None,
) -> "Reply":
    """A call under `/api/v1` that has no query. One with a `call_id` takes effect once.

    `meanwhile` runs while the reply is awaited, and must not raise.
    """
    data = None if route.asked is None else json.dumps(route.asked).encode()
    token = sign_in.token if as_person else sign_in.agent_token or sign_in.token
    once = {CALL_ID_HEADER: call_id} if call_id else None
    path = f"/api/v1{route.path}"
    status, content = request(
        sign_in, token, route.method, path, data, agent=agent, seconds=seconds, headers=once, meanwhile=meanwhile
    )
    try:
        reply = {} if status == 204 else json.loads(content)
    except ValueError:
        reply = None
    if status == 401:
        raise TokenRefused(
            f"The sign-in to {sign_in.url} has expired or was ended.",
            f"Run `cully login {sign_in.url}`.",
            reply.get("code") if isinstance(reply, dict) else None,
        )
    if isinstance(reply, dict) and status < 300:
        return reply  # type: ignore[return-value]
    if isinstance(reply, dict) and status in (400, 403, 404, 409, 413) and "hint" in reply:
        raise Refused(str(reply.get("detail")), str(reply["hint"]), reply.get("code"))
    if status == 500 and isinstance(reply, dict) and "hint" in reply:
        raise Failed(f"The server at {sign_in.url} failed on this call.", "Its log has the cause.", error_codes.FAILED)
    if status == 413:
        raise Refused(
            f"A proxy in front of {sign_in.url} takes no request of this size.",
            "Ask its admin to allow 1 MB.",
            error_codes.TOO_LARGE,
        )
    raise away(sign_in.url, status, content)


def _fix(url: str, error: Exception) -> str:
    if url.lower().startswith("https:"):
        from cully.local.tls import tls_fix

        if fix := tls_fix(url, error):
            return fix
    return RUN_STATUS
