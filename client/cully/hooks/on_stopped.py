"""An agent is stopping: whether it should first be asked for a handoff, and what it leaves unsaved."""

import os
import time

from cully.hooks.hook import Hook, choose_folder
from cully.hooks.interrupted_answer import InterruptedAnswer
from cully.hooks.learn_trigger import on_pause
from cully.hooks.record_keeping import keep_words
from cully.hooks.turns import capture_turn
from cully.hooks.unsaved_report import report_unsaved_work
from cully.local.config import client_setting
from cully.local.journal import Journal, last, not_handed_off, since
from cully.session.events import Answer, Stopped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

QUIET_SECONDS = 15 * 60
_SUBSTANTIVE_COMMANDS = 8
_ROUTINE_REPLY_CHARS = 400
_ASK = (
    'Cully: this session has unsaved work. Call cully_log with project "{project}": what you did, the checks that '
    "you ran with their real results, any blocker, and the next step. Then end by giving the user your last answer "
    "again, in full: they may see only your final message."
)


def handle(hook: Hook, event: Stopped) -> Answer | None:
    choose_folder(event)
    InterruptedAnswer(hook.ref).drop()
    on_pause(hook.agent, hook.ref, ended=False)
    answer = _ask_for_handoff(hook.journal, event)
    report_unsaved_work(hook, event.folder)
    if answer and event.answer_at_risk:
        InterruptedAnswer(hook.ref).keep(event.answer_at_risk)
    keep_words(hook, event)
    capture_turn(hook.agent, hook.ref, hook.journal, event, hook.began)
    return answer


def _ask_for_handoff(journal: Journal, event: Stopped) -> Answer | None:
    project = None
    # Written before the question is put: an ask that cannot be remembered could repeat without end.
    with journal:
        entries = journal.entries()
        try:
            if _is_time(entries, event) and _has_unsaved_work(entries, ""):
                project = _project_to_ask_for(entries, event.folder)
        finally:
            journal.add("stop", loops=event.loops, asked=project is not None, failure=event.failure)
        if project:
            journal.add("asked")
    return Answer(follow_up=_ASK.format(project=project)) if project else None


def _is_time(entries: "list[Entry]", event: Stopped) -> bool:
    last_stop = last(entries, "stop")
    if not event.may_ask or event.continued or last_stop.get("asked") or event.loops > last_stop.get("loops", 0):
        return False
    if any(
        entry["kind"] in ("asked", "saved", "queued") and entry["at"] > time.time() - QUIET_SECONDS for entry in entries
    ):
        return False
    # An agent with no bridge that started while the server was away has no Cully tool to call.
    if any(entry["kind"] == "away" for entry in since(entries, "start", "reported")):
        return False
    turn = since(entries, "stop", "prompt")
    reply_chars = len(event.reply) or sum(entry["chars"] for entry in turn if entry["kind"] == "reply")
    return reply_chars >= _ROUTINE_REPLY_CHARS or any(entry["kind"] in ("edit", "command") for entry in turn)


def _has_unsaved_work(entries: "list[Entry]", root: str) -> bool:
    """An edit under `root`, a commit, or an investigation of many commands."""
    unsaved = not_handed_off(entries)
    commands = [entry["command"] for entry in unsaved if entry["kind"] == "command"]
    return (
        any(entry["kind"] == "edit" and entry["path"].startswith(root) for entry in unsaved)
        or any("git commit" in command for command in commands)
        or len(commands) >= _SUBSTANTIVE_COMMANDS
    )


def _project_to_ask_for(entries: "list[Entry]", folder: str) -> str | None:
    from cully.local.credentials import current_sign_in
    from cully.remote.enablement import Enablement
    from cully.session.repos import working_repo

    if client_setting("stop_prompt") == "off":
        return None
    edited = [entry["path"] for entry in reversed(not_handed_off(entries)) if entry["kind"] == "edit"]
    repo = working_repo(Enablement(current_sign_in()), folder, edited)
    return repo.project if repo and _has_unsaved_work(entries, os.path.join(repo.root, "")) else None
