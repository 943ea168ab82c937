"""`cully share`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.imports import asking
from cully.cli.imports.asking import Manner
from cully.cli.imports.entries import say_entry
from cully.cli.inputs import Json, Project, chosen_project
from cully.cli.output import counted
from cully.remote.api import Api, id_in_path
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.wire import routes
from cully.shared.wire.notes import ListQuery

_UNDONE = "nothing was shared"


def share(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Private notes that you imported.")] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="SOURCE", help="Choose among the notes of this source alone.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Share all that are listed, and do not ask.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Let the team read private notes that you imported.

    Without ids, it lists them and asks which.
    """
    if ids and (source or everything):
        raise typer.BadParameter("Give ids, or choose with --from and --all, not both.")
    if source is not None:
        from cully.cli.imports.running import source_named

        source = source_named(source).name
    with Api() as api:
        chosen = list(dict.fromkeys(map(id_in_path, ids or ())))
        chosen = chosen or _choose(api, chosen_project(project), source, everything, Manner(as_json=as_json))
        shared = _share(api, chosen)
    if as_json:
        output.as_json({"shared": shared, "already": len(chosen) - shared})
    elif chosen:
        before = f" It had {len(chosen) - shared:,} already." if shared < len(chosen) else ""
        output.say(f" {counted(shared, 'note')} with the team.{before}", label="Shared", color="green")


def _choose(api: Api, project: str, source: str | None, everything: bool, manner: Manner) -> list[str]:
    notes = list(_private_imports(api, project, source))
    if not notes:
        output.remark(f"You have no private notes from {source or 'an import'} in {project}.")
    if not manner.as_json:
        numbered = manner.asks and not everything
        for number, (note_id, date, summary) in enumerate(notes, start=1):
            say_entry(f"{number:>{len(str(len(notes)))}}  " * numbered + note_id, date, summary)
    if everything or not notes:
        return [note_id for note_id, _, _ in notes]
    if not manner.asks:
        raise CullyError(f"No note was chosen, so {_UNDONE}.", "Name their ids, or add --all.")
    output.say("\nThe team will see the whole of each note. `cully get ID` shows one.")
    every = set(range(len(notes)))
    places = asking.choose("Share which? [numbers, such as 2 5-7, or all]", _UNDONE, len(notes), {"all": every})
    return [notes[place][0] for place in sorted(places)]


def _private_imports(api: Api, project: str, source: str | None) -> Iterator[tuple[str, str, str]]:
    query = ListQuery(project=project, visibility="private", limit=limits.MAX_PAGE)
    while True:
        page = api.call(routes.list_notes(query))
        for note in page["notes"]:
            if (came := note.get("imported_from")) and source in (None, came["source"]):
                yield note["id"], note["date"], note["summary"]
        if not page["next_cursor"]:
            return
        query["cursor"] = page["next_cursor"]


def _share(api: Api, ids: list[str]) -> int:
    shared = 0
    for start in range(0, len(ids), limits.IMPORT_BATCH_LINES):
        try:
            shared += api.call(routes.share_imported({"ids": ids[start : start + limits.IMPORT_BATCH_LINES]}))["shared"]
        except CullyError as error:
            if not start:
                raise
            raise CullyError(f"{error.message} The first {start:,} of {len(ids):,} were shared.", error.hint) from error
    return shared
