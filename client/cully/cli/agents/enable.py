"""`cully enable` and `disable`."""

import os
import re
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.account.credentials import send_rules
from cully.cli.inputs import Json
from cully.local.credentials import current_sign_in
from cully.remote.enablement import Enablement, names_in, normalise_pattern
from cully.shared.rules import EVERYWHERE, is_disabled, matches

Pattern = Annotated[
    str | None,
    typer.Argument(
        metavar="PATTERN",
        help="A git remote, where `*` is any text: `'github.com/acme/*'`. `'*'` is everywhere.",
        show_default="this repository",
    ),
]
Listing = Annotated[bool, typer.Option("--list", help="Show where Cully is on and off, and change nothing.")]


def register(app: typer.Typer) -> None:
    for command in (enable, disable):
        app.command()(command)


def enable(pattern: Pattern = None, listing: Listing = False, as_json: Json = False) -> None:
    """Switch Cully on for this repository, or a pattern of remotes.

    The rules belong to the server that this machine is signed in to.

    Cully is off in a repository if any one of its remotes is disabled. If one is a restricted project, notes go to
    that project. To find that out, an enabled repository with several remotes sends their names to the server.

    The agents' token carries these rules, so the server also refuses a save or a search that names another project.
    It cannot see the checkout, and lets `global`, a note's id and a search of all projects through. A plain name that
    is in no `.cully.toml` needs `cully enable NAME`. Tokens from `cully token` or OAuth carry no rules.
    """
    _switch(pattern, on=True, listing=listing, as_json=as_json)
    if pattern is None and not (listing or as_json):
        from cully.cli.imports.hints import tell_what_could_be_imported

        tell_what_could_be_imported(current_sign_in())


def disable(pattern: Pattern = None, listing: Listing = False, as_json: Json = False) -> None:
    """Switch Cully off for this repository, or a pattern of remotes.

    Hooks and agents then send nothing from there. Saved notes stay.
    """
    _switch(pattern, on=False, listing=listing, as_json=as_json)


def _switch(spelling: str | None, *, on: bool, listing: bool, as_json: bool) -> None:
    if listing and spelling is not None:
        raise typer.BadParameter("It changes nothing, so it takes no pattern.", param_hint="--list")
    sign_in = current_sign_in()
    enablement = Enablement(sign_in)
    patterns = [] if listing else _names_here(enablement, on) if spelling is None else [normalise_pattern(spelling)]
    for pattern in patterns:
        enablement.set(pattern, on)
    if as_json:
        rules = [{"pattern": pattern, "enabled": enabled} for pattern, enabled in enablement.rules]
        output.as_json({"url": sign_in.url, "changed": patterns, "rules": rules})
    elif listing:
        _show_rules(enablement, sign_in.url)
    else:
        places = "everywhere" if patterns == [EVERYWHERE] else f"for {', '.join(patterns)}"
        output.say(f" {places}, with {sign_in.url}.", label="Enabled" if on else "Disabled", color="green")
    if patterns:
        send_rules(sign_in)
    if spelling is not None:
        _remark_on_reach(patterns[0], enablement, on)


def _names_here(enablement: Enablement, on: bool) -> list[str]:
    """Off takes every remote, since an agent may name any. On takes the first, and each name that would keep it off."""
    names = names_in(os.getcwd())
    if not on:
        return list(dict.fromkeys([*names.own, *names.routes]))
    return [name for name in names.all if name == names.own[0] or is_disabled(enablement.rules, name)]


def _show_rules(enablement: Enablement, url: str) -> None:
    if not enablement.rules:
        output.remark(f"Cully is enabled nowhere with {url}. Run `cully enable` in a repository.")
        return
    output.table(("Cully", "Remotes"), (("on" if on else "off", pattern) for pattern, on in enablement.rules))
    output.remark("The last rule that matches decides. Where none does, Cully is off.")


def _remark_on_reach(pattern: str, enablement: Enablement, on: bool) -> None:
    still_off = [rule for rule, enabled in enablement.rules if not enabled and matches(pattern, rule)]
    if on and still_off:
        output.remark(f"It stays off for {', '.join(still_off)}, until you enable that by name.")
    host, _, path = pattern.partition("/")
    is_local_name = not path and re.search(r"-[0-9a-f]{8}$", pattern)
    lacks_host = not re.search(r"[.*]", host)
    if not is_local_name and (lacks_host or ("*" not in pattern and "/" not in path)):
        output.remark(
            f"Warning: {pattern} may match no repository. A pattern covers the whole remote, host included, "
            "as in github.com/acme/shop or github.com/acme/*."
        )
