"""Runs in the panel's pane."""

import subprocess
import sys

from cully.advisor.panel.app import Panel
from cully.advisor.run.identity import session_in_terminal
from cully.advisor.state import SessionState, read_state


def main(agent: str, mark: str, tmux: str, socket: str) -> None:
    def title() -> str:
        ask = [tmux, "-u", "-S", socket, "display-message", "-p", "-t", "%0", "#{pane_title}"]
        return subprocess.run(ask, stdin=subprocess.DEVNULL, capture_output=True).stdout.decode(errors="replace")

    def read() -> SessionState:
        return read_state(session_in_terminal(agent, mark, title))

    Panel(read).run(mouse=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
