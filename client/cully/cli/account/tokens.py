"""`cully token`, and its `create`, `list` and `revoke`."""

import math
from datetime import UTC, datetime
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json
from cully.local.credentials import current_sign_in
from cully.remote.api import Api
from cully.shared.wire import routes
from cully.shared.wire.identity import NewToken, Token, TokenQuery

_ORIGINS = {"browser": "browser", "oauth": "MCP client"}


def register(app: typer.Typer) -> None:
    group = typer.Typer(invoke_without_command=True, subcommand_metavar="[COMMAND]")
    group.callback()(token)
    group.command()(create)
    group.command("list")(list_tokens)
    group.command()(revoke)
    app.add_typer(group, name="token")


def token(
    context: typer.Context,
    agent: Annotated[
        bool, typer.Option("--agent", help="Make a new agent token, which cannot erase or administer.")
    ] = False,
    label: Annotated[str | None, typer.Option(help="With --agent: what the new token is for.")] = None,
    as_json: Json = False,
) -> None:
    """Print the current token; or create, list and revoke tokens."""
    if context.invoked_subcommand:
        if agent or as_json or label is not None:
            raise typer.BadParameter(f"Put the options after `{context.invoked_subcommand}`.")
        return
    if label is not None and not agent:
        raise typer.BadParameter("It names a new token, so it needs --agent.", param_hint="--label")
    sign_in = current_sign_in()
    made = None
    if agent:
        with Api() as api:
            made = api.call(routes.make_token({"kind": "agent", "label": label or "cli"}))
    if as_json:
        output.as_json({"url": sign_in.url, "token": sign_in.token} | dict(made or {}))
    else:
        output.say(made["token"] if made else sign_in.token)


def create(
    label: Annotated[str, typer.Argument(metavar="LABEL", help="What it is for, such as ci.")] = "unnamed",
    agent: Annotated[
        bool, typer.Option("--agent", help="An agent's token, which cannot erase, administer or make tokens.")
    ] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="It cannot save or change notes.")] = False,
    projects: Annotated[
        list[str] | None, typer.Option("--project", "-p", help="It reaches only this project; may be repeated.")
    ] = None,
    days: Annotated[float | None, typer.Option(help="It expires after this many days.")] = None,
    as_json: Json = False,
) -> None:
    """Make a token with your rights, or fewer, and print it once.

    A token that is read-only, bound to projects or expiring cannot administer, and passes its limits on to the
    tokens, browser sessions and MCP sign-ins that come from it. A bound token reaches `global` only if you name it,
    and cannot make a project.
    """
    if days is not None and not math.isfinite(days):
        raise typer.BadParameter("Give a number of days, or leave it out.", param_hint="--days")
    limits = NewToken(read_only=read_only or None, projects=projects or None, days=days)
    with Api() as api:
        wanted: NewToken = {"label": label, "kind": "agent" if agent else "person", **limits}
        made = api.call(routes.make_token(wanted))
    if as_json:
        output.as_json({"url": api.url, **made})
    else:
        output.remark(f"Made {made['kind']} token {made['id']}, {made['label']} ({_limits(made)}). It is shown once:")
        output.say(made["token"])


def list_tokens(
    member: Annotated[str | None, typer.Option(metavar="NAME", help="Another member's. For admins.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every member's. For admins.")] = False,
    as_json: Json = False,
) -> None:
    """List your tokens and sessions, with their last use."""
    with Api() as api:
        reply = api.call(routes.list_tokens(TokenQuery(member=member, everyone=everyone or None)))
    if as_json:
        output.as_json(reply)
    elif not reply["tokens"]:
        output.remark(f"{member} has no tokens.")
    else:
        output.table(("Id", "Member", "Kind", "Last used", "Label", "Limits"), map(_row, reply["tokens"]))


def revoke(
    token_id: Annotated[int, typer.Argument(metavar="ID", min=1, help="The token's id, from `cully token list`.")],
    as_json: Json = False,
) -> None:
    """End a token at once: one of yours or, as an admin, anyone's."""
    with Api() as api:
        api.send(routes.revoke_token(str(token_id)))
    if as_json:
        output.as_json({"revoked": token_id})
    else:
        output.say(f" token {token_id}.", label="Revoked", color="green")


def _row(listed: Token) -> tuple[str, ...]:
    return (
        *(str(listed["id"]), listed["member"], _ORIGINS.get(listed["origin"]) or listed["kind"]),
        output.local_time(listed["last_used_at"]),
        *(listed["label"] + (" (this one)" if listed["current"] else ""), _limits(listed)),
    )


def _limits(listed: Token) -> str:
    limits = ["read-only"] if listed["read_only"] else []
    if listed["projects"] is not None:
        limits.append(f"only {', '.join(listed['projects'])}" if listed["projects"] else "reaches no project")
    if ends := listed["expires_at"]:
        is_over = datetime.fromisoformat(ends) <= datetime.now(UTC)
        limits.append(f"{'expired' if is_over else 'expires'} {output.local_time(ends)}")
    return "; ".join(limits) or "no limits"
