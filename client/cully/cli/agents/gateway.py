"""`cully gateway`."""

import contextlib
from importlib.util import find_spec
from typing import Annotated
from urllib.parse import urlsplit

import typer

from cully.cli import output
from cully.cli.account.credentials import ensure_gateway_token
from cully.cli.inputs import AllowHttp, Project, chosen_project
from cully.local.credentials import SignIn, current_sign_in
from cully.remote.api import Api, server_url
from cully.shared.addresses import is_exposed, plain_http_allowed
from cully.shared.errors import CullyError, Unreachable
from cully.shared.limits import PUSH_QUERY_CHARS
from cully.shared.projects import normalise_project
from cully.shared.wire import routes

_CHECK_SECONDS = 3


def register(app: typer.Typer) -> None:
    app.command()(gateway)


def gateway(
    upstream: Annotated[
        str, typer.Option(metavar="URL", help="The provider, such as https://api.openai.com or localhost:11434.")
    ],
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On 127.0.0.1. 0 picks a free one.")] = 8766,
    project: Project = None,
    no_capture: Annotated[bool, typer.Option("--no-capture", help="Recall only: keep no turn.")] = False,
    allow_http: AllowHttp = False,
) -> None:
    """Give any OpenAI-compatible client Cully's memory.

    Matching notes go to the provider with each chat completion, and each finished turn is kept as your private note.
    """
    if not find_spec("uvicorn"):
        raise CullyError(
            "The gateway's libraries are not installed.",
            'In a clone of Cully, run `uv tool install --reinstall ".[gateway]"`.',
        )
    from cully.gateway.memory import RECALL_CHARS, Memory
    from cully.gateway.proxy import Proxy
    from cully.gateway.serving import HOST, Gateway, listen
    from cully.gateway.upstream import upstream_base

    base, name = upstream_base(upstream), normalise_project(chosen_project(project))
    if is_exposed(base) and not (allow_http or plain_http_allowed()):
        raise CullyError(
            f"{base} is plain HTTP to another machine, where your key, chats and notes could be read.",
            "Start the address with https://. On a network that you trust, add --allow-http.",
        )
    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        port, provider = listener.getsockname()[1], urlsplit(base)
        if provider.hostname in (HOST, "localhost") and provider.port == port:
            raise CullyError("`--upstream` is the gateway's own address.", "Give the gateway another `--port`.")
        sign_in = _checked_sign_in()
        proxy = Proxy(base, Memory(sign_in, name, output.remark, captures=not no_capture), output.remark)
        if is_exposed(base):
            output.remark(f"Warning: {base} is plain HTTP, so your key, chats and notes travel unencrypted.")
        turns = "No turn is kept." if no_capture else "Each finished turn, masked, is kept as your private note."
        output.say(
            f"To the provider, {base}:\n"
            f"  Your client's requests and key, and up to {RECALL_CHARS:,} characters of matching notes\n"
            f"  from {name} and global, your private ones too.\n"
            f"To Cully, {sign_in.url}:\n"
            f"  Up to {PUSH_QUERY_CHARS} masked characters of each prompt, to search with.\n"
            f"  {turns}\n"
        )
        output.say(f"http://{HOST}:{port}/v1", label="Base URL for your client: ", color="green")
        output.say("Ctrl-C stops the gateway.")
        Gateway(proxy).run([listener])


def _checked_sign_in() -> SignIn:
    """A refused token stops the start. A server that is down does not."""
    sign_in = current_sign_in()
    try:
        with Api(seconds=_CHECK_SECONDS) as api:
            caller = api.call(routes.get_status())["caller"]
        ensure_gateway_token(sign_in, caller)
    except Unreachable as error:
        output.remark(f"Warning: {error}", "Chats go on without memory until it answers.")
    sign_in.url = server_url(sign_in.url)
    return sign_in
