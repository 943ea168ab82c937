"""How the answer of `cully why` looks, in a terminal and as JSON."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from cully.cli import output
from cully.cli.notes.board import terminal_columns, wrapped
from cully.cli.notes.view import author_of, warnings_of
from cully.cli.notes.why_target import Target
from cully.local.git.authorship import WROTE_THE_LINE, Writer
from cully.local.git.blame import Line
from cully.local.git.location import Location
from cully.shared import limits, steps
from cully.shared.days import day_in
from cully.shared.text import shorten
from cully.shared.type_names import noun_for, type_name
from cully.shared.wire.notes import Note, Why

_INDENT = "    "
_NAMES_SHOWN = 4
_SPANS_SHOWN = 4
# Of each text of a note. One that wrote the line is the answer, and gets more.
_ROWS, _WRITERS_ROWS = 4, 14


@dataclass(frozen=True)
class Answer:
    target: Target
    earlier_names: list[str]
    commits: list[list[Line]]
    writers: dict[str, Writer]
    reply: Why
    where: dict[str, Location]
    notices: list[str]


def as_json(answer: Answer) -> dict[str, object]:
    notes = []
    for note in answer.reply["notes"]:
        writer, where = answer.writers.get(note["id"]), answer.where.get(note["id"])
        found = {"wrote": writer and writer.wrote, "lines": writer.lines if writer else []}
        notes.append(dict(note) | found | {"where": where and where.line()})
    commits = [
        {"lines": [line.number for line in lines], "commit": first.commit, "path": first.path}
        | ({"author": first.author, "date": _day(first), "subject": first.subject} if first.commit else {})
        | {"may_be_older": first.is_cut_off}
        for lines in answer.commits
        for first in lines[:1]
    ]
    return {
        "project": answer.reply["project"],
        "path": answer.target.path or ".",
        "earlier_names": answer.earlier_names,
        "commits": commits,
        "notes": notes,
        "left_out": answer.reply["left_out"],
        "notices": answer.notices,
    }


def show(answer: Answer) -> None:
    notes, path, columns = answer.reply["notes"], answer.target.path or "this repository", terminal_columns()
    for lines in sorted(answer.commits, key=lambda lines: lines[0].number):
        _show_commit(lines, [answer.target.path, *answer.earlier_names], columns)
    if answer.commits and not answer.writers:
        output.say(f"No note is known to have written {_these(answer)}.")
    if names := answer.earlier_names:
        more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
        output.say(f"Earlier names: {', '.join(names[:_NAMES_SHOWN])}{more}")
    has_begun = bool(answer.commits or names)
    for title, group in groupby(notes, lambda note: _title(answer, note, path)):
        output.say(label="\n" * has_begun + title, color="green")
        has_begun = True
        for place, note in enumerate(group):
            if place:
                output.say()
            _show_note(answer, note, columns)
    if not notes:
        output.say(f"No notes name {path}.")
    if left_out := answer.reply["left_out"]:
        most_first = sorted(left_out, key=lambda name: -left_out[name])
        kinds = ", ".join(output.counted(left_out[name], noun_for(name)) for name in most_first)
        how = "--limit shows more" if len(notes) < limits.MAX_PAGE else "`cully list --path` pages through them"
        output.say(f"\nLeft out: {output.counted(sum(left_out.values()), 'more note')} ({kinds}). {how}.")
    output.remark(*answer.notices)


def _show_commit(lines: list[Line], names: list[str], columns: int) -> None:
    first, label = lines[0], _spans([line.number for line in lines]).capitalize()
    if not first.commit:
        output.say(": not committed yet", label=label)
    elif first.is_cut_off:
        output.say(f": from {first.commit[:9]} or earlier, where this clone's history ends", label=label)
    else:
        moved = f", in {first.path}" * (first.path not in names)
        output.say(f": commit {first.commit[:9]} by {first.author}, {_day(first)}{moved}", label=label)
        output.say(_INDENT + shorten(first.subject, columns - len(_INDENT)))


def _title(answer: Answer, note: Note, path: str) -> str:
    if not (writer := answer.writers.get(note["id"])):
        if note.get("imported_from"):
            return f"Imported history of {path}"
        return f"{'Other notes' if answer.writers else 'Notes'} on {path}"
    lines = _spans(writer.lines)
    if writer.wrote == WROTE_THE_LINE:
        return f"Wrote {lines}"
    return f"Part of the change that wrote {lines}"


def _show_note(answer: Answer, note: Note, columns: int) -> None:
    facts = [output.local_day(note["date"]), author_of(note), *[type_name(note["type"])] * (note["type"] != "history")]
    facts += _state(note, answer.where.get(note["id"]))
    if note.get("imported_from") and note["commit"]:
        facts.append(note["commit"][:9])
    # Header lines are indented less than any text, which therefore cannot pass for one.
    output.say(f"  {shorten(' · '.join(facts), 2 * columns)}", label=f"  {note['id']}", color="cyan")
    past = steps.past_names(note["thread"])
    texts = {
        "": note["summary"],
        "task: ": note["task"],
        "approach: ": note["approach"],
        "outcome: ": note["outcome"],
        f"{past.get('blocker', 'blocker')}: ": note["blocker"],
        "reason: ": note["reason"],
        "for: ": ", ".join(note["paths"]),
        "source: ": note["source"],
    }
    rows = _WRITERS_ROWS if note["id"] in answer.writers else _ROWS
    for label, text in texts.items():
        if text and re.fullmatch(r"https?://\S+", text):  # a link that is wrapped cannot be opened
            output.say(_INDENT + label + text)
        elif text:
            for row in wrapped(label + text, columns - len(_INDENT), rows):
                output.say(_INDENT + row)


def _state(note: Note, where: Location | None) -> list[str]:
    status, thread = note["status"], note["thread"]
    standing = steps.standing(note["id"], thread, has_step=bool(note["next_step"] or note["blocker"]))
    if where:
        standing = [words for words in standing if not (where.merged_into and words.startswith("merged"))]
        standing.append(where.line()[:1].lower() + where.line()[1:-1])
    words = [
        f"superseded by {note['superseded_by']}" if status == "superseded" and note["superseded_by"] else status,
        "private" * (note["visibility"] == "private"),
        "global" * (note["project"] == "global"),
        f"approved by {note['approved_by']}" if note["approved_by"] and status == "active" else "",
        *warnings_of(note),
        "open" * bool(thread and thread["state"] == "open" and thread["newest"] == note["id"]),
        *standing,
    ]
    return [word for word in words if word and not (word == "active" and note["type"] in ("work", "history"))]


def _these(answer: Answer) -> str:
    return "this line" if sum(map(len, answer.commits)) == 1 else "these lines"


def _spans(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return (
        f"line{'s' * (len(numbers) > 1)} {', '.join(spans[:_SPANS_SHOWN])}{' and more' * (len(spans) > _SPANS_SHOWN)}"
    )


def _day(line: Line) -> str:
    return day_in(datetime.fromtimestamp(line.written_at, UTC))
