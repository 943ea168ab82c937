"""`cully log`, `update` and `delete`."""

import os
import sys
from typing import Annotated, cast

import typer

from cully.cli import output
from cully.cli.inputs import Json, NoteId, Project, chosen_project, stdin_text
from cully.cli.notes.queued import save_or_queue
from cully.cli.notes.text_options import with_text_options
from cully.cli.notes.view import future_start, moment
from cully.local.credentials import current_sign_in
from cully.remote.api import Api, given, id_in_path
from cully.remote.enablement import Enablement
from cully.session.work import checkout_for
from cully.shared.errors import CullyError
from cully.shared.note_fields import FIELDS
from cully.shared.text import shorten
from cully.shared.wire import routes
from cully.shared.wire.notes import GivenCheckInput, NewNote, Note, NoteChanges, SavedNote

Summary = Annotated[str | None, typer.Option(help=FIELDS["summary"].option_help)]
Checks = Annotated[
    list[str] | None,
    typer.Option("--check", metavar="COMMAND=RESULT", help="RESULT is passed, failed or skipped. Repeatable."),
]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="A tag. Repeatable.")]
Type = Annotated[
    str | None, typer.Option("--type", help="Such as handoff, decision, fact, action, blocker, rule or lesson.")
]
Visibility = Annotated[str | None, typer.Option(help="team, or private for you alone.")]
Kind = Annotated[
    str | None, typer.Option(help="episodic, semantic, procedural, or working, which expires. Default: by the type.")
]
Source = Annotated[str | None, typer.Option(help="Where it came from: a file, a link, a meeting.")]
People = Annotated[list[str] | None, typer.Option("--person", metavar="NAME", help="Whose it is. Repeatable.")]
Due = Annotated[str | None, typer.Option(metavar="DATE", help="The day by which it should be done.")]
# These two are text, so that an empty value can clear them.
Confidence = Annotated[str | None, typer.Option(metavar="0..1", help="How sure it is. Under 0.5 shows in previews.")]
Importance = Annotated[str | None, typer.Option(metavar="0..1", help="Moves its rank a little; 0.5 is ordinary.")]
ValidFrom = Annotated[str | None, typer.Option(metavar="DATE", help="Before this, agents are not given it.")]
ValidUntil = Annotated[str | None, typer.Option(metavar="DATE", help="After this, agents are not given it.")]
Date = Annotated[str | None, typer.Option("--date", metavar="DATE", help="When it happened.")]
Paths = Annotated[
    list[str] | None,
    typer.Option("--path", metavar="GLOB", help="The files that a card applies to, in quotes. Repeatable."),
]
Triggers = Annotated[
    list[str] | None,
    typer.Option(
        "--trigger",
        help="What brings a card: words of a prompt, `run:COMMAND` or `file:GLOB`. `check:COMMAND` is like `run:`, "
        "until the session is given imported cards at a source file. Repeatable, up to 50 times.",
    ),
]

_SAVED = {"created": "Saved", "updated": "Updated", "unchanged": "Unchanged:"}


def register(app: typer.Typer) -> None:
    for command in (log, update, delete):
        app.command()(command)


@with_text_options
def log(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="SUMMARY", help="The summary, in place of --summary.")
    ] = None,
    project: Project = None,
    summary: Summary = None,
    checks: Checks = None,
    tags: Tags = None,
    note_type: Type = None,
    visibility: Visibility = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="The note that this replaces.")] = None,
    continues: Annotated[str | None, typer.Option(metavar="ID", help="The handoff that this follows.")] = None,
    done: Annotated[bool | None, typer.Option("--done", help="The work is finished.")] = None,
    kind: Kind = None,
    source: Source = None,
    people: People = None,
    due: Due = None,
    confidence: Confidence = None,
    importance: Importance = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    date: Date = None,
    paths: Paths = None,
    triggers: Triggers = None,
    pinned: Annotated[bool | None, typer.Option("--pin", help="Put this card into every brief.")] = None,
    as_json: Json = False,
    **texts: str | None,
) -> None:
    """Save a note: a handoff, a decision, an action or a card.

    It is a handoff that the team can see, unless --type and --visibility say otherwise.

    The project is the name in `.cully.toml`, or else the remote `upstream`, `origin` or another, in that order. With
    no remote it is the folder's name and a hash of its path. A plain name such as `shop` finds the one project that
    ends in it, and an unknown name makes a new project. Notes in `global` join every project's searches.

    A handoff joins its branch's unfinished thread. On a trunk it joins your unfinished thread with the same task, or
    with mostly the same files. Private handoffs make threads of their own. Where Cully is enabled, a handoff is
    credited with all changes that are not merged or not pushed, and with a new file once that is staged.

    The first member that --person names holds the thread. Saving your latest note again makes no second one. A
    working note expires after 24 hours, unless it has --valid-until or the team has set another period. Days are
    those of this machine's time zone, or of TZ.
    """
    if bool(words) == (summary is not None):
        raise typer.BadParameter('Give one summary, as in: cully log "Fixed the refund retry"')
    note = cast("NewNote", texts) | NewNote(
        project=chosen_project(project),
        summary=_summary(" ".join(words) if words else summary) or "",
        checks=_checks(checks),
        tags=_filled(tags),
        type=note_type,
        visibility=visibility,
        supersedes=supersedes,
        continues=continues,
        done=done,
        kind=kind,
        source=source,
        people=_filled(people),
        due=due,
        confidence=confidence,
        importance=importance,
        valid_from=valid_from,
        valid_until=valid_until,
        date=date,
        paths=_filled(paths),
        triggers=_filled(triggers),
        pinned=pinned,
    )
    if checkout := checkout_for(dict(note), Enablement(current_sign_in()), os.getcwd()):
        note["checkout"] = checkout
    saved = save_or_queue(note, as_json)
    report_saved(saved, as_json)


@with_text_options
def update(
    note_id: NoteId,
    summary: Summary = None,
    checks: Checks = None,
    tags: Tags = None,
    note_type: Type = None,
    visibility: Visibility = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="The note that this one replaces.")] = None,
    kind: Kind = None,
    source: Source = None,
    people: People = None,
    due: Due = None,
    confidence: Confidence = None,
    importance: Importance = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    date: Date = None,
    paths: Paths = None,
    triggers: Triggers = None,
    pinned: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="Put this card into every brief, or take it out.")
    ] = None,
    project: Annotated[str | None, typer.Option(help="Move the note to this project.")] = None,
    status: Annotated[str | None, typer.Option(help="resolved, retired, retracted, or active to restore.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why the status changes.")] = None,
    restore: Annotated[
        int | None, typer.Option(metavar="REVISION", min=1, help="Refill the empty fields from this earlier revision.")
    ] = None,
    as_json: Json = False,
    **texts: str | None,
) -> None:
    """Edit, retire, retract or restore a note.

    Only the fields given change, and the earlier revision is kept. An empty value, such as --blocker "",
    clears a field. --tag, --check, --person, --path and --trigger replace the whole list.

    Resolving a thread's newest handoff closes the thread, and resolving an earlier one closes only its step.
    Retracting the newest handoff brings back the state before it, while retiring it ends the thread.

    Sessions that were given a note are told once when it is retracted or superseded, if their agent has hooks. A note
    whose successor has a later --valid-from stays active until then. Clear --supersedes to undo a replacement.

    Only its author can share a private note, and the revisions from when it was private stay private.
    """
    changes = cast("NoteChanges", texts) | NoteChanges(
        summary=_summary(summary),
        checks=_checks(checks),
        tags=_filled(tags),
        type=note_type,
        visibility=visibility,
        supersedes=supersedes,
        kind=kind,
        source=source,
        people=_filled(people),
        due=due,
        confidence=confidence,
        importance=importance,
        valid_from=valid_from,
        valid_until=valid_until,
        date=date,
        paths=_filled(paths),
        triggers=_filled(triggers),
        pinned=pinned,
        project=project,
        status=status,
        reason=reason,
        restore=restore,
    )
    if not given(**changes):
        raise typer.BadParameter("Name something to change, such as --summary or --status.")
    with Api() as api:
        saved = api.call(routes.update_note(id_in_path(note_id), changes))
    report_saved(saved, as_json)


def delete(
    note_id: NoteId,
    revisions: Annotated[
        list[int] | None,
        typer.Option(
            "--revision", metavar="NUMBER", min=1, help="Erase only this earlier revision's text. Repeatable."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Erase a note for good, or only an earlier revision.

    A note's revisions are erased with it.

    To put a note away and keep it, use `cully update ID --status retired`.

    A note that it had replaced comes back. Notes that were drawn from it stay, and the reply names them. Erasing a
    revision also erases the proposed changes and unapproved drafts that were made from it.
    """
    with Api() as api:
        note = api.call(routes.get_note(id_in_path(note_id)))
        if not yes:
            _confirm_erasing(note, revisions)
        if revisions:
            _erase_revisions(api, note, sorted(set(revisions)), as_json)
            return
        staying = api.call_or_nothing(routes.erase_note(note["id"]))
    if as_json:
        output.as_json({"id": note["id"], "deleted": True, **(staying or {})})
    else:
        output.say(f" {note['id']} and its revisions.", label="Erased", color="green")
    if staying:
        named = ", ".join(staying["drawn_from_it"])
        output.remark(f"These were drawn from it, and may hold the same text: {named}. `cully delete` erases one.")


def _erase_revisions(api: Api, note: Note, revisions: list[int], as_json: bool) -> None:
    for number in revisions:
        erased = api.call(routes.erase_revision(note["id"], str(number)))
        if not as_json:
            output.say(f" revision {number} of {note['id']}.", label="Erased", color="green")
    # Only the last reply knows what is left.
    if as_json:
        output.as_json({"id": note["id"], "erased_revisions": revisions, "notices": erased["notices"]})
    else:
        output.remark(*erased["notices"])


def _confirm_erasing(note: Note, revisions: list[int] | None) -> None:
    if not sys.stdin.isatty():
        raise CullyError("There is no terminal on which to confirm, so nothing was erased.", "Add --yes.")
    output.remark(f"{note['id']} by {note['author']}: {shorten(note['summary'], 100)}")
    if revisions:
        if not typer.confirm(f"Erase revision {', '.join(map(str, revisions))} of this note for good?", err=True):
            raise CullyError("Nothing was erased.", f"`cully get {note['id']} --history` shows what each one holds.")
    elif not typer.confirm("Erase this note for good?", err=True):
        raise CullyError(
            "Nothing was erased.", f"`cully update {note['id']} --status retired` puts it away and keeps it."
        )


def _summary(summary: str | None) -> str | None:
    return stdin_text() if summary == "-" else summary


def _filled(values: list[str] | None) -> list[str] | None:
    return [value for value in values if value] if values else None


def _checks(checks: list[str] | None) -> list[GivenCheckInput] | None:
    return [_check(check) for check in checks if check] if checks else None


def _check(check: str) -> GivenCheckInput:
    command, separator, result = check.rpartition("=")
    if not separator:
        raise typer.BadParameter('Add the result, as in "make test=passed".', param_hint="--check")
    return {"command": command.strip(), "result": result.strip()}


def report_saved(note: SavedNote, as_json: bool) -> None:
    if as_json:
        output.as_json(note)
        return
    readers = "only you" if note["visibility"] == "private" else "the team"
    state = "" if note["saved"] == "created" else f" ({note['status']}, revision {note['revision']})"
    output.say(
        f" {note['id']}{state} in {note['project']}, visible to {readers}.",
        label=_SAVED[note["saved"]],
        color="green",
    )
    if start := future_start(note):
        output.remark(f"It starts on {moment(start)}, and agents are not given it before then.")
    if note["valid_until"]:
        output.remark(f"It {'expired' if note['expired'] else 'expires'} on {moment(note['valid_until'])}.")
    output.remark(*note["notices"])
