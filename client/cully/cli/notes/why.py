"""`cully why`: the notes behind a file or a line."""

import os
import time
from datetime import UTC, datetime
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json
from cully.cli.notes.queued import deliver_queue
from cully.cli.notes.why_lines import blamed_lines
from cully.cli.notes.why_target import Target, read_target
from cully.cli.notes.why_view import Answer, as_json, show
from cully.local.credentials import current_sign_in
from cully.local.git import authorship
from cully.local.git.blame import Line
from cully.local.git.location import seen_from
from cully.local.git.merges import is_shallow
from cully.local.git.pairs import is_plain_path
from cully.local.git.renames import Renames, followed_names
from cully.remote.api import Api
from cully.remote.enablement import Enablement
from cully.shared import limits
from cully.shared.errors import CullyError
from cully.shared.wire import routes
from cully.shared.wire.notes import ChangesQuery, EarlierName, WhyQuery

# For each step that asks git.
_SECONDS = 20


def register(app: typer.Typer) -> None:
    app.command()(why)


def why(
    place: Annotated[
        str,
        typer.Argument(
            metavar="PATH[:LINE]",
            help="A file or a folder, or lines such as app.py:12 or app.py:10-20. Put -- before a name that starts "
            "with a dash.",
        ),
    ],
    limit: Annotated[
        int, typer.Option(min=1, max=limits.MAX_PAGE, help=f"Notes to show, up to {limits.MAX_PAGE}.")
    ] = limits.WHY_NOTES,
    json: Json = False,
) -> None:
    """List the notes behind a file or a line.

    It follows the file's earlier names too. For a line, the notes whose change wrote it come first.

    "Wrote line 38" means that Cully recognised that very line. "Part of the change that wrote line 38" means that the
    note's work is in the same commit, as is usual for a large change. Imported history follows the team's own notes.

    It runs only where Cully is enabled. The server is sent the file's names and the commits' ids and times, but no
    code.
    """
    target = read_target(place, _soon())
    if (project := Enablement(current_sign_in()).project_of(target.checkout)) is None:
        raise CullyError(
            f"Cully is not enabled in {target.checkout.root}, so nothing was sent.", "Run `cully enable` there."
        )
    notices: list[str] = []
    groups = authorship.by_commit(blamed_lines(target, notices, _soon()))
    if len(groups) > limits.WHY_COMMITS:
        notices.append(
            f"{len(groups):,} commits wrote these lines. Only the {limits.WHY_COMMITS} with the most lines were traced."
        )
    groups = groups[: limits.WHY_COMMITS]
    earlier = _earlier_names(target, notices)
    names = [name["path"] for name in earlier]
    deliver_queue()
    with Api() as api:
        writers = _writers(api, project, target, groups, names, notices) if groups else {}
        first = list(writers)[: limits.MAX_PAGE]
        query = WhyQuery(project=project, path=target.path or ".", earlier_names=earlier, first=first, limit=limit)
        reply = api.call(routes.find_why(query))
    if not (target.exists or target.last_seen):
        if not reply["notes"]:
            raise CullyError(
                f"{target.path} is not in this checkout or its history, and no note names it.",
                "Check the spelling. Give it from this folder, or from the repository's root.",
            )
        notices.insert(0, f"{target.path} is not in this checkout or its history.")
    where = seen_from(target.checkout.root, reply["notes"], reply["project"])
    answer = Answer(target, names, groups, writers, reply, where, [*notices, *reply["notices"]])
    if json:
        output.as_json(as_json(answer))
    else:
        show(answer)


def _earlier_names(target: Target, notices: list[str]) -> list[EarlierName]:
    checkout, ends = target.checkout, _soon()
    if not target.path:
        return []
    if os.path.isdir(target.on_disk):
        left = Renames(checkout, ends).moved_into(target.path)
    else:
        left = followed_names(checkout, target.path, ends)
    if time.monotonic() >= ends:
        notices.append("Git was too slow to follow all renames, so notes under earlier names may be missing.")
    elif is_shallow(checkout.common_dir):
        notices.append("This clone is shallow, so older renames and commits are unknown. Run `git fetch --unshallow`.")
    names = [name for name in left if len(name) <= limits.PATH_CHARS][: limits.FILES]
    return [
        EarlierName(
            path=name, until=_moment(left[name]) if os.path.lexists(os.path.join(checkout.root, name)) else None
        )
        for name in names
    ]


def _writers(
    api: Api, project: str, target: Target, groups: list[list[Line]], earlier: list[str], notices: list[str]
) -> dict[str, authorship.Writer]:
    firsts, names = [lines[0] for lines in groups], [target.path, *earlier]
    paths = dict.fromkeys([*(line.path for line in firsts), *names])
    query = ChangesQuery(
        project=project,
        paths=[path for path in paths if is_plain_path(path) and len(path) <= limits.PATH_CHARS],
        commits=[line.commit for line in firsts if line.commit],
        near=[_moment(when) for line in firsts for when in (line.written_at, line.committed_at)],
    )
    found, ends = api.call(routes.find_changes(query)), _soon()
    writers = authorship.writers(target.checkout.root, groups, names, found["changes"], ends)
    if time.monotonic() >= ends:
        notices.append("Git was too slow to compare all notes, so one that wrote a line may be missing.")
    elif found["more"] and not writers:
        notices.append(f"Only the {len(found['changes']):,} handoffs nearest to the commit in time were compared.")
    return writers


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _soon() -> float:
    return time.monotonic() + _SECONDS
