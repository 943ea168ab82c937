"""Names a key that has no effect, in the client's file or in this repository's."""

import os
from contextlib import suppress

from cully.cli import output
from cully.local.config import checked_config
from cully.local.git.checkout import check_project_keys, find_root
from cully.local.stray_keys import StrayKey
from cully.shared.errors import CullyError


def check_keys_here() -> None:
    check_project_keys(find_root(os.getcwd()) or os.getcwd())


def warn_of_stray_keys() -> None:
    for check in (checked_config, check_keys_here):
        # A file that cannot be read at all stops the commands that need it.
        with suppress(CullyError, OSError):
            try:
                check()
            except StrayKey as stray:
                output.remark(f"Warning: {stray}")
