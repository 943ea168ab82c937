"""The ways in which `cully login` comes by a token: an invitation, a browser's approval, or the user's own."""

import contextlib
import platform
import re
import sys
import threading
import time
from getpass import getpass

from cully.cli import output
from cully.cli.account.browser import open_page
from cully.cli.inputs import stdin_text
from cully.remote.api import Api, server_url
from cully.shared.errors import CullyError, Unreachable
from cully.shared.limits import NAME_CHARS
from cully.shared.wire import routes
from cully.shared.wire.identity import DevicePoll, Joining


def address_and_invitation(typed: str) -> tuple[str, str | None]:
    """The server's address, and the code if this is an invitation's link."""
    typed = typed.strip().removeprefix("<").removesuffix(">")
    # As a host's name, the secret would go to a name server.
    if re.fullmatch(r"cully_[\w-]{20,}", typed):
        raise CullyError(
            "That is a token or an invitation's code, not an address.",
            "Give the invitation's whole link, or run `cully login URL --token-stdin`.",
        )
    link = re.fullmatch(r"(.*[^/])/join/([\w-]*)[/.]?(?:[?#].*)?", typed)
    return (server_url(link[1]), link[2]) if link else (server_url(typed), None)


def machine_label(purpose: str) -> str:
    """What tells this machine's token from the member's others."""
    host = re.sub(r"[^\w-]", "", platform.node().partition(".")[0])
    return f"{purpose} on {host}"[:NAME_CHARS] if host else purpose


def from_the_user() -> str:
    return (getpass("Token: ") if sys.stdin.isatty() else stdin_text()).strip()


def from_invitation(api: Api, code: str) -> str:
    joining: Joining = {"code": code, "label": machine_label("cully login")}
    return str(api.call(routes.join(joining))["token"])


def from_browser(api: Api, *, open_it: bool) -> str:
    request = api.call(routes.begin_device_sign_in({"label": machine_label("cully login")}))
    output.remark(
        f"Your code is {request['user_code']}. Approve it in a browser, on this machine or any other:",
        request["verification_uri_complete"],
        "Waiting. To sign in with a token instead, press Ctrl-C and add --token-stdin.",
    )
    if open_it:
        # A browser named in BROWSER is waited for until it is closed.
        threading.Thread(target=open_page, args=(request["verification_uri_complete"],), daemon=True).start()
    asking: DevicePoll = {"device_code": request["device_code"]}
    ends, state = time.monotonic() + request["expires_in"], "pending"
    while state == "pending" and time.monotonic() < ends:
        time.sleep(request["interval"])
        # The code outlives a restart of the server, or a lost connection.
        with contextlib.suppress(Unreachable):
            answer = api.call(routes.poll_device_sign_in(asking))
            if (state := answer["state"]) == "approved" and answer["token"]:
                return answer["token"]
    cause = "The sign-in was denied in the browser." if state == "denied" else "The code has expired."
    raise CullyError(cause, f"Run `cully login {api.url}` for a new code.")
