"""The detached process that sends the queue when a hook has no time to. It ends with the queue or the first failure."""

import contextlib

from cully.local import hook_log
from cully.local.config import client_setting
from cully.local.credentials import current_sign_in
from cully.remote.enablement import Enablement
from cully.remote.queue import Queue
from cully.remote.queued_turns import TurnQueue
from cully.shared.errors import TokenRefused, Unreachable

_SECONDS = 20


def main() -> None:
    # The sign-in is read anew for each round, so that a logout ends the sending.
    with contextlib.suppress(Unreachable, TokenRefused):
        while (queue := Queue(current_sign_in())).waiting():
            queue.deliver(_SECONDS, most=1)
        while paths := (turns := TurnQueue(sign_in := current_sign_in())).waiting():
            is_wanted = client_setting("capture_turns") == "on"
            turns.send(paths[0], sign_in, Enablement(sign_in).is_switched_off if is_wanted else lambda name: True)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        hook_log.fault("cully", "queue", error)
