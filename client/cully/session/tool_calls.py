"""Before a call to one of Cully's tools, and after a save that failed."""

import json

from cully.local import hook_log
from cully.remote.enablement import UNSETTLED
from cully.session.events import Answer
from cully.session.handoffs import named_place, record_handoff
from cully.session.places import Place, place_of
from cully.session.server_calls import Contact
from cully.session.unsaved import last
from cully.shared.errors import CullyError, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CANNOT_TELL = "Cully cannot tell whether it is enabled here, so nothing was sent."
QUEUED_UNSETTLED = (
    "Cully's server did not answer, so the note is queued, not saved. It will be sent once the server answers: "
    "do not retry, and tell the user that it is queued, not saved."
)
# An update is not among them: by the time that it arrived, the note might say something else.
QUEUED_WRITES = ("cully_log", "cully_capture")


def can_be_queued(tool: str, arguments: "dict[str, Any]") -> bool:
    return tool in QUEUED_WRITES and all(map(arguments.get, ("project", "summary")))


def before_call(contact: Contact, tool: str, arguments: "dict[str, Any]") -> Answer | None:
    reason = _refusal(contact, arguments)
    if reason == UNSETTLED and can_be_queued(tool, arguments):
        return Answer(refusal=_queue_unsettled(contact, tool, arguments))
    if reason:
        return Answer(refusal=reason)
    place = _place(contact, arguments)
    if place is None:
        return None
    if tool == "cully_context" and not (arguments.get("project") or arguments.get("all_projects")):
        arguments = arguments | {"project": place.project}
    if tool in ("cully_log", "cully_context"):
        contact.deliver_queue()
        try:
            _send(contact, _for_note(contact, place, arguments) if tool == "cully_log" else contact.report(place))
        except (CullyError, OSError) as error:
            hook_log.fault(contact.agent, "session", error)
    return Answer(arguments=arguments | {"session_ref": contact.ref})


def after_failed_save(contact: Contact, arguments: "dict[str, Any]", call_id: str | None) -> Answer | None:
    """Agents word a lost connection in many ways, so the server itself is asked whether it is there."""
    from cully.bridge.catalogue import argument_names
    from cully.remote.queue import queued_because
    from cully.shared.call_markup import must_be_whole

    if _refusal(contact, arguments) or not (arguments.get("project") and arguments.get("summary")):
        return None
    report = _queued_report(contact, arguments)  # first, while the hook still has time
    try:
        contact.call("/status", None)
    except Unreachable as error:
        try:
            must_be_whole(arguments, argument_names("cully_log"))
        except CullyError as run_on:
            return Answer(context=str(run_on))
        _queue(contact, arguments, report, call_id)
        return Answer(context=queued_because(error))
    return None


def queue_note(contact: Contact, arguments: "dict[str, Any]", call_id: str | None) -> None:
    """With its session's branch, files and evidence."""
    _queue(contact, arguments, _queued_report(contact, arguments), call_id)


def _queue_unsettled(contact: Contact, tool: str, arguments: "dict[str, Any]") -> str:
    """The queue asks for the note's project before it sends. No fault may escape: the call would then go through."""
    from cully.bridge.catalogue import argument_names
    from cully.shared.call_markup import must_be_whole

    try:
        must_be_whole(arguments, argument_names(tool))
        if tool == "cully_log":
            queue_note(contact, arguments, None)
        else:
            contact.queue.add(arguments, agent=contact.agent, folder=contact.folder, is_capture=True)
    except (CullyError, OSError) as error:
        return f"The note is neither saved nor queued. {error}"
    contact.deliver_queue(0)
    return QUEUED_UNSETTLED


def _queued_report(contact: Contact, arguments: "dict[str, Any]") -> "dict[str, Any] | None":
    place = _place(contact, arguments)
    return _for_note(contact, place, arguments) | {"unsaved": None} if place else None


def _queue(contact: Contact, arguments: "dict[str, Any]", report: "dict[str, Any] | None", call_id: str | None) -> None:
    note = arguments | ({"session_ref": contact.ref} if report else {})
    contact.queue.add(note, agent=contact.agent, session=report, call_id=call_id, folder=contact.folder)
    record_handoff(contact.journal, "queued", contact.folder, arguments)


def _refusal(contact: Contact, arguments: "dict[str, Any]") -> str | None:
    try:
        return contact.enablement().refusal(arguments.get("project") or "", contact.folder)
    except CullyError as error:
        hook_log.fault(contact.agent, "call", error)
        return f"{CANNOT_TELL} {error}"


def _place(contact: Contact, arguments: "dict[str, Any]") -> Place | None:
    """The repository that the call names, if this session works in it; else the agent's own."""
    enablement = contact.enablement()
    named = named_place(enablement, contact.journal, contact.folder, arguments.get("project"))
    return named or place_of(enablement, contact.folder)


def _for_note(contact: Contact, place: Place, arguments: "dict[str, Any]") -> "dict[str, Any]":
    from cully.session.evidence.labels import for_note

    return contact.report(place) | {"evidence": for_note(contact.journal, place, arguments)}


def _send(contact: Contact, report: "dict[str, Any]") -> None:
    """A note's report is always sent: a prompt may have replaced what the server knew."""
    import hashlib

    digest = hashlib.sha256(json.dumps([contact.queue.folder, report]).encode()).hexdigest()[:16]
    if "evidence" in report or last(contact.journal.entries(), "reported").get("digest") != digest:
        contact.call("/sessions", report)
        contact.journal.add("reported", digest=digest)
        contact.told(report)
