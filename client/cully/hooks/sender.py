"""The detached process that sends the queue when a hook has no time to. It ends with the queue or the first failure."""

import contextlib

from cully.hooks import records
from cully.hooks.offline import Queue
from cully.shared.credentials import current_sign_in
from cully.shared.errors import TokenRefused, Unreachable

_SECONDS = 20


def main() -> None:
    # The sign-in is read anew for each round, so that a logout ends the sending.
    with contextlib.suppress(Unreachable, TokenRefused):
        while (queue := Queue(current_sign_in())).waiting():
            queue.deliver(_SECONDS, most=1)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        records.fault("cully", "queue", error)
