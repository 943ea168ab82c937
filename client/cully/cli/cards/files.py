"""`cully cards`."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cully.cards.agent_files import INSTRUCTION_FILES, MAIN_FILES
from cully.cli import output
from cully.cli.inputs import Json, NoteId, Project, chosen_project
from cully.cli.output import counted
from cully.remote.api import Api, id_in_path
from cully.shared.errors import CullyError
from cully.shared.wire import routes
from cully.shared.wire.review import Vote

if TYPE_CHECKING:
    from cully.cards.steps import Step


class Verdict(StrEnum):
    HELPFUL = "helpful"
    UNHELPFUL = "unhelpful"
    NONE = "none"


def register(app: typer.Typer) -> None:
    cards = typer.Typer(help="Import and export cards as Markdown, and vote on them.", no_args_is_help=True)
    names = ", ".join(INSTRUCTION_FILES)
    cards.command("import", help=str(import_cards.__doc__).format(files=names))(import_cards)
    cards.command("export")(export_cards)
    cards.command()(vote)
    app.add_typer(cards, name="cards")


def import_cards(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, a repository, or a folder of repositories.")],
    project: Annotated[
        str | None,
        typer.Option("--project", "-p", help="`global` for the whole team. Default: each file's repository."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and save nothing.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Take the file's text even where the card has changed since.")
    ] = False,
    move: Annotated[
        bool, typer.Option("--move", help="The cards live in Cully from here on, and stop following the file.")
    ] = False,
    retire_missing: Annotated[
        bool,
        typer.Option("--retire-missing", help="Also retire the cards that left a file and wait for your word."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Make approved cards of instruction files, or of an export.

    Reads {files}, the agents' rules, and SKILL.md, unless git ignores them.
    Your files are never changed. A second import updates the same cards, and retires those whose section is gone.

    A file is left out, and named, if git ignores it, if it is an untracked `*.local.md`, or if it is a link out of the
    repository. One that cannot be read is named too, and the rest go on. An agent's token cannot import.

    A section finds its card by its file and headings, or else by its text. If both changed, it is a new card.
    The plan has one of these words for each card:

    \b
    new       No card says this yet.
    update    The card is edited. Another member's is superseded under a new
              id, unless you are an admin.
    retire    The section left its file, or the file is gone.
    restore   The section is back, so its card is in force again.
    repeat    Another file or card says the same.
    kept      The card stays as it is, for the reason that follows.
    conflict  Both a card's file and the card changed since the export.
    failed    The card is as it was, for the reason that follows.

    The command exits with 1 after a conflict, a failure or an unreadable file. It is safe to run it again.

    Some cards are retired only after a question of their own, or with --retire-missing, and never by --yes alone.
    They are those of a file that lost most of its sections at once, those whose heading has no text left, those that
    a person restored or superseded, and those that Cully's first release imported. A checkout that is behind, or a
    shallow clone that cannot tell, retires nothing.

    Imported cards have no `task` lines. Add some to have them found more often, and later imports keep them.
    """
    from cully.cards import importing, plan, removed_sections, savings, ways
    from cully.cards.reading import read_cards
    from cully.cards.server_cards import ServerCards
    from cully.cli.cards import files_view, ways_view

    reading = read_cards(path, project)
    with Api() as api:
        stored = ServerCards(api)
        steps = plan.make_plan(reading.drafts, stored, reading.scopes, overwrite=overwrite, move=move)
        if not steps and path.suffix.lower() == ".md" and reading.decision_records:
            _import_decision(path, project, yes=yes, dry_run=dry_run, as_json=as_json)
            return
        if not steps and not reading.problems:
            files_view.show_remarks(reading)
            raise CullyError(
                f"Found nothing to import in {path}.",
                f"Name a Markdown file with text, or a folder with {', '.join(MAIN_FILES)}, "
                "rules, skills or an export. For decision records, run `cully import --from adr`.",
            )
        waiting = [step for step in steps if step.asks]
        for step in waiting if retire_missing else ():
            removed_sections.retire(step)
        ways.find_ways(steps, stored)
        reading.notices += savings.advice(steps) if move else []
        if not as_json:
            files_view.show_plan(steps)
            files_view.show_remarks(reading)
        notices: list[str] = []
        if not dry_run:
            can_ask = not (yes or as_json) and sys.stdin.isatty()
            if waiting and can_ask and not (retire_missing or move) and importing.can_approve(stored):
                question = f"Also retire {counted(len(waiting), 'kept card')} whose section is gone?"
                for step in waiting if typer.confirm(question, default=False) else ():
                    removed_sections.retire(step)
            writes = [step for step in steps if step.approves or step.moves or step.action == "retire"]
            if writes:
                importing.must_be_able_to_approve(stored)
                if not yes:
                    _confirm(steps, can_ask)
                with output.progress("Importing", len(writes)) as show:
                    for done, step in enumerate(writes, start=1):
                        notices += importing.carry_out(step, stored)
                        show(done)
            importing.note_origins(steps, stored)
            ways.find_ways(steps, stored)
        notices += ways_view.doubts(steps)
        covered = importing.deletable(steps, stored) if move and not dry_run else []
        repeats = plan.repeats([step for step in steps if not step.is_gone], stored)
    show_result = files_view.show_json if as_json else files_view.show_result
    show_result(files_view.Result(reading, steps, dry_run, covered, repeats, notices))
    if missed := len(reading.problems) + sum(step.action in ("failed", "conflict") for step in steps):
        raise CullyError(f"Files or cards that were not imported: {missed:,}.", "Correct them, and import again.")


def _import_decision(path: Path, project: str | None, *, yes: bool, dry_run: bool, as_json: bool) -> None:
    from cully.cli.imports.asking import Manner
    from cully.cli.imports.running import import_from

    output.remark(f"{path} is a decision record, so it makes one decision and no cards.")
    import_from("adr", str(path), project, Manner(yes=yes, dry_run=dry_run, as_json=as_json), [], list_again=False)


def _confirm(steps: list["Step"], can_ask: bool) -> None:
    if not can_ask:
        raise CullyError("Nothing was imported, since nobody could be asked.", "Add --yes, or --dry-run for the plan.")
    counts = {
        "approve {} as the team's guidance": sum(step.approves for step in steps),
        "retire {}": sum(step.action == "retire" for step in steps),
        "move {} into Cully": sum(step.moves for step in steps),
    }
    question = " and ".join(words.format(counted(count, "card")) for words, count in counts.items() if count)
    if not typer.confirm(f"{question[0].upper()}{question[1:]}?", default=True):
        raise CullyError("Nothing was imported.", "Name a single file to import less.")


def export_cards(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write to. It is made if it is missing.")],
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Write each approved team card of a project as a Markdown file.

    Edit the files, then `cully cards import DIR`. A file with edits that were not imported is left alone.

    Private cards, candidates and unapproved lessons are left out. No file is ever deleted.
    """
    from cully.cards.exporting import export
    from cully.cards.server_cards import ServerCards

    with Api() as api:
        result = export(ServerCards(api), chosen_project(project), folder)
    total = len(result.written) + len(result.unchanged)
    if as_json:
        output.as_json(asdict(result))
    else:
        counts = f"{len(result.written):,} written, {len(result.unchanged):,} unchanged"
        if total or result.held_back:
            output.say(f" {counted(total, 'card')} of {result.project}: {counts}.", label="Exported", color="green")
        else:
            output.say(f"{result.project} has no approved cards.")
        output.remark(*result.notices, *result.held_back)
    if result.held_back:
        raise CullyError(f"Cards that were not written: {len(result.held_back):,}.", "See to them, and export again.")


def vote(
    note_id: NoteId,
    verdict: Annotated[
        Verdict,
        typer.Argument(metavar="helpful|unhelpful|none", case_sensitive=False, help="Your vote. `none` takes it back."),
    ],
    as_json: Json = False,
) -> None:
    """Mark a card helpful or not.

    A vote moves the card's rank a little, and its weight halves every 30 days. It never makes a card apply, or
    retires it. Each member has one vote on a card, and agents have none.
    """
    body: Vote = {} if verdict is Verdict.NONE else {"helpful": verdict is Verdict.HELPFUL}
    with Api() as api:
        votes = api.call(routes.vote_on_card(id_in_path(note_id), body))
    if as_json:
        output.as_json(votes)
        return
    counts = f" {note_id.strip()} has {votes['helpful']:,} helpful, {votes['unhelpful']:,} unhelpful."
    output.say(counts, label="Voted." if body else "Vote taken back.", color="green")
