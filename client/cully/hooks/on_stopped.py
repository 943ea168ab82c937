"""An agent is stopping: whether it should first be asked for a handoff, and what it leaves unsaved."""

from cully.hooks.hook import Hook, choose_folder
from cully.hooks.interrupted_answer import InterruptedAnswer
from cully.hooks.learn_trigger import on_pause
from cully.hooks.record_keeping import keep_words
from cully.hooks.turns import capture_turn
from cully.hooks.unsaved_report import report_unsaved_work
from cully.local.config import client_setting
from cully.local.journal import Journal, not_handed_off
from cully.session.events import Answer, Stopped
from cully.session.handoff_due import is_due, may_ask
from cully.session.prompts import ASK_OPENING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

_ASK = ASK_OPENING + (
    '{where}. Call cully_log with project "{project}": the goal as `task`, checks with their real '
    "results, and `next_step` or `done`. Then give your last answer again, in full: the user may see no other."
)


def handle(hook: Hook, event: Stopped) -> Answer | None:
    choose_folder(event)
    InterruptedAnswer(hook.ref).drop()
    on_pause(hook.agent, hook.ref, ended=False)
    hook.record_late_changes()
    answer = _ask_for_handoff(hook.journal, event)
    report_unsaved_work(hook, event.folder)
    if answer and event.answer_at_risk:
        InterruptedAnswer(hook.ref).keep(event.answer_at_risk)
    keep_words(hook, event)
    capture_turn(hook.agent, hook.ref, hook.journal, event, hook.began)
    return answer


def _ask_for_handoff(journal: Journal, event: Stopped) -> Answer | None:
    question = None
    # Written before the question is put: an ask that cannot be remembered could repeat without end.
    with journal:
        entries = journal.entries()
        try:
            if may_ask(entries, event) and is_due(entries):
                question = _question(entries, event.folder)
        finally:
            journal.add("stop", loops=event.loops, asked=question is not None, failure=event.failure)
        if question:
            journal.add("asked")
    return Answer(follow_up=question) if question else None


def _question(entries: "list[Entry]", folder: str) -> str | None:
    from cully.local.credentials import current_sign_in
    from cully.remote.enablement import Enablement
    from cully.session.repos import worked_in, working_repo

    if client_setting("stop_prompt") == "off":
        return None
    enablement = Enablement(current_sign_in())
    edited = [entry["path"] for entry in reversed(not_handed_off(entries)) if entry["kind"] == "edit"]
    own = working_repo(enablement, folder, edited)
    if own is None or not is_due(entries, (repo := worked_in(enablement, own, entries)).root):
        return None
    where = " in another worktree" if repo.root != own.root else " on another branch" if repo.is_away() else ""
    return _ASK.format(project=repo.project, where=where)
