"""The events that may call the server. From a repository that is not enabled they send nothing."""

import contextlib

from cully.local.credentials import current_sign_in
from cully.local.journal import Journal
from cully.session import events
from cully.session.events import Answer, Event
from cully.session.places import note_where_off, working_place
from cully.session.server_calls import Contact
from cully.shared.errors import CullyError

_PAUSE_SECONDS = 0.7


def on_server_event(agent: str, ref: str, journal: Journal, event: Event) -> Answer | None:
    try:
        contact = Contact(agent, ref, journal, event.folder, current_sign_in())
    except CullyError as error:
        # A running agent may still hold a token, and without a sign-in nothing is enabled.
        if isinstance(event, events.CullyCalling):
            return Answer(refusal=f"Nothing was sent to Cully. {error}")
        with contextlib.suppress(OSError):
            note_where_off(journal, None, event.folder, None)
        raise
    match event:
        case events.SessionStarted():
            from cully.hooks.start import on_start

            return on_start(contact)
        case events.PromptSent():
            from cully.hooks.prompt import on_prompt

            return on_prompt(contact, "" if event.in_subagent else event.text)
        case events.CullyCalling():
            from cully.session.tool_calls import before_call

            return before_call(contact, event.tool, event.arguments)
        case events.SaveFailed():
            from cully.session.tool_calls import after_failed_save

            return after_failed_save(contact, event.arguments, event.call_id)
        case events.Stopped() | events.SessionEnded():
            _report_unsaved_work(contact)
    return None


def _report_unsaved_work(contact: Contact) -> None:
    """So that it follows the member to another machine. On this one the journal is enough."""
    place = working_place(contact.enablement(), contact.folder, contact.journal.edited_paths())
    contact.arrive(place)
    if place is None or contact.patience.is_resting():
        return
    report = contact.report(place)
    if not report["unsaved"] or contact.has_told(report):
        return
    try:
        contact.call("/sessions", report, _PAUSE_SECONDS)
    except CullyError:
        contact.patience.failed()  # the next prompt or start sends it, and records a fault if it cannot
    else:
        contact.patience.answered()
        contact.told(report)
