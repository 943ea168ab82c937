"""How notes look in a terminal."""

import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from cully.cli import output
from cully.local.git.location import Location
from cully.shared import limits, steps
from cully.shared.authors import author_in_words
from cully.shared.days import time_in
from cully.shared.note_fields import label_of, names_of, texts_led_by
from cully.shared.text import one_line, shorten
from cully.shared.type_names import type_name
from cully.shared.wire.activity import Reach
from cully.shared.wire.notes import Check, Note, Revision

_CONTENT = (*texts_led_by("summary", "next_step", "blocker"), "checks", "tags")
_LINKS = ("supersedes", "superseded_by", "conversation", "session_ref", "key")
_LIFE = ("people", "due", "source", "confidence", "importance", "valid_from", "valid_until")
_CARD = ("paths", "triggers", "approved_by", "pinned")
_EDITABLE = ("status", "reason", *_CONTENT, "type", "kind", "visibility", "project", "date", *_LIFE, *_CARD)
_MOMENTS = ("date", *names_of("moment"))
_LABEL_WIDTH = 15


def show_note(note: Note, where: Location | None, reach: Reach | None) -> None:
    facts = [type_name(note["type"]), note["status"], *warnings_of(note), note["visibility"]]
    facts.append(f"revision {note['revision']}")
    output.say(f"  {' · '.join(facts)}", label=note["id"], color="cyan")
    _field("project", note["project"])
    _field("author", author_of(note) + (f", with {note['agent']}" if note["agent"] else ""))
    _field("written_by", _text(note, "written_by"))
    _field("drawn_from", _text(note, "cites"))
    _field("date", moment(note["date"]))
    _field("reason", _text(note, "reason"))
    _field("reached", _reach(reach) if reach else "")
    for name in ("kind", *_LIFE, *_CARD, *_LINKS, "branch"):
        _field(name, _text(note, name))
    _field("after_commit" if note["work"] and note["work"].get("uncommitted") else "commit", _text(note, "commit"))
    _field("sightings", f"{note['sightings']:,}" if note["sightings"] > 1 else "")
    _field("files", ", ".join(note["files"]))
    _field("thread", _thread(note))
    _field("where", where.line() if where else "")
    output.say()
    past = steps.past_names(note["thread"])
    for name in _CONTENT:
        label, _, caution = past.get(name, name).partition(" (")
        _field(label, _text(note, name) and f"({caution} " * bool(caution) + _text(note, name))


def show_history(revisions: list[Revision]) -> None:
    """Who made each revision, and the fields in which it differs from the one before."""
    first = revisions[0]
    output.say()
    _revision(first, "saved" if first["revision"] == 1 else "changed")
    for earlier, revision in pairwise(revisions):
        before, after = earlier["note"], revision["note"]
        output.say()
        _revision(revision, _deed(before["status"], after["status"]))
        for name in _EDITABLE:
            old, new = _text(before, name), _text(after, name)
            # A reason belongs to its change of status, and does not replace the one before.
            if name == "reason" and before["status"] != after["status"]:
                _field(name, new)
            # An erased revision's blanks are not what the note said then.
            elif revision.get("erased") and (name == "summary" or not new):
                continue
            elif earlier.get("erased") and (name == "summary" or not old):
                _field(name, new)
            elif name in before and old != new:
                _field(name, f"was: {old or '(empty)'}\nnow: {new or '(empty)'}")


def show_list(notes: list[Note], found: dict[str, Location], *, with_projects: bool = False) -> None:
    hidden = {"Project": not with_projects, "Where": sys.stdout.isatty() and not found}
    rows = [
        {
            "Id": note["id"],
            "Date": output.local_day(note["date"]),
            "Type": _type(note),
            "Author": author_of(note),
            "Where": found[note["id"]].cell() if note["id"] in found else "",
            "Project": note["project"],
            "Summary": _summary(note),
        }
        for note in notes
    ]
    _table(rows, {name for name in hidden if hidden[name]})


def show_actions(notes: list[Note], *, with_projects: bool) -> None:
    """A pipe always gets the same columns. A terminal needs the room for the summary."""
    narrow = sys.stdout.isatty()
    rows = [
        {
            "Id": note["id"],
            "Type": note["type"],
            "Due": (note["due"] or "") + " overdue" * (narrow and note["overdue"]),
            "State": "overdue" if note["overdue"] else "open" if note["status"] == "active" else note["status"],
            "People": ", ".join(note["people"]),
            "Project": note["project"],
            "Summary": _summary(note),
        }
        for note in notes
    ]
    _table(rows, set() if not narrow else {"State"} if with_projects else {"State", "Project"})


def show_items(items: list[Note]) -> None:
    output.say()
    _field("items", "\n".join(f"{item['id']} {_type(item)}: {one_line(_summary(item))}" for item in items))


def _table(rows: list[dict[str, str]], hidden: set[str]) -> None:
    headings = [name for name in rows[0] if name not in hidden]
    output.table(headings, ([row[name] for name in headings] for row in rows))


def _type(note: Note) -> str:
    unusual = [state for state in (note["status"], note["visibility"]) if state not in ("active", "team")]
    # A program that reads the pipe gets the type as it is stored.
    name = type_name(note["type"]) if sys.stdout.isatty() else note["type"]
    return ", ".join([name, *unusual, *warnings_of(note), *_standing(note)])


def _standing(note: Note) -> list[str]:
    """For a list, which has no room for the newer handoff's id."""
    thread = note["thread"]
    if thread and thread["newest"] != note["id"]:
        return [] if thread["current"] else ["earlier"]
    is_plain = not thread or thread["state"] == "open" or not (note["next_step"] or note["blocker"])
    return [thread["state"]] if thread and not is_plain and note["status"] == "active" else []


def _thread(note: Note) -> str:
    if not (thread := note["thread"]):
        return ""
    standing = steps.standing(note["id"], thread, has_step=True) or [thread["state"]]
    return " · ".join([thread["id"], *standing, f"held by {thread['holder']}"])


def future_start(note: Note) -> str | None:
    start = note["valid_from"]
    return start if start and datetime.fromisoformat(start) > datetime.now(UTC) else None


def warnings_of(note: Note) -> list[str]:
    states = {"overdue": note["overdue"], "expired": note["expired"], "not yet valid": bool(future_start(note))}
    states["model-written"] = bool(note["written_by"])
    states["reverted"] = bool((came := note.get("imported_from")) and came["reverted"])
    return [state for state, holds in states.items() if holds]


def _summary(note: Note) -> str:
    return shorten(note["summary"], limits.PREVIEW_SUMMARY_CHARS) if sys.stdout.isatty() else note["summary"]


def _revision(revision: Revision, deed: str) -> None:
    who = f"  {deed} by {revision['changed_by']} on {moment(revision['changed_at'])}"
    who += "; its text was erased" if revision.get("erased") else ""
    output.say(who, label=f"Revision {revision['revision']}", color="cyan")


def _deed(before: str, after: str) -> str:
    if after in (before, "candidate"):
        return "changed"
    return after if after != "active" else {"resolved": "reopened", "candidate": "approved"}.get(before, "restored")


def _reach(reach: Reach) -> str:
    if not reach["sessions"]:
        return "no session"
    sessions, members = output.counted(reach["sessions"], "session"), output.counted(reach["members"], "member")
    return f"{sessions} of {members}; {reach['told']:,} told so far"


def _check(check: Check) -> str:
    # The label stands before the command, whose text could otherwise imitate one.
    added = ", added by Cully" if check.get("added") else ""
    return f"{check['result']} ({check.get('evidence', 'claimed')}{added}): {one_line(check['command'])}"


def author_of(note: Note) -> str:
    came = note.get("imported_from")
    return author_in_words(note["author"], note["imported_by"], came["source"] if came else None)


def moment(timestamp: str) -> str:
    return time_in(datetime.fromisoformat(timestamp))


def _text(note: Mapping[str, Any], name: str) -> str:
    value = note.get(name)
    if isinstance(value, float):
        return f"{value:g}"
    if not value:
        return ""
    if name == "checks":
        return "\n".join(map(_check, value))
    if name in _MOMENTS:
        return moment(value)
    return ", ".join(value) if isinstance(value, list) else "yes" if value is True else str(value)


def _field(name: str, text: str) -> None:
    # Later lines are indented, so that a note's text cannot pass for another field.
    if text:
        label = f"{label_of(name)} ".ljust(_LABEL_WIDTH)
        output.say(("\n" + " " * _LABEL_WIDTH).join(text.splitlines()), label=label)
