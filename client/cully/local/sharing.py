"""A server of one's own lets others in. The server does this for its own machine, so that no hook has to have run."""

import json
import os

from cully.local.credentials import SignIn
from cully.local.home import write_private
from cully.shared.errors import CullyError
from cully.shared.projects import GLOBAL


def narrow_everywhere(sign_in: SignIn, projects: list[str]) -> None:
    """A rule for everywhere comes to cover only these projects. Once: a later one is made for a team's server."""
    mark, path = sign_in.server_path("shared"), sign_in.server_path("enabled.json")
    if os.path.exists(mark):
        return
    try:
        with open(path, encoding="utf-8-sig") as file:
            saved = json.load(file)
        others = [rule for rule in saved["rules"] if rule != ["*", True]]
    except FileNotFoundError:
        pass
    except (ValueError, LookupError, TypeError) as error:
        raise CullyError(f"{path} cannot be read.", "Delete it, then run `cully enable`.") from error
    else:
        if others != saved["rules"]:
            rules = [*([name, True] for name in projects if name != GLOBAL), *others]
            write_private(path, json.dumps(saved | {"rules": rules}) + "\n")
    write_private(mark, "")
