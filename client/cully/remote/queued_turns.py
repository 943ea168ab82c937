"""Captured turns that wait for the server. They wait apart from notes, which they must never crowd out."""

import contextlib
import json
import os
import time

from cully.local.credentials import SignIn
from cully.local.home import write_private
from cully.remote import transport
from cully.shared.errors import RUN_STATUS, CullyError
from cully.shared.wire import routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cully.shared.wire.notes import Turn

MOST_TURNS = 1_000
_SECONDS = 10


class TurnQueue:
    """The hooks have one, and the gateway another: each is sent with its own token."""

    def __init__(self, sign_in: SignIn, owner: str = "hooks") -> None:
        self._folder = sign_in.member_path("turns", owner)

    def add(self, turn: "Turn", agent: str, origins: list[str]) -> None:
        """`turn` is masked already. `origins` are the names of the repositories that it may speak of."""
        if len(self.waiting()) >= MOST_TURNS:
            raise CullyError(f"{MOST_TURNS:,} turns are queued already, so this one is lost.", RUN_STATUS)
        dated = turn | {"date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
        entry = {"version": 1, "agent": agent, "origins": origins, "turn": dated}
        write_private(os.path.join(self._folder, f"{time.time_ns()}-{os.urandom(4).hex()}.json"), json.dumps(entry))

    def waiting(self) -> list[str]:
        """Their files, oldest first."""
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [os.path.join(self._folder, name) for name in sorted(names) if name.endswith(".json")]

    def send(self, path: str, sign_in: SignIn, is_off: "Callable[[str], bool]" = lambda name: False) -> None:
        """The server keeps a turn once, however often it comes. One that cannot be sent is set aside."""
        with contextlib.suppress(FileNotFoundError):
            try:
                with open(path, encoding="utf-8-sig") as file:
                    entry = json.load(file)
                if any(map(is_off, entry["origins"])):
                    raise transport.Refused("Cully was switched off after this turn was queued.")
                transport.call(sign_in, routes.capture_turn(entry["turn"]), agent=entry["agent"], seconds=_SECONDS)
            except (transport.Refused, ValueError, LookupError, TypeError):
                os.replace(path, path.removesuffix(".json") + ".refused")
            else:
                os.unlink(path)
