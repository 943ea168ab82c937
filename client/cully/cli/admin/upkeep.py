"""`cully admin audit` and `cully admin reindex`."""

from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json
from cully.remote.api import Api
from cully.shared.wire import routes
from cully.shared.wire.identity import AuditQuery


def register(admin: typer.Typer) -> None:
    for command in (audit, reindex):
        admin.command()(command)


def audit(
    member: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only what this member did, and what was done to them.")
    ] = None,
    action: Annotated[str | None, typer.Option(help="Such as member.role, or its first part, such as token.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="A date, or an age such as 7d.")] = None,
    limit: Annotated[int | None, typer.Option(help="Events on a page. Default: 50.")] = None,
    cursor: Annotated[int | None, typer.Option(help="From the previous page.")] = None,
    as_json: Json = False,
) -> None:
    """Show sign-ins, changes of rights, erasures and exports.

    The newest come first. Actions begin with words such as sign_in, member, invitation, token, project, setting,
    note, import or export. `token.reused` means that an MCP client's code or spent refresh token was used again,
    which ended its access.
    """
    query = AuditQuery(member=member, action=action, since=since, limit=limit, cursor=cursor)
    with Api() as api:
        page = api.call(routes.read_audit(query))
    if as_json:
        output.as_json(page)
    elif not page["entries"]:
        output.remark("No entries match.")
    else:
        columns = ["Who", "Action", "Target", "From", "Detail"]
        rows = (
            [
                cell or "-"
                for cell in (
                    output.local_time(e["at"]),
                    e["actor"],
                    e["action"],
                    e["target"],
                    e["address"],
                    e["detail"],
                )
            ]
            for e in page["entries"]
        )
        output.table(("When", *columns), rows)
        if page["next_cursor"]:
            output.remark(f"There are more: add --cursor {page['next_cursor']}.")


def reindex(as_json: Json = False) -> None:
    """Rebuild the text and vector indexes from the notes.

    The server does it in the background.
    """
    with Api() as api:
        started = api.call(routes.reindex())
    if as_json:
        output.as_json(started)
    else:
        output.say(" rebuilding both indexes. Search keeps working.", label="Started", color="green")
        output.say("`cully status` shows the progress.")
