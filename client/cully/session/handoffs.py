"""Which of the session's repositories a call names, and whether a saved note hands that one's work off."""

import time

from cully.local.credentials import current_sign_in
from cully.local.journal import Journal, last
from cully.local.record import Record
from cully.remote.enablement import Enablement
from cully.session.events import is_handoff
from cully.session.repos import Repo, edited_repos, on_branch_worked_on, repo_of, worked_in
from cully.shared.errors import CullyError
from cully.shared.projects import normalise_project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def named_repo(enablement: Enablement, journal: Journal, folder: str, project: object) -> Repo | None:
    try:
        named = "/" + normalise_project(str(project or ""))
    except CullyError:
        return None
    alias = last(journal.entries(), "alias")

    def is_named(repo: Repo) -> bool:
        names = [repo.project, alias["of"]] if alias.get("project") == repo.project else [repo.project]
        return any(f"/{name}".endswith(named) for name in names)

    if (own := repo_of(enablement, folder)) and is_named(own):
        return worked_in(enablement, own, journal.entries())
    edited = next(filter(is_named, edited_repos(enablement, journal.edited_paths())), None)
    return edited and on_branch_worked_on(edited, journal.entries())


def record_handoff(journal: Journal, kind: str, folder: str, note: "dict[str, Any]") -> bool:
    """False for a decision, a card or another project's note: those leave the session's work unsaved."""
    if not is_handoff(note):
        return False
    if not note.get("project"):
        journal.add(kind)  # the agent did not show the arguments
        _clear_record(journal, None)
        return True
    try:
        repo = named_repo(Enablement(current_sign_in()), journal, folder, note["project"])
    except CullyError:
        return False
    if repo:
        journal.add(kind, root=repo.root, **({"leaves": sorted(repo.other_edits)} if repo.other_edits else {}))
        _clear_record(journal, repo.project)
    return repo is not None


def _clear_record(journal: Journal, project: str | None) -> None:
    if place := last(journal.entries(), "place"):
        Record(journal.ref, place["owner"], project or place["project"]).clear(time.time(), list_goes_on=True)
