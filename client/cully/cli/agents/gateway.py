"""`cully gateway`."""

import contextlib
from importlib.util import find_spec
from typing import Annotated
from urllib.parse import urlsplit

import typer

from cully.cli import output
from cully.cli.account.credentials import ensure_gateway_token
from cully.cli.inputs import AllowHttp, Project, chosen_project
from cully.local.credentials import SignIn, current_sign_in, named_authority
from cully.local.installation import how_to_add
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
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port to listen on; 0 picks a free one.")] = 8766,
    project: Project = None,
    no_capture: Annotated[bool, typer.Option("--no-capture", help="Only give notes, and keep no turn.")] = False,
    allow_http: AllowHttp = False,
    shared: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Serve the team of this server. Each caller sends their X-Cully-Token."),
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="With --shared: where to listen.")] = "127.0.0.1",
    server_host: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --shared on a private network: the Host that the server answers to."),
    ] = None,
) -> None:
    """Give any OpenAI-compatible client the team's notes.

    Up to three matching notes from the project and `global`, your private ones too, go to the provider with each chat
    completion. They take at most 2,000 characters. Cully is searched with up to 500 masked characters of the latest
    user message, and gets one second to answer.

    Each finished turn is kept as your private note, with up to 1,000 characters of the message and 4,000 of the
    answer. Failed or cut answers, tool calls and very short turns are not kept. While Cully is down, up to 1,000
    turns wait on disk. Use --no-capture with a client that makes calls of its own, such as for a chat's title.

    Streams and other routes pass through, but `/v1/responses`, `/v1/completions` and a request that is compressed or
    over 64 MiB get no notes. WebSockets are not supported, and calls from a web page or a web view are refused. If
    the provider's URL has no version, leave `/v1` off the client's base URL. HTTPS_PROXY and SSL_CERT_FILE apply to a
    provider on another machine.

    The gateway makes an agent token of its own, which `cully logout` revokes. With CULLY_TOKEN, or if the server is
    down at its first start, it uses the token that it has. The provider's key never goes to Cully.

    With --shared, run it behind a proxy with TLS. Each caller sends X-Cully-Token, X-Cully-Project unless --project
    is given, and optionally X-Cully-Time-Zone. Members can reach every route of the provider, with their own keys. A
    revoked token loses its notes at once, and its calls within a minute. While Cully is down, callers accepted in the
    last hour go on without notes, others get 503, and no turns are queued.
    """
    if not find_spec("uvicorn"):
        raise CullyError("The gateway needs the `gateway` extra, which is not installed.", how_to_add("gateway"))
    from cully.gateway.callers import Callers, OneUser, Team
    from cully.gateway.memory import RECALL_CHARS
    from cully.gateway.proxy import Proxy
    from cully.gateway.server_link import ServerLink
    from cully.gateway.serving import HOST, Gateway, listen
    from cully.gateway.upstream import upstream_base

    if shared is None and (host != HOST or server_host):
        raise CullyError(
            "--host and --server-host are for a shared gateway: this one would give your notes to whoever calls.",
            "Add `--shared URL`, with the server's address.",
        )
    base = upstream_base(upstream)
    _must_be_private(base, "your key, chats and notes", allow_http)
    if shared is None:
        name = normalise_project(chosen_project(project))
    else:
        name, shared = normalise_project(project) if project else "", server_url(shared)
        _must_be_private(shared, "the callers' tokens", allow_http or bool(server_host))
    with listen(port, host) as listener, contextlib.suppress(KeyboardInterrupt):
        port, provider = listener.getsockname()[1], urlsplit(base)
        if provider.hostname in (HOST, "localhost") and provider.port == port:
            raise CullyError("`--upstream` is the gateway's own address.", "Give the gateway another `--port`.")
        callers: Callers
        if shared is None:
            sign_in = _checked_sign_in()
            server, callers = sign_in.url, OneUser(sign_in, name, output.remark, captures=not no_capture)
        else:
            link = ServerLink(shared, named_authority(shared, None), server_host)
            server, callers = shared, Team(link, name, output.remark, captures=not no_capture)
        if is_exposed(base):
            output.remark(f"Warning: {base} is plain HTTP, so your key, chats and notes travel unencrypted.")
        turns = "No turn is kept." if no_capture else "Each finished turn, masked, is kept as your private note."
        output.say(
            f"To the provider, {base}:\n"
            f"  Your client's requests and key, and up to {RECALL_CHARS:,} characters of matching notes\n"
            f"  from {name or 'your project'} and global, your private ones too.\n"
            f"To Cully, {server}:\n"
            f"  Up to {PUSH_QUERY_CHARS} masked characters of each prompt, to search with.\n"
            f"  {turns}\n"
        )
        own = {"0.0.0.0": HOST, "::": "::1"}.get(host, host)
        own = f"[{own}]" if ":" in own else own
        output.say(f"http://{own}:{port}/v1", label="Base URL for your client: ", color="green")
        if shared:
            output.say(
                "Each caller sends their own token in X-Cully-Token, and their project in X-Cully-Project.\n"
                "The gateway speaks plain HTTP: other machines should reach it through a proxy with TLS."
            )
        output.say("Ctrl-C stops the gateway.")
        Gateway(Proxy(base, callers, output.remark), shared=bool(shared)).run([listener])


def _must_be_private(url: str, what: str, allow_http: bool) -> None:
    if is_exposed(url) and not (allow_http or plain_http_allowed()):
        raise CullyError(
            f"{url} is plain HTTP to another machine, where {what} could be read.",
            "Start the address with https://. On a network that you trust, add --allow-http or CULLY_ALLOW_HTTP=1.",
        )


def _checked_sign_in() -> SignIn:
    """A refused token stops the start. A server that is down does not."""
    sign_in = current_sign_in()
    try:
        with Api(seconds=_CHECK_SECONDS) as api:
            caller = api.call(routes.get_status())["caller"]
        ensure_gateway_token(sign_in, caller)
    except Unreachable as error:
        output.remark(f"Warning: {error}", "Chats go on without notes until it answers.")
    sign_in.url = server_url(sign_in.url)
    return sign_in
