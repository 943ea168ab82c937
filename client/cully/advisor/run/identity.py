"""Which session is this terminal's. Only the agent's own word counts: never the folder, never the time."""

from collections.abc import Callable

from cully.local.terminal_mark import marked_session
from cully.session.agents import load_agent


class Unidentified(Exception):
    """Says why, in words for the panel."""


def session_in_terminal(agent: str, variable: str, title: Callable[[], str]) -> str:
    ref = marked_session(agent, load_agent(agent).terminal_sign(variable, title))
    if ref is None:
        raise Unidentified("No hook has reported it. Send a prompt, or run `cully status`.")
    return ref
