"""Runs in the agent's pane, and is to the agent what a shell would be: it sees it stop, and end."""

import json
import os
import select
import signal
import subprocess
import sys
import tty

from cully.advisor.run.exchange import Exchange

_WAIT_SECONDS = 2


def main(exchange: Exchange) -> None:
    request = json.loads(exchange.request.read_text())
    exchange.request.unlink()
    tmux = [request["tmux"], "-u", "-S", str(exchange.socket)]
    # The agent's own `tmux` commands must reach the user's tmux, not ours.
    environment = {name: value for name, value in (os.environ | request["variables"]).items() if value is not None}
    exchange.exit_code.write_text(str(_run(request["command"], environment, tmux, exchange)))
    _wait_until_drawn()
    with exchange.screen.open("wb") as screen:
        subprocess.run([*tmux, "capture-pane", "-p", "-e", "-J", "-S", "-", "-t", "%0"], stdout=screen, check=False)


def _run(command: list[str], environment: dict[str, str], tmux: list[str], exchange: Exchange) -> int:
    try:
        agent = subprocess.Popen(command, env=environment, process_group=0, preexec_fn=_take_the_terminal)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 126
    exchange.pid.write_text(str(agent.pid))
    while os.WIFSTOPPED(status := os.waitpid(agent.pid, os.WUNTRACED)[1]):
        subprocess.run([*tmux, "suspend-client"], check=False)
    return os.waitstatus_to_exitcode(status)


def _wait_until_drawn() -> None:
    """tmux answers a question about the cursor only after all that was printed before it."""
    _take_the_terminal()
    tty.setraw(0)
    os.write(1, b"\x1b[6n")
    while select.select([0], [], [], _WAIT_SECONDS)[0] and os.read(0, 1) not in (b"R", b""):
        pass


def _take_the_terminal() -> None:
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(0, os.getpid())
    for stop in (signal.SIGTTOU, signal.SIGTTIN, signal.SIGTSTP):
        signal.signal(stop, signal.SIG_DFL)


if __name__ == "__main__":
    main(Exchange(sys.argv[1]))
