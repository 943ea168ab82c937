"""What each event leads to. The frequent ones only append to the journal."""

import os
import time

from cully.hooks.held_answer import HeldAnswer
from cully.local import hook_log
from cully.local.journal import Journal, compactions, masked, session_ref
from cully.local.journal_gaps import close_gap, open_gap
from cully.session import events
from cully.session.events import Answer, Event
from cully.shared import limits


def handle(agent: str, event: Event) -> Answer | None:
    began = time.monotonic()
    ref = session_ref(agent, event.session)
    journal = Journal(ref)
    answer = _respond(agent, ref, journal, event)
    if isinstance(event, events.Stopped | events.Replied):
        from cully.hooks.turns import capture_turn

        capture_turn(agent, ref, journal, event, began)
    return answer


def _respond(agent: str, ref: str, journal: Journal, event: Event) -> Answer | None:
    signature = ""
    try:
        gap = open_gap(ref) if isinstance(event, events.CommandRan) else None
        signature = _record(journal, agent, event)
        close_gap(gap)
        if isinstance(event, events.SessionStarted | events.PromptSent) and not os.environ.get("CULLY_PROBE"):
            from cully.local.terminal_mark import leave_mark

            leave_mark(agent, event.session, ref)
    except OSError as error:
        hook_log.fault(agent, "journal", error)
    if signature and isinstance(event, events.CommandRan) and event.takes_context:
        from cully.hooks.known_errors import on_failure

        if answer := on_failure(agent, ref, journal, event, signature):
            return answer
    if isinstance(event, events.FilesEdited | events.EditReturned | events.CommandRan | events.ToolUsed):
        from cully.hooks.watch import on_tool

        return on_tool(agent, ref, journal, event)
    if isinstance(event, events.Compacting | events.Replied):
        return None
    if event.other_folders:
        from cully.session.places import first_enabled

        event.folder = first_enabled([event.folder, *event.other_folders])
    if isinstance(event, events.Printing):
        shown = HeldAnswer(ref).before(event.message)
        return Answer(shown=shown) if shown else None
    if isinstance(event, events.Stopped | events.PromptSent | events.SessionEnded):
        HeldAnswer(ref).drop()
    if isinstance(event, events.Stopped | events.SessionEnded):
        from cully.hooks.learn_trigger import on_pause

        on_pause(agent, ref, ended=isinstance(event, events.SessionEnded))
    if isinstance(event, events.Stopped):
        from cully.hooks.stop import on_stop

        answer = on_stop(journal, event)
        if answer and event.answer_at_risk:
            HeldAnswer(ref).keep(event.answer_at_risk)
        return answer
    if isinstance(event, events.SessionEnded):
        from cully.hooks.stop import report_unsaved_work

        report_unsaved_work(journal, event)
    if isinstance(event, events.SessionStarted | events.PromptSent | events.CullyCalling | events.SaveFailed):
        from cully.hooks.session import on_server_event

        return on_server_event(agent, ref, journal, event)
    return None


def _record(journal: Journal, agent: str, event: Event) -> str:
    """Answers the signature of a command's error, if there is one."""
    match event:
        case events.FilesEdited():
            for place, path in enumerate(event.paths[: limits.FILES]):
                path = masked(os.path.realpath(os.path.join(event.folder, path)), 1_000)
                journal.add("edit", path=path, **({"same_call": True} if place else {}))
        case events.CommandRan():
            return _record_command(journal, event)
        case events.ToolUsed():
            journal.add("tool", **_tool_signals(event), **_whose(event))
        case events.SaveFailed():
            journal.add("tool", name="cully_log", server="cully", failed=True)
        case events.SessionStarted() if not os.environ.get("CULLY_PROBE"):
            journal.add("start", folder=event.folder, **_setting(agent, event))
        case events.PromptSent():
            journal.add("prompt", **_setting(agent, event))
        case events.Compacting():
            # Counted here, since a full journal keeps only the last of them.
            count = compactions(journal.entries()) + (not event.in_subagent)
            journal.add("compact", context_left=event.context_left, count=count)
        case events.NoteSaved():
            from cully.session.handoffs import record_handoff

            folders = (event.folder, *event.other_folders)
            if not any(record_handoff(journal, "saved", folder, event.arguments) for folder in folders):
                journal.add("tool", name="cully_log", server="cully")
        case events.Replied():
            journal.add("reply", chars=len(event.reply))
        case events.SessionEnded():
            journal.add("end")
    return ""


def _setting(agent: str, event: Event) -> dict[str, object]:
    from cully.local.git.checkout import find_root

    roots = [find_root(folder) or os.path.realpath(folder) for folder in (event.folder, *event.other_folders)]
    if isinstance(event.transcript, str):
        from cully.local.transcript_path import remember_transcript

        remember_transcript(session_ref(agent, event.session), event.transcript)
    return {"agent": agent, "roots": roots, "model": event.model[:100] if isinstance(event.model, str) else None}


def _whose(event: Event) -> dict[str, bool]:
    return {"subagent": True} if event.in_subagent else {}


def _tool_signals(event: events.ToolUsed) -> dict[str, object]:
    from cully.session.signals import error_signature, is_broad
    from cully.shared.text import shorten

    signals = {
        "server": shorten(event.server, 60),
        "delegates": event.delegates,
        "failed": event.error is not None,
        "error": event.error and error_signature(event.error),
        "search": event.searched is not None and ("broad" if is_broad(event.searched, event.folder) else "focused"),
    }
    read = {"read": masked(event.read[0], 300), "part": masked(event.read[1], 40)} if event.read else {}
    return {"name": shorten(event.name, 60), **{name: value for name, value in signals.items() if value}, **read}


def _record_command(journal: Journal, event: events.CommandRan) -> str:
    from cully.session.evidence.gate import may_hold_a_check
    from cully.session.signals import of_command

    command = masked(event.command, limits.COMMAND_CHARS)
    signals = of_command(event, command)
    journal.add("command", command=command, exit_code=event.exit_code, **signals, **_whose(event))
    if may_hold_a_check(event.command, event.ran_in):
        from cully.session.evidence.recording import record_checks

        record_checks(journal, event)
        _remember_check(journal)
    return str(signals.get("error", ""))


def _remember_check(journal: Journal) -> None:
    """Tests say more of an edit than a linter that ran after them."""
    runs = [entry for entry in journal.entries() if entry["kind"] == "check" and entry["result"]]
    if runs:
        from cully.local.usual_check import remember_check
        from cully.session.evidence.labels import last_checks

        own = [run for run in runs if run["root"] == runs[-1]["root"]]
        tests = [run for run in own if run["type"] == "test"]
        remember_check(runs[-1]["root"], last_checks((tests or own)[-1:])[0]["command"])
