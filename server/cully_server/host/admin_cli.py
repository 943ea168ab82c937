"""The `cully admin` commands that run in the server's own shell, and need no sign-in."""

import json
import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cully.shared.errors import CullyError
from cully_server.host.options import AsJson, DataDir, server_settings

if TYPE_CHECKING:
    from cully_server.base.settings import Settings
    from cully_server.host.backup.whole_database import Summary
    from cully_server.identity.restored import HeldSignIns


def register(admin: typer.Typer) -> None:
    for command in (recover, backup, restore, admit):
        admin.command()(command)


def recover(
    name: Annotated[str | None, typer.Argument(help="A member's name.", show_default="the first admin")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Print a new token for an admin or another member.

    Run it on the server's machine. It needs no sign-in.
    """
    settings = _prepare(data_dir)
    import asyncio

    from cully_server.host import shell

    with shell.database_url(settings) as url:
        member = asyncio.run(shell.recover(url, settings, name))
    print(member.model_dump_json(exclude={"projects"}) if as_json else member.token)


def backup(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A new file, or `-` for standard output.")],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write the whole database to a private file.

    Run it on the server's machine, whether or not the server is running.

    The file holds everyone's private notes and is not encrypted. It leaves out config.toml and the model's files. It
    never replaces another file, and `gzip -t < FILE` checks it. If you pipe `-` to another program, check the exit
    code, because a failed backup leaves a cut-off stream that cannot be restored.

    It needs neither `pg_dump` nor a superuser. With --json, it prints `file`, `schema_revision`, `created_at`, `rows`
    for each table, and `skipped_tables`, as `cully admin restore` does.
    """
    settings = _prepare(data_dir)
    from cully_server.host import shell

    summary = shell.back_up_to(file, settings)
    piped = file == "-"
    text = f"Backed up {_contents(summary)} to {'standard output' if piped else file}."
    print(_as_json(file, summary) if as_json else text, file=sys.stderr if piped else sys.stdout)


def restore(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A backup, or `-` for standard input.")],
    keep_sign_ins: Annotated[
        bool, typer.Option("--keep-sign-ins", help="Admit its sign-ins at once, even any that were revoked since.")
    ] = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Fill an empty database from a backup.

    Run it on the server's machine, before the server's first start.

    It either restores everything or changes nothing, and it opens the backups of every earlier release. Tables of your
    own in Cully's schema are left out. Sign-ins are held until `cully admin admit`.
    """
    settings = _prepare(data_dir)
    from cully_server.host import shell
    from cully_server.host.process import data_dir_flag
    from cully_server.host.welcome import cully_command

    summary = shell.restore_from(file, settings, keep_sign_ins=keep_sign_ins)
    if as_json:
        print(_as_json(file, summary))
        return
    print(f"Restored {_contents(summary)}, as of {summary.created_at:%Y-%m-%d %H:%M} UTC.")
    if summary.skipped_tables:
        print(f"Left out tables that are not Cully's: {', '.join(summary.skipped_tables)}.")
    folder = "" if settings.database_url else data_dir_flag(settings.data_dir)
    if keep_sign_ins:
        print("Members' sign-ins work as they did then. Next, start the server:")
    else:
        print("Its sign-ins are held, since some may have been revoked after that. To see and admit them:")
        print(f"  {cully_command()} admin admit{folder}\nTo start the server, before or after that:")
    print(f"  {cully_command()} serve{folder}")


def admit(
    left_out: Annotated[
        list[str] | None,
        typer.Option("--except", metavar="NAME", help="Disable this member, or end this invitation. Repeatable."),
    ] = None,
    revoked: Annotated[
        list[int] | None, typer.Option("--revoke", metavar="ID", help="End this one token. Repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the list, and admit nobody.")] = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the sign-ins that a restore holds, and admit them.

    Run it on the server's machine, whether or not the server is running.

    A held sign-in gets 503, and works again once it is admitted. A token from `cully admin recover` is not held, so you
    can correct roles and projects before you admit anyone.
    """
    settings = _prepare(data_dir)
    import asyncio

    from cully_server.host import shell

    with shell.database_url(settings) as url:

        def run(*, dry_run: bool) -> "HeldSignIns | None":
            return asyncio.run(shell.admit(url, settings, left_out or [], revoked or [], dry_run=dry_run))

        sign_ins = run(dry_run=dry_run or not yes)
        if not as_json:
            print(_listing(sign_ins) if sign_ins else "No sign-in is held.")
        if sign_ins and not (yes or dry_run):
            _confirm_admission(as_json)
            run(dry_run=False)
    admitted = bool(sign_ins) and not dry_run
    if as_json:
        listed = sign_ins.model_dump() if sign_ins else {"members": [], "invitations": []}
        print(json.dumps({"admitted": admitted, **listed}))
    elif admitted:
        print("Admitted." + (f" Left out: {', '.join(left_out)}." if left_out else ""))


def _listing(sign_ins: "HeldSignIns") -> str:
    ways = {"browser": "browser session", "oauth": "MCP client's grant"}
    lines = ["Admitting lets these in, with the roles and project access that they had at the backup:"]
    for member in sign_ins.members:
        lines.append(f"  {member.name} ({member.role})")
        lines += [f"    company account at {member.provider}"] if member.provider else []
        lines += [
            f"    {each.id}: {ways.get(each.origin, f'{each.kind} token')}, {each.label}" for each in member.tokens
        ]
    lines += [f"  {each.name} ({each.role}), invited by {each.invited_by}" for each in sign_ins.invitations]
    return "\n".join(lines)


def _confirm_admission(as_json: bool) -> None:
    choices = "Leave someone out with `--except NAME`, or one token with `--revoke ID`."
    if as_json or not sys.stdin.isatty():
        raise CullyError("There is no terminal on which to ask, so nobody was admitted.", f"Add --yes. {choices}")
    if not typer.confirm("Admit them all?"):
        raise CullyError("Nobody was admitted.", choices)


def _prepare(data_dir: object) -> "Settings":
    settings = server_settings(data_dir=data_dir)
    from cully_server.base.logs import configure_logging

    configure_logging("warning")
    # By default this signal would skip the clean-up, and leave half a backup on the disk.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return settings


def _contents(summary: "Summary") -> str:
    counts = {noun: summary.rows.get(f"{noun}s", 0) for noun in ("note", "member")}
    return " and ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())


def _as_json(file: str, summary: "Summary") -> str:
    return json.dumps({"file": file, **summary.model_dump(mode="json")})
