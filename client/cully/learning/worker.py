"""The detached run that hooks start. It waits until a session is due, mines, and exits when none is left."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from cully.hooks.learn_trigger import IDLE_SECONDS, due_path, lock_path
from cully.llm.options import ModelOptions, client_options
from cully.local import hook_log
from cully.local.config import client_setting
from cully.local.detached import take_lock

_LOOK_SECONDS = 2


def main(lock: int | None) -> None:
    while lock is not None:
        os.set_inheritable(lock, False)
        while marks := _marks():
            if client_setting("learn") != "on":
                _clear(marks)
                return
            # A time too far ahead means that the clock was set back.
            busy = {ref for ref, due_at in marks.items() if 0 < due_at - time.time() <= IDLE_SECONDS}
            due = {ref: due_at for ref, due_at in marks.items() if ref not in busy}
            if not (due and _mine(due, busy)):
                time.sleep(_LOOK_SECONDS)
        os.close(lock)
        # A hook that came just now found the place taken, and started nobody.
        lock = take_lock(lock_path()) if _marks() else None


def _marks() -> dict[str, float]:
    marks = {}
    for path in Path(due_path()).glob("s_" + "?" * 16):
        with suppress(OSError, ValueError):
            marks[path.name] = float(path.read_text(encoding="ascii"))
    return marks


def _clear(marks: dict[str, float]) -> None:
    """But not those of sessions that have gone on since."""
    for ref, _ in marks.items() & _marks().items():
        os.unlink(due_path(ref))


def _options_while_learning() -> ModelOptions:
    return client_options() if client_setting("learn") == "on" else ModelOptions()


def _mine(due: dict[str, float], busy: set[str]) -> bool:
    """False while a run by hand has the model. What a run leaves undone waits for the next session's."""
    from cully.learning.mining import open_mine
    from cully.llm.errors import CapReached
    from cully.llm.ledger import FileLedger
    from cully.llm.model import Model
    from cully.llm.worker import only_worker
    from cully.local.credentials import current_sign_in

    with only_worker() as is_only:
        if not is_only:
            return False
        _clear(due)
        model = Model(client_options(), FileLedger(), _options_while_learning)
        model.destination  # noqa: B018  without a provider, no transcript is read
        with open_mine(current_sign_in()) as mine:
            mine.scan()
            outcome = mine.work(model, mine.batches(busy))
    problem = outcome.stopped_by or next(iter(outcome.problems), None)
    if problem and not isinstance(problem, CapReached):
        hook_log.fault("cully", "learn", problem)
    return True


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except Exception as error:
        hook_log.fault("cully", "learn", error)
