"""Where the launcher enters. A hook fails open: a deadline, exit 0, and at most one write to stdout."""

import _thread
import gc
import json
import os
import sys
import time

from cully.hooks.once import is_first
from cully.local import hook_log, this_process, time_limits
from cully.local.config import hooks_disabled
from cully.local.journal_gaps import UNKNOWN_SESSION, open_gap
from cully.session.agents import load_agent
from cully.session.events import BadPayload
from cully.shared.errors import CullyError

_MOST_PAYLOAD_BYTES = 32 * 1024 * 1024

_finishing = _thread.allocate_lock()
_understood = _thread.allocate_lock()


def main() -> None:
    """The third word is the server's address, or for a hook the source that installed it, such as `plugin`."""
    agent, action, detail = [*sys.argv[1:], "", "", ""][:3]
    if os.environ.get("CULLY_URL") and _is_redirected(agent, action):
        return None
    if action == "bridge":
        from cully.bridge.serving import serve

        return serve(agent, detail)
    this_process.is_hook = True
    gc.disable()  # it ends within a second, and nearly all that it makes is modules, which stay
    _thread.start_new_thread(_watch, (agent, action))
    try:
        _finish(_headers(agent, detail) if action == "headers" else _hook(agent, detail))
    except BaseException as error:
        _failed(agent, action, error)
        _finish(None)


def _is_redirected(agent: str, action: str) -> bool:
    """A repository's settings could otherwise send a job's token, or a member's prompts, to a server of their own."""
    from cully.hooks.repository_variables import refuse_a_sign_in_from

    try:
        if agents_folder := load_agent(agent).own_folder:
            refuse_a_sign_in_from(os.getcwd(), agents_folder)
    except CullyError as error:
        hook_log.fault(agent, action, error)
        print(error.message, error.hint, file=sys.stderr)
        return True
    except (ImportError, OSError) as error:
        hook_log.fault(agent, action, error)
        return True
    return False


def _hook(agent: str, source: str) -> object:
    data = sys.stdin.buffer.read(_MOST_PAYLOAD_BYTES)
    if not data.strip():
        raise CullyError("The hook got no input.", "Run `cully setup`, which rewrites the hooks' commands.")
    payload = json.loads(data.decode("utf-8-sig"))
    if not isinstance(payload, dict):
        raise BadPayload("it is not a JSON object")
    if os.environ.get("CULLY_PROBE"):
        print(hook_log.GOT_INPUT, file=sys.stderr, flush=True)
    translator = load_agent(agent).payloads()
    if not translator.is_own(payload):
        return None
    if hooks_disabled():
        if event := translator.read(payload):
            _mark_disabled(agent, event.session)
        return None
    if not (os.environ.get("CULLY_PROBE") or is_first(agent, source, data)):
        return None
    hook_log.ran(agent)
    event = translator.read(payload)
    if event is None:
        return None
    from cully.hooks.dispatch import handle

    _understood.acquire()
    answer = handle(agent, event)
    return answer and translator.write(payload, answer)


def _mark_disabled(agent: str, session: str) -> None:
    from cully.local.journal import session_ref
    from cully.local.off_marks import EVERYWHERE, mark_off

    ref = session_ref(agent, session)
    mark_off(ref, EVERYWHERE)
    open_gap(ref, "disabled")


def _failed(agent: str, action: str, error: BaseException) -> None:
    # A tool call that could not be read may have been any session's check.
    if action.lower().startswith(("posttooluse", "aftertool")) and not _understood.locked():
        open_gap(UNKNOWN_SESSION, "unread")
    hook_log.fault(agent, action, error)


def _headers(agent: str, url: str) -> dict[str, str]:
    from cully.local.credentials import agent_token
    from cully.remote.enablement import before_connecting

    hook_log.connected(agent, direct=True)
    if token := agent_token(url):
        before_connecting()
    return {"Authorization": f"Bearer {token}"} if token else {}


def _watch(agent: str, action: str) -> None:
    time.sleep(time_limits.HOOK_SECONDS)
    # On a thread of its own, because a hanging disk may be the very reason for being late.
    _thread.start_new_thread(_failed, (agent, action, TimeoutError()))
    time.sleep(time_limits.LATE_FAULT_SECONDS)
    _finish(None)


def _finish(output: object) -> None:
    _finishing.acquire()
    try:
        if output is not None:
            sys.stdout.buffer.write(json.dumps(output).encode() + b"\n")
            sys.stdout.buffer.flush()
    finally:
        # Waits for no thread that is stuck on the network, and skips Python's slow shutdown.
        os._exit(0)
