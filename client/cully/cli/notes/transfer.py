"""`cully import` of a file, and `cully export`."""

import contextlib
import json
import os
import sys
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import typer

from cully.cli import output
from cully.cli.inputs import chosen_project, lines_text
from cully.cli.notes.note_file import EXPORT_FORMAT, NoteFile, NoteLine, batches, parse_notes, warnings_about
from cully.cli.output import counted
from cully.local.home import write_private
from cully.remote.api import Api
from cully.shared.errors import CullyError
from cully.shared.wire import routes
from cully.shared.wire.notes import ExportQuery, ImportBatch, Imported

_OTHER_TOOLS_FIELDS = {"memory": "mem0", "entityType": "server-memory", "narrative": "claude-mem"}


@dataclass
class Tally:
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    masked: int = 0
    notices: list[str] = field(default_factory=list)

    def add(self, reply: Imported) -> None:
        self.created += reply["created"]
        self.updated += reply["updated"]
        self.unchanged += reply["unchanged"]
        self.masked += reply["masked"]
        self.notices = list(dict.fromkeys(self.notices + reply["notices"]))


def register(app: typer.Typer) -> None:
    app.command("export")(export_notes)


def import_file(path: str, project: str | None, *, dry_run: bool, as_json: bool) -> None:
    with Api() as api:
        try:
            file = _read(path)
            _refuse_another_tools(file)
            if not all(line.note.get("project") for line in file.lines):
                project = chosen_project(project)
            tally = _check(api, project, file)
        except CullyError as error:
            raise CullyError(error.message, f"{error.hint} Nothing was imported.") from error
        if not dry_run:
            tally = _save(api, project, file)
    tally.notices += warnings_about(file)
    if as_json:
        output.as_json({**asdict(tally), "dry_run": dry_run})
        return
    output.say(
        f" {counted(len(file.lines), 'note')}: {tally.created:,} new, {tally.updated:,} updated, "
        f"{tally.unchanged:,} unchanged.",
        label="Would import" if dry_run else "Imported",
        color="green",
    )
    if tally.masked:
        output.remark(f"Secrets masked: {tally.masked:,}.")
    output.remark(*tally.notices)


def export_notes(
    project: Annotated[
        str | None,
        typer.Option("--project", "-p", help="Only this project. Default: every project that you can see."),
    ] = None,
    path: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write a file that only you can read.",
            show_default="standard output",
        ),
    ] = "-",
    as_json: Annotated[bool, typer.Option("--json", help="With --output, print the result as JSON.")] = False,
) -> None:
    """Write the notes of all your projects as JSON Lines.

    Unlike other commands, this one is not limited to the current repository unless --project is given.
    Others' private notes and earlier revisions are left out.
    Nothing is written until every note has arrived, so a broken connection never replaces a good file.
    """
    # The file is replaced by a rename, which must not happen to a folder, a device or a link.
    if path != "-" and os.path.exists(path or ".") and not os.path.isfile(path):
        raise CullyError(f"'{path}' is not a regular file.", "Name a file, or leave --output out to pipe.")
    with Api() as api:
        text = api.send(routes.export_notes(ExportQuery(project=project))).text
        header = _complete_export(api, text)
    if path == "-":
        output.as_utf8(text)
    else:
        try:
            write_private(os.path.realpath(path), text)
        except OSError as error:
            raise CullyError(f"Cannot write {path}: {error.strerror}.", "Choose another --output.") from error
        if as_json:
            output.as_json({"path": path, **{name: value for name, value in header.items() if name != "erased"}})
            return
        output.say(f" {counted(header['notes'], 'note')} to {path}.", label="Exported", color="green")
    output.remark(header["notice"])


def _read(path: str) -> NoteFile:
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            text = lines_text(stream, "standard input" if path == "-" else path)
    except OSError as error:
        raise CullyError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if not text.strip():
        raise CullyError("The input is empty.", "Give a file with one note on each line.")
    return parse_notes(text)


def _refuse_another_tools(file: NoteFile) -> None:
    notes = [line.note for line in file.lines]
    if not any("summary" in note for note in notes):
        for name, source in _OTHER_TOOLS_FIELDS.items():
            if any(name in note for note in notes):
                raise CullyError(
                    f"No note has a `summary`, and this looks like an export of {source}.",
                    f"Add `--from {source}` to import it as your private notes.",
                )


def _send(api: Api, project: str | None, file: NoteFile, batch: list[NoteLine], *, dry_run: bool) -> Imported:
    body = ImportBatch(project=project, dry_run=dry_run, lines=[line.as_sent() for line in batch])
    if file.numbered_by != "line":
        body["numbered_by"] = file.numbered_by
    return api.call(routes.import_notes(body))


def _send_erased(api: Api, file: NoteFile, tally: Tally, *, dry_run: bool) -> None:
    """Before the notes, so that an older export in the same file does not bring an erased one back."""
    for records in file.erased:
        tally.add(api.call(routes.import_notes(ImportBatch(dry_run=dry_run, lines=[], erased=records))))


def _check(api: Api, project: str | None, file: NoteFile) -> Tally:
    tally, done, lines = Tally(), 0, file.lines
    with output.progress("Checking", len(lines)) as show:
        _send_erased(api, file, tally, dry_run=True)
        for batch in batches(lines):
            tally.add(_send(api, project, file, batch, dry_run=True))
            done += len(batch)
            show(done)
    return tally


def _save(api: Api, project: str | None, file: NoteFile) -> Tally:
    tally, done, lines = Tally(), 0, file.lines
    try:
        with output.progress("Importing", len(lines)) as show:
            _send_erased(api, file, tally, dry_run=False)
            for batch in batches(lines):
                tally.add(_send(api, project, file, batch, dry_run=False))
                done += len(batch)
                show(done)
    except (CullyError, KeyboardInterrupt) as error:
        cause = error if isinstance(error, CullyError) else CullyError("Interrupted.")
        reached = f", up to {file.numbered_by} {lines[done - 1].number}" if done else ""
        raise CullyError(
            f"{cause.message} The import stopped after {done:,} of {counted(len(lines), 'note')}{reached}.",
            f"{cause.hint} Running it again is safe: no note is saved twice.",
        ) from error
    return tally


def _complete_export(api: Api, text: str) -> dict[str, Any]:
    """The export's header, once every note that it counts has arrived."""
    header = None
    with contextlib.suppress(ValueError):
        header = json.loads(text.partition("\n")[0])
    if not isinstance(header, dict) or header.get("format") != EXPORT_FORMAT:
        raise api.not_cully()
    received = max(text.count("\n") - 1, 0)
    if received != header["notes"]:
        raise CullyError(
            f"The server sent {received:,} of {counted(header['notes'], 'note')}, so nothing was written.",
            "Check the server's log, then export again.",
        )
    return header
