"""Marks a session as due for `cully learn`, and starts the detached worker unless there is one."""

import os
import sys
import time

from cully.local import hook_log
from cully.local.config import client_setting, config_path
from cully.local.detached import start_alone
from cully.local.home import home_path, write_private
from cully.shared.errors import CullyError

IDLE_SECONDS = 5 * 60
# An agent writes its last lines after its last hook.
_SETTLING_SECONDS = 2


def on_pause(agent: str, ref: str, *, ended: bool) -> None:
    """A turn's end counts too, once no other follows it: some agents often report no end of a session."""
    try:
        if _may_be_on() and client_setting("learn") == "on" and sys.platform != "win32":
            _start(ref, time.time() + (_SETTLING_SECONDS if ended else IDLE_SECONDS))
    except (CullyError, OSError) as error:
        hook_log.fault(agent, "learn", error)


def _start(ref: str, due_at: float) -> None:
    write_private(due_path(ref), str(due_at), durable=False)
    start_alone("cully.learning.worker", lock_path())


def due_path(*ref: str) -> str:
    return home_path("learning", "due", *ref)


def lock_path() -> str:
    return home_path("learning", "worker.lock")


def _may_be_on() -> bool:
    """Spares those who leave it off the import of a TOML parser."""
    if os.environ.get("CULLY_LEARN"):
        return True
    try:
        with open(config_path(), "rb") as file:
            return any(b"learn" in line and b'"off"' not in line.partition(b"#")[0] for line in map(bytes.lower, file))
    except OSError:
        return False
