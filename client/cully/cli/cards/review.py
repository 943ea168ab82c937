"""`cully review`: by single keys on a terminal, and by flags anywhere."""

import sys
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.cards import review_view
from cully.cli.cards.review_keys import Sitting
from cully.cli.cards.review_queue import Queue, decide
from cully.cli.inputs import Json, Project, chosen_project
from cully.remote.api import Api
from cully.shared.wire.review import Decision


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    note_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="The note to decide, with an option such as --approve.")
    ] = None,
    project: Project = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="What waits in every project.")] = False,
    only_list: Annotated[bool, typer.Option("--list", help="List what waits, and decide nothing.")] = False,
    approve: Annotated[bool, typer.Option("--approve", help="Make it guidance, or apply its change.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Approve it in place of the target.")] = False,
    fold: Annotated[bool, typer.Option("--fold", help="Count it as a sighting of the target.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Leave a lesson searchable, but not guidance.")] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Retire it.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take the last verdict on it back.")] = False,
    target: Annotated[str | None, typer.Option(metavar="ID", help="The card to replace or fold into.")] = None,
    revision: Annotated[int | None, typer.Option(help="Refuse if it has changed since this revision.")] = None,
    summary: Annotated[str | None, typer.Option(help="Approve it with this summary.")] = None,
    approach: Annotated[str | None, typer.Option(help="Approve it with these details.")] = None,
    note_type: Annotated[str | None, typer.Option("--type", help="Approve it as this type.")] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--path", metavar="GLOB", help="Approve it for this glob. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Approve, edit or reject the cards that wait for a person.

    On a terminal it shows one at a time and takes single keys. Elsewhere it lists them, and
    `cully review ID --approve` decides one.

    The queue has this repository's project and `global`, with the most sighted first. What waits for an admin is
    listed only for admins, but a member can withdraw their own request with --reject. Approving an agent's edit
    changes only the fields that the agent changed. What you reject does not return when an agent says it again.

    The key `e` opens the card in `$VISUAL` or `$EDITOR`, and the edit is saved when you approve or replace. A verdict
    by key, or an undo, is refused if the note has changed meanwhile.
    """
    flags = {"approve": approve, "replace": replace, "fold": fold, "keep": keep, "reject": reject, "undo": undo}
    verdicts = [name for name, chosen in flags.items() if chosen]
    globs = [glob for glob in paths if glob] if paths else None
    decision = Decision(
        verdict="".join(verdicts),
        target=target,
        revision=revision,
        summary=summary,
        approach=approach,
        type=note_type,
        paths=globs,
    )
    if (
        note_id is not None
        or verdicts
        or any(each is not None for each in (target, revision, summary, approach, note_type, globs))
    ):
        if note_id is None or len(verdicts) != 1 or only_list:
            raise typer.BadParameter(f"Give a note's id and one of {', '.join(f'--{name}' for name in flags)}.")
        with Api() as api:
            decided = decide(api, note_id, decision)
        if as_json:
            output.as_json(decided)
        else:
            output.say(decided["text"])
        return
    if all_projects and project is not None:
        raise typer.BadParameter("Give --project or --all-projects, not both.")
    with Api() as api:
        queue = Queue(api, None if all_projects else chosen_project(project))
        if as_json:
            entries = queue.everything()
            output.as_json({"entries": entries, "total": len(entries)})
            return
        if only_list or not (sys.stdin.isatty() and sys.stdout.isatty()):
            if entries := queue.everything():
                review_view.show_list(entries)
                output.remark(
                    "Decide one with `cully review ID --approve`, or all by keys: `cully review` on a terminal."
                )
            else:
                output.remark(queue.what_is_left())
        else:
            Sitting(api, queue).run()
