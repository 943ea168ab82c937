"""Which of the session's repositories a call names, and whether a saved note hands that one's work off."""

from cully.local.credentials import current_sign_in
from cully.local.journal import Journal
from cully.remote.enablement import Enablement
from cully.session.places import Place, edited_places, place_of
from cully.session.unsaved import is_handoff, last
from cully.shared.errors import CullyError
from cully.shared.projects import normalise_project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def named_place(enablement: Enablement, journal: Journal, folder: str, project: object) -> Place | None:
    try:
        named = "/" + normalise_project(str(project or ""))
    except CullyError:
        return None
    alias = last(journal.entries(), "alias")

    def is_named(place: Place) -> bool:
        names = [place.project, alias["of"]] if alias.get("project") == place.project else [place.project]
        return any(f"/{name}".endswith(named) for name in names)

    if (own := place_of(enablement, folder)) and is_named(own):
        return own
    return next(filter(is_named, edited_places(enablement, journal.edited_paths())), None)


def record_handoff(journal: Journal, kind: str, folder: str, note: "dict[str, Any]") -> bool:
    """False for a decision, a card or another project's note: those leave the session's work unsaved."""
    if not is_handoff(note):
        return False
    if not note.get("project"):
        journal.add(kind)  # the agent did not show the arguments
        return True
    try:
        place = named_place(Enablement(current_sign_in()), journal, folder, note["project"])
    except CullyError:
        return False
    if place:
        journal.add(kind, root=place.root)
    return place is not None
