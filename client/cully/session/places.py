"""The enabled repositories that a session works in. A folder of several repositories has several."""

import os

from cully.local.credentials import SignIn, current_sign_in
from cully.local.git.checkout import find_checkout, find_root
from cully.local.home import cully_home
from cully.local.journal import Journal
from cully.local.off_marks import mark_off, root_of
from cully.local.place import Place as Place
from cully.remote.enablement import Enablement, names_in
from cully.session.unsaved import last_switch
from cully.shared.errors import CullyError

_MOST_FOLDERS_LOOKED_AT = 20


def member_key(sign_in: SignIn) -> str:
    """Stands for one member on one server."""
    return os.path.relpath(sign_in.member_path(), cully_home())


def first_enabled(folders: list[str]) -> str:
    """Of a window's several folders. The first one, if none is enabled."""
    enablement = Enablement(current_sign_in())
    return next(filter(enablement.project, folders), folders[0])


def place_of(enablement: Enablement, folder: str) -> Place | None:
    if not os.path.isdir(folder):
        raise CullyError(f"The agent's folder {folder[:200]} does not exist.")
    checkout = find_checkout(folder)
    project = enablement.project_of(checkout) if checkout else enablement.project(folder)
    return Place(project, checkout.root if checkout else os.path.realpath(folder), checkout) if project else None


def edited_places(enablement: Enablement, edited: list[str]) -> list[Place]:
    """The latest first."""
    places: dict[str, Place] = {}
    for folder in list(dict.fromkeys(map(os.path.dirname, edited)))[:_MOST_FOLDERS_LOOKED_AT]:
        checkout = find_checkout(folder)
        if checkout and (project := enablement.project_of(checkout)):
            places.setdefault(checkout.root, Place(project, checkout.root, checkout))
    return list(places.values())


def note_where_off(journal: Journal, enablement: Enablement | None, folder: str, place: Place | None) -> None:
    """Marks the folders of this session in which Cully is off: enabling one later must not open up its past."""
    entries, own = journal.entries(), place.root if place else None
    inside = (os.path.join(place.root, ""),) if place and place.checkout else ()
    edited = (entry["path"] for entry in reversed(entries) if entry["kind"] == "edit")
    elsewhere = dict.fromkeys(os.path.dirname(path) for path in edited if not path.startswith(inside))
    roots = {root_of(folder), *filter(None, map(find_root, list(elsewhere)[:_MOST_FOLDERS_LOOKED_AT]))}
    for root in roots | ({own} if own else set()):
        off = root != own and not _is_enabled(enablement, root)
        if off:
            mark_off(journal.ref, root)
        if off != (last_switch(entries, root).get("kind") == "off"):
            journal.add("off" if off else "on", root=root)


def _is_enabled(enablement: Enablement | None, root: str) -> bool:
    try:
        return enablement is not None and names_in(root).project(enablement.rules) is not None
    except CullyError:
        return False


def working_place(enablement: Enablement, folder: str, edited: list[str]) -> Place | None:
    """The agent's own repository; outside git, the one below its folder that it edited last."""
    own = place_of(enablement, folder)
    if find_checkout(folder) if own is None else own.checkout:
        return own
    below = os.path.join(os.path.realpath(folder), "")
    return next(iter(edited_places(enablement, [path for path in edited if path.startswith(below)])), own)
