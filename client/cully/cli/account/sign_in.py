"""`cully login`, `logout` and `console`."""

import contextlib
import os
import sys
from typing import Annotated
from urllib.parse import quote

import typer

from cully.cli import output
from cully.cli.account import new_token
from cully.cli.account.browser import open_page
from cully.cli.account.credentials import (
    REVOKE_SECONDS,
    ensure_agent_token,
    identify,
    readable_sign_in,
    revoke,
    send_rules,
)
from cully.cli.inputs import AllowHttp, Json, chosen_project
from cully.install.launcher import launcher_path
from cully.local.brief_cache import forget_briefs
from cully.local.credentials import SignIn, forget_sign_in, named_authority, save_sign_in
from cully.local.git.config import read_text
from cully.local.home import write_private
from cully.local.record import forget_records
from cully.remote.api import Api, warn_of_plain_http
from cully.remote.queue import Queue
from cully.shared.addresses import is_exposed, plain_http_allowed
from cully.shared.errors import CullyError
from cully.shared.text import age
from cully.shared.wire import routes
from cully.shared.wire.health import CallerStatus
from cully.shared.wire.identity import Token


def register(app: typer.Typer) -> None:
    for command in (login, logout, console):
        app.command()(command)


def login(
    address: Annotated[
        str | None,
        typer.Argument(
            metavar="URL", help="The server's address, or an invitation's link. Default: the present server."
        ),
    ] = None,
    token_stdin: Annotated[
        bool, typer.Option("--token-stdin", help="Use a token from standard input. On a terminal, ask for it.")
    ] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Show the link and the code only.")] = False,
    ca_file: Annotated[
        str | None,
        typer.Option(metavar="PEM", help="A certificate authority to trust too. A copy is kept with the sign-in."),
    ] = None,
    allow_http: AllowHttp = False,
    as_json: Json = False,
) -> None:
    """Sign this machine in to a server.

    Shows a short code to approve in a browser, on any machine. An invitation's link needs no browser.

    Signing in again keeps the agents connected, and does not revoke your earlier token. The copy of --ca-file stays
    until you give another or sign out. Nothing turns the check of certificates off.
    """
    previous = readable_sign_in()
    url, invitation = new_token.address_and_invitation(_present_server(previous) if address is None else address)
    if invitation is not None and token_stdin:
        raise typer.BadParameter("An invitation needs no token.", param_hint="--token-stdin")
    if ca_file and url.startswith("http://"):
        raise CullyError(f"{url} is plain HTTP, where --ca-file has no effect.", "Start the address with https://.")
    if is_exposed(url) and not (allow_http or plain_http_allowed() or (previous and previous.url == url)):
        raise CullyError(
            f"{url} is plain HTTP to another machine, where your token and notes could be read. Nothing was sent.",
            "Start the address with https://. On a network that you trust, add --allow-http.",
        )
    warn_of_plain_http(url)
    authority = named_authority(url, ca_file) or (previous.authority if previous and previous.url == url else None)
    sign_in = SignIn(url, "", authority=authority)
    if token_stdin:
        sign_in.token = new_token.from_the_user()
    elif invitation is None:
        with Api(sign_in, anonymous=True) as api:
            sign_in.token = new_token.from_browser(api, open_it=not no_browser)
    else:
        with Api(sign_in, anonymous=True) as api:
            sign_in.token = new_token.from_invitation(api, invitation)
        _keep_the_only_token(sign_in)
    caller = _settle(sign_in, previous)
    if as_json:
        output.as_json({"url": url, **caller})
    else:
        output.say(f" to {url} as {caller['name']} ({caller['role']}).", label="Signed in", color="green")
    if previous and previous.url != url:
        output.remark(f"This replaces the sign-in to {previous.url}.")
    elif previous and previous.member not in (None, sign_in.member):
        output.remark(f"This replaces the sign-in as {previous.member}.")
    same_server = previous and previous.server_path() == sign_in.server_path()
    if not same_server and (os.path.exists(launcher_path()) or not token_stdin):
        output.remark("Run `cully setup` to connect your agents to this server.")
    _remark_on_overrides()


def logout(
    keep_token: Annotated[
        bool, typer.Option("--keep-token", help="Leave your own token valid, for use elsewhere.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Remove this machine's sign-in, and revoke its tokens."""
    previous, revoked = readable_sign_in(), False
    if previous:
        if not keep_token and sys.stdin.isatty():
            _confirm_if_last_way_in(previous)
        agents = [
            token for token in (previous.agent_token, previous.gateway_token) if token and token != previous.token
        ]
        revoked = revoke(previous, agents if keep_token else [*agents, previous.token]) and not keep_token
        forget_briefs(previous)
    forget_records()
    forget_sign_in()
    if as_json:
        output.as_json({"signed_out_of": previous.url if previous else None, "revoked": revoked})
    else:
        output.say(f"Signed out of {previous.url}." if previous else "This machine is not signed in.")
    if previous and (waiting := Queue(previous).waiting()):
        output.remark(f"Queued, not saved, until you sign in again: {output.counted(len(waiting), 'note')}.")
    if previous and previous.data_dir:
        write_private(previous.server_path("data_dir"), previous.data_dir)
        output.remark("That server is your own: `cully admin recover` gives you a new token for it.")
    _remark_on_overrides()


def console(
    print_only: Annotated[bool, typer.Option("--print", help="Print the link, and open no browser.")] = False,
    as_json: Json = False,
) -> None:
    """Open the server's console in a browser.

    A one-time link signs you in. In a project that has threads, it leads to their board.

    On any page, `/` searches. In a list, `j` and `k` move and Enter opens. In a form, Ctrl+Enter sends and Esc leaves
    the field. A button shows its own key. Searches and trial prompts are in the page's address, so your browser's
    history keeps them. The pages are tested in Chromium only.
    """
    with Api() as api:
        link = api.call(routes.make_browser_link())
        if board := _board_here(api):
            link["url"] += f"?next={quote(board)}"
    if as_json:
        output.as_json(link)
    elif not print_only and open_page(link["url"]):
        output.say(f" {api.url} in your browser. If nothing appeared, add --print.", label="Opened", color="green")
    else:
        output.say(link["url"])
        output.remark(f"This link signs one browser in as you, within {age(link['expires_in'])}. Do not share it.")


def _board_here(api: Api) -> str | None:
    """The path of this folder's board. Whatever keeps it from having one, the front page will do."""
    with contextlib.suppress(CullyError):
        page = api.call(routes.list_threads({"project": chosen_project(None), "all": True, "limit": 1}))
        if page["threads"] and page["project"]:
            return f"/projects/{quote(page['project'])}"
    return None


def _present_server(previous: SignIn | None) -> str:
    if url := os.environ.get("CULLY_URL", "").strip() or (previous and previous.url):
        return url
    raise CullyError(
        "This machine has no server to sign in to again.",
        "Run `cully login URL`, with the server's address or your invitation's link.",
    )


def _keep_the_only_token(sign_in: SignIn) -> None:
    """The invitation is spent, so its token must be kept whatever fails next."""
    try:
        save_sign_in(sign_in)
    except OSError as error:
        output.say(sign_in.token)
        raise CullyError(
            f"You have joined, but the token above cannot be saved ({error}).",
            f"Mend that, then give it to `cully login {sign_in.url} --token-stdin`.",
        ) from error


def _settle(sign_in: SignIn, previous: SignIn | None) -> CallerStatus:
    """Saves the sign-in, with what carries over from the one before. Answers who is signed in."""
    caller = identify(sign_in)
    sign_in.data_dir = read_text(sign_in.server_path("data_dir")) or None
    if previous and (previous.url, previous.server_id) == (sign_in.url, sign_in.server_id):
        sign_in.data_dir = previous.data_dir
        has_made_tokens = previous.agent_token or previous.gateway_token
        if has_made_tokens and previous.member == sign_in.member and _bound_to(previous) == _bound_to(sign_in):
            sign_in.agent_token, sign_in.gateway_token = previous.agent_token, previous.gateway_token
    if os.path.exists(launcher_path()):
        ensure_agent_token(sign_in, caller)
    save_sign_in(sign_in)
    send_rules(sign_in)
    return caller


def _bound_to(sign_in: SignIn) -> list[str] | None:
    """The projects of its token, and so of the agents' token that it made."""
    with contextlib.suppress(CullyError), Api(sign_in) as api:
        tokens = api.call(routes.list_tokens({}))["tokens"]
        return next((each["projects"] for each in tokens if each["current"]), None)
    return None


def _confirm_if_last_way_in(sign_in: SignIn) -> None:
    is_last = False
    with contextlib.suppress(CullyError), Api(sign_in, seconds=REVOKE_SECONDS) as api:
        tokens = api.call(routes.list_tokens({}))["tokens"]
        if [each["current"] for each in tokens if _is_a_lasting_way_in(each)] == [True]:
            is_last = not api.call(routes.get_status())["caller"]["sign_in_by"]
    if is_last and not sign_in.data_dir:
        output.remark(
            "This is your only token without limits. To come back you would need `cully admin recover` on the server."
        )
        if not typer.confirm("Revoke it?", err=True):
            raise CullyError("You are still signed in.", "Keep a copy from `cully token`, then add --keep-token.")


def _is_a_lasting_way_in(token: Token) -> bool:
    has_limits = token["read_only"] or token["expires_at"] or token["projects"] is not None
    return token["kind"] == "person" and token["origin"] in ("made", "login") and not has_limits


def _remark_on_overrides() -> None:
    for name in ("CULLY_URL", "CULLY_TOKEN"):
        if os.environ.get(name):
            output.remark(f"{name} is set, and overrides the saved sign-in.")
