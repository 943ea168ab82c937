"""Tells the server what a session leaves unsaved, at a stop or an end."""

from cully.hooks.hook import Hook
from cully.local import hook_log
from cully.session.unsaved import last, may_have_news
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.session.server_calls import Contact

_PAUSE_SECONDS = 0.7


def report_unsaved_work(hook: Hook, folder: str) -> None:
    """Only once a start or a prompt has recorded whose session this is."""
    entries = hook.journal.entries()
    if last(entries, "place").get("agent") and may_have_news(entries):
        try:
            _report(hook.contact(folder))
        except (CullyError, OSError) as error:
            hook_log.fault(hook.agent, "session", error)


def _report(contact: "Contact") -> None:
    """So that it follows the member to another machine. On this one the journal is enough."""
    from cully.session.places import working_place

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
