"""The guard for an agent that calls the server directly: its token carries the rules of its machine."""

from collections.abc import Sequence

from cully.shared import rules
from cully.shared.projects import GLOBAL, is_remote
from cully_server.base.errors import Forbidden


def must_be_enabled(enablement: Sequence[rules.Rule], given: str, known_as: Sequence[str]) -> None:
    """`known_as` are the names of the project that `given` means, if there is one."""
    if given == GLOBAL:
        allowed = not rules.is_disabled(enablement, GLOBAL)
    elif known_as or is_remote(given):
        allowed = rules.allow(enablement, [given, *known_as])
    else:
        # An agent may well call a disabled github.com/ann/diary just `diary`.
        meant = [pattern for pattern, _ in enablement if pattern.endswith(f"/{given}")]
        allowed = rules.is_enabled(enablement, given) and rules.allow(enablement, [given, *meant])
    if not allowed:
        raise Forbidden(
            f"Cully is not enabled for {given} on this machine, so nothing was saved or searched.",
            "Do not retry under another name, unless it is this repository's full git remote. "
            f"The user can switch it on with `cully enable {given}`, or with `cully enable` in the repository.",
        )
