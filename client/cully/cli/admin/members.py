"""`cully admin invite`, `invitation` and `member`."""

import contextlib
import shlex
import sys
from typing import Annotated, Unpack

import typer

from cully.cli import output
from cully.cli.inputs import Json
from cully.local.credentials import current_sign_in
from cully.local.sharing import narrow_everywhere
from cully.remote.api import Api, member_in_path
from cully.remote.enablement import EVERYWHERE, Enablement
from cully.shared.addresses import is_loopback
from cully.shared.errors import CullyError
from cully.shared.projects import GLOBAL
from cully.shared.wire import routes
from cully.shared.wire.identity import AddedMember, IssuedInvitation, Member, MemberChanges, NewInvitation, NewMember

_ROLES = "admin, member or viewer."
_MOST_PROJECTS_SHOWN = 20
_WAYS_IN = {"token": "token", "browser": "a browser only", None: "nothing: see `cully admin recover`"}

NewName = Annotated[str, typer.Argument(metavar="NAME", help="Shown as the author of their notes.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="Their name, as listed.")]
Role = Annotated[str, typer.Option(help=_ROLES)]
Share = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PROJECT",
        help="For the first person you let in: a project to share, or `'*'`; may be repeated. The others stay yours.",
    ),
]


def register(admin: typer.Typer) -> None:
    admin.command()(invite)
    invitation = typer.Typer(help="List and revoke invitations.", no_args_is_help=True)
    invitation.command("list")(list_invitations)
    invitation.command("revoke")(revoke_invitation)
    admin.add_typer(invitation, name="invitation")
    member = typer.Typer(help="Add, list, change and disable members.", no_args_is_help=True)
    member.command("add")(add_member)
    member.command("list")(list_members)
    member.command("role")(change_role)
    member.command()(disable)
    member.command()(enable)
    member.command()(unlink)
    admin.add_typer(member, name="member")


def invite(
    name: NewName,
    role: Role = "member",
    days: Annotated[int | None, typer.Option(help="How long it can be used, up to 30. Default: 7.")] = None,
    share: Share = None,
    as_json: Json = False,
) -> None:
    """Make a single-use link with which a new member joins.

    It prints the commands that install the client, sign in and set up. Whoever holds the link can use it, so send it
    privately. The printed install line stops working when the server's client changes, but the link's page shows the
    current one.

    The link holds the server's CULLY_PUBLIC_URL, or else the address that you signed in to. A second invitation for a
    name replaces the first. Your open invitations end if you are demoted or disabled.
    """
    with Api() as api:
        body = NewInvitation(name=name, role=role, days=days, share=share or _ask_what_to_share(api, as_json))
        invited = api.call(routes.invite(body))
    if as_json:
        output.as_json(invited)
    else:
        output.say(f" {invited['name']} ({invited['role']}).", label="Invited", color="green")
        output.say(f"Send them this privately. It works once, until {output.local_time(invited['expires_at'])}:")
        steps = [invited.get("install"), f"cully login {invited['url']}", "cully setup"]
        output.say("".join(f"\n  {step}" for step in steps if step) + "\n")
        output.say("They need uv (https://docs.astral.sh/uv/). In a browser, the link shows the steps, up to date.")
        _say_what_they_see(invited["projects"])
    _say_what_stays_yours(invited)
    _warn_of_sharing(invited["url"])


def list_invitations(as_json: Json = False) -> None:
    """List the invitations that can still be used."""
    with Api() as api:
        reply = api.call(routes.list_invitations())
    if as_json:
        output.as_json(reply)
    elif not reply["invitations"]:
        output.remark("No invitation is open. `cully admin invite NAME` makes one.")
    else:
        rows = (
            (each["name"], each["role"], each["invited_by"], output.local_time(each["expires_at"]))
            for each in reply["invitations"]
        )
        output.table(("Name", "Role", "Invited by", "Expires"), rows)


def revoke_invitation(name: Name, as_json: Json = False) -> None:
    """End an invitation before it is used."""
    with Api() as api:
        api.send(routes.withdraw_invitation(member_in_path(name)))
    if as_json:
        output.as_json({"revoked": name})
    else:
        output.say(f" the invitation for {name}.", label="Revoked", color="green")


def add_member(name: NewName, role: Role = "member", share: Share = None, as_json: Json = False) -> None:
    """Add a member, such as a bot, and show their token once."""
    with Api() as api:
        body = NewMember(name=name, role=role, share=share or _ask_what_to_share(api, as_json))
        member = api.call(routes.add_member(body))
    if as_json:
        output.as_json(member)
    else:
        output.say(f" {member['name']} ({member['role']}).", label="Added", color="green")
        output.say(f"Their token, shown this once:\n\n  {member['token']}\n")
        output.say(f"They give it to: cully login {api.url} --token-stdin")
        _say_what_they_see(member["projects"])
    _say_what_stays_yours(member)
    _warn_of_sharing(api.url)


def list_members(as_json: Json = False) -> None:
    """List the members and their roles."""
    with Api() as api:
        reply = api.call(routes.list_members())
    if as_json:
        output.as_json(reply)
    else:
        output.table(("Name", "Role", "Added", "Last seen", "Signs in by"), map(_row, reply["members"]))


def change_role(
    name: Name, role: Annotated[str, typer.Argument(metavar="ROLE", help=_ROLES)], as_json: Json = False
) -> None:
    """Change a member's role.

    It holds at once, for all their tokens.
    """
    member = _change(name, role=role)
    if as_json:
        output.as_json(member)
    else:
        output.say(f" {member['name']}'s role to {member['role']}.", label="Changed", color="green")


def disable(name: Name, as_json: Json = False) -> None:
    """Shut a member out.

    All their tokens and sessions end. Their notes stay.
    """
    member = _change(name, disabled=True)
    if as_json:
        output.as_json(member)
    else:
        ended = "Their tokens and sessions have ended, and their notes stay."
        output.say(f" {member['name']}. {ended}", label="Disabled", color="green")


def enable(name: Name, as_json: Json = False) -> None:
    """Let a disabled member sign in again.

    No token comes back. A member with a company account runs `cully login`. Any other needs a token from `cully admin
    recover` in the server's shell: an admin cannot make one, since it would open their private notes.
    """
    member = _change(name, disabled=False)
    if as_json:
        output.as_json(member)
        return
    output.say(f" {member['name']}. Tokens that were ended stay ended.", label="Enabled", color="green")
    if member["provider"]:
        output.say("They come back with `cully login`.")
    elif not member["way_in"]:
        output.say(f"For a new one, run in the server's shell: cully admin recover {shlex.quote(member['name'])}")


def unlink(name: Name, as_json: Json = False) -> None:
    """Unlink a member from their company account.

    They can then link another. Until they do, their tokens work with no sign-in period, even those that had stopped,
    and the old account can join as a new member. For someone who has left, use `disable` instead.
    """
    member = _change(name, unlink=True)
    if as_json:
        output.as_json(member)
        return
    output.say(f" {member['name']} from their company account.", label="Unlinked", color="green")
    if not member["disabled"]:
        output.say("Their tokens work, with no sign-in period, until they link an account from `cully console`.")
    output.say("The old account can join as a new member, if the provider's rules let it in.")


def _change(name: str, **changes: Unpack[MemberChanges]) -> Member:
    with Api() as api:
        return api.call(routes.change_member(member_in_path(name), changes))


def _row(member: Member) -> tuple[str, ...]:
    way_in = (member["email"] or member["provider"]) if member["provider"] else _WAYS_IN[member["way_in"]]
    return (
        *(member["name"], member["role"], output.local_day(member["created_at"])),
        *(output.local_time(member["last_seen_at"]), "disabled" if member["disabled"] else way_in),
    )


def _ask_what_to_share(api: Api, as_json: bool) -> list[str] | None:
    if as_json or not sys.stdin.isatty() or api.call(routes.get_status())["members"] > 1:
        return None
    if api.call(routes.list_invitations())["invitations"]:
        return None
    listed = api.call(routes.list_projects())["projects"]
    names = [project["name"] for project in listed if project["notes"] and project["members"] is None]
    if not names:
        return None
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    output.say("You have been alone on this server. Your projects stay yours, except for those that you share:")
    for number, name in numbered.items():
        output.say(f"  {number}. {name}")
    answer = typer.prompt("Share which? Give numbers, * for all, or Enter for none", default="", show_default=False)
    return [numbered.get(word, word) for word in answer.replace(",", " ").split()]


def _say_what_stays_yours(reply: AddedMember | IssuedInvitation) -> None:
    if (kept := reply.get("kept")) is None:
        return
    if restricted := [name for name in kept if name != GLOBAL]:
        output.remark(f"Restricted to you: {', '.join(restricted)}. `cully admin project open PROJECT` shares one.")
    if GLOBAL in kept:
        output.remark("Your notes in global are private. `cully update ID --visibility team` shares one.")
    # The secret has been made by now, so a file that cannot be read must not make the command fail.
    with contextlib.suppress(CullyError, OSError):
        narrow_everywhere(current_sign_in(), [*reply["projects"], *kept])
        if not _is_on_everywhere():
            output.remark("From here on, a new repository takes `cully enable`, unless a pattern of yours covers it.")


def _is_on_everywhere() -> bool:
    return (EVERYWHERE, True) in Enablement(current_sign_in()).rules


def _say_what_they_see(projects: list[str]) -> None:
    if not projects:
        output.say("They will see the team notes of every project that is not restricted. There is none yet.")
        return
    output.say(f"They will see the team notes of {output.counted(len(projects), 'project')}:")
    for project in projects[:_MOST_PROJECTS_SHOWN]:
        output.say(f"  {project}")
    if len(projects) > _MOST_PROJECTS_SHOWN:
        output.say(f"  and {len(projects) - _MOST_PROJECTS_SHOWN:,} more, which `cully admin project list` shows")
    output.say("To keep one from them, see `cully admin project restrict --help`. Private notes stay private.")


def _warn_of_sharing(url: str) -> None:
    if is_loopback(url):
        output.remark(
            "Warning: that address is loopback, so a teammate on another machine cannot reach it.",
            "Serve Cully at an address that they can reach, and set CULLY_PUBLIC_URL to it: see docs/deployment.md.",
        )
    # The secret has been made by now, so rules that cannot be read must not make the command fail.
    with contextlib.suppress(CullyError, OSError):
        if _is_on_everywhere():
            output.remark(
                "This server is now shared, and Cully is on in every repository on this machine, personal ones too.",
                "To narrow that, run `cully disable '*'`, then `cully enable` in each repository to share, "
                "or `cully enable 'github.com/OWNER/*'`.",
            )
