"""With `capture_turns` on, an agent's final reply goes to the server, masked."""

import time

from cully.local import hook_log, time_limits
from cully.local.config import client_setting
from cully.local.journal import Journal, since
from cully.session.events import Replied, Stopped
from cully.shared import limits
from cully.shared.errors import CullyError, TokenRefused, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry
    from cully.shared.wire.notes import Turn

_LEAST_SECONDS = 0.05
# Bounds the time that masking takes. This first cut lies far from the parts that are sent.
_MASKED_CHARS = 40_000


def capture_turn(agent: str, ref: str, journal: Journal, event: Stopped | Replied, began: float) -> None:
    """No failure here may cost the hook its answer."""
    try:
        if event.reply and not event.in_subagent and client_setting("capture_turns") == "on":
            _send(agent, ref, journal, event, began + time_limits.TURN_SECONDS)
    except (CullyError, OSError) as error:
        hook_log.fault(agent, "turn", error)


def _send(agent: str, ref: str, journal: Journal, event: Stopped | Replied, ends: float) -> None:
    from cully.local.credentials import current_sign_in
    from cully.local.git.checkout import check_project_keys
    from cully.remote.enablement import names_in
    from cully.remote.queued_turns import TurnQueue
    from cully.session.client import SessionClient
    from cully.session.repos import repo_of
    from cully.shared.masking import mask_secrets
    from cully.shared.text import estimated_tokens, plain_text, without_middle
    from cully.shared.wire import routes

    entries = journal.entries()
    if estimated_tokens(event.reply[:1_000]) < limits.TURN_LEAST_TOKENS or _is_said_again(entries, event):
        return
    client = SessionClient(agent, ref, journal, event.folder, current_sign_in())
    enablement = client.enablement()
    # A reply can speak of any folder that the agent has open, so each must be enabled.
    folders = (event.folder, *event.other_folders)
    repo, *others = (repo_of(enablement, folder) for folder in folders)
    if repo is None or None in others or client.is_probe:
        return
    check_project_keys(repo.root)
    safe = mask_secrets(plain_text(without_middle(event.reply, _MASKED_CHARS)))[0]
    models = [event.model, *(entry.get("model") for entry in reversed(entries)), agent]
    turn: Turn = {
        "project": repo.project,
        "reply": without_middle(safe, limits.TURN_REPLY_CHARS),
        "model": next(model for model in models if model and isinstance(model, str))[: limits.KEY_CHARS],
        "session_ref": ref,
    }
    seconds = ends - time.monotonic()
    if seconds >= _LEAST_SECONDS and not client.backoff.is_resting():
        try:
            client.call(routes.capture_turn(turn), seconds)
        except (Unreachable, TokenRefused):
            client.backoff.failed()
        else:
            client.backoff.answered()
            client.queue.deliver_in_background()
            return
    origins = [repo.project, *(name for folder in folders for name in names_in(folder).all)]
    TurnQueue(client.sign_in).add(turn, agent, origins)


def _is_said_again(entries: "list[Entry]", event: Stopped | Replied) -> bool:
    """An agent that Cully asked for a handoff ends by repeating its last answer."""
    stops = [entry for entry in since(entries, "prompt") if entry["kind"] == "stop"]
    earlier = stops[:-1] if isinstance(event, Stopped) else stops
    return bool(earlier and earlier[-1].get("asked"))
