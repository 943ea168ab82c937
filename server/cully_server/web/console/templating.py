"""The templates, and the filters that they word things with."""

import json
import shlex
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from cully.shared.cards import CARD_TYPES
from cully.shared.days import is_whole_day
from cully.shared.limits import IDLE_DAYS
from cully.shared.note_fields import TEXTS, label_of
from cully.shared.steps import merge_words
from cully.shared.text import age, shorten
from cully.shared.type_names import type_name
from cully_server.base import reader_zone
from cully_server.identity.agents import TITLES
from cully_server.notes.evidence import verdict
from cully_server.notes.header import author_of, counted, is_doubted, past_names, validity
from cully_server.notes.models import ITEM_TYPES
from cully_server.web.console import assets, messages
from cully_server.web.console.differences import as_text
from cully_server.web.console.markdown import as_html

_DAYS_TOLD_AS_AGE = 7


def address(path: str, query: Mapping[str, object] | None = None, /, **changes: object) -> str:
    """Leaves out what is empty, so that a shared address stays short."""
    given = {name: value for name, value in {**(query or {}), **changes}.items() if value not in (None, "")}
    return quote(path) + (f"?{urlencode(given, safe='/')}" if given else "")


def as_seen(values: Mapping[str, object]) -> dict[str, str]:
    return {label: as_text(value) for label, value in values.items()}


def _seen(values: Mapping[str, object]) -> Markup:
    """The field by which a form says what its writer saw."""
    return Markup('<input type="hidden" name="seen" value="%s">') % json.dumps(as_seen(values))


def _day(moment: datetime) -> str:
    return reader_zone.day_of(moment) + " UTC" * (not reader_zone.is_named() and not is_whole_day(moment))


def _time(moment: datetime, exact: bool = False, as_age: bool = False) -> Markup:
    moment = moment.astimezone(UTC)
    passed, full = datetime.now(UTC) - moment, reader_zone.time_of(moment, seconds=True)
    shown = _day(moment)
    if exact:
        shown = full
    elif passed.days >= 0 and (as_age or passed.days < _DAYS_TOLD_AS_AGE):
        shown = f"{age(passed.total_seconds())} ago" if passed.total_seconds() >= 60 else "just now"
    return Markup('<time datetime="%s" title="%s">%s</time>') % (moment.isoformat(timespec="seconds"), full, shown)


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= {
    "line": messages.line,
    "message": messages.message,
    "outcome": messages.outcome,
    "agent_title": lambda name: TITLES.get(name, name),
    "breakable": lambda name: Markup("/<wbr>").join(name.split("/")),
    "shell_word": shlex.quote,
    "time": _time,
    "day": _day,
    "markdown": as_html,
    "shorten": shorten,
    "counted": counted,
    "number": "{:,}".format,
    "type_name": type_name,
    "verdict": verdict,
    "author_of": author_of,
    "validity": validity,
    "past_names": past_names,
}
templates.tests |= {
    "card": lambda note: note.type in CARD_TYPES,
    "card_type": lambda name: name in CARD_TYPES,
    "item": lambda note: note.type in ITEM_TYPES,
    "doubted": is_doubted,
}
# An agent keeps its colour on every page.
_COLOURS = {name: f"agent-{place}" for place, name in enumerate(TITLES, start=1)}
templates.globals |= {
    "agent_colours": _COLOURS,
    "assets": assets.ADDRESSES,
    "address": address,
    "seen": _seen,
    "text_fields": TEXTS,
    "label_of": label_of,
    "idle_days": IDLE_DAYS,
    "merge_words": merge_words,
}
