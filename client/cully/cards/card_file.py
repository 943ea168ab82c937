"""Cully's own file for one card: YAML front matter, then the card's body."""

import difflib
import re
from collections.abc import Mapping
from datetime import UTC, datetime, time
from typing import Any

import yaml

from cully.cards.drafts import Fields, Unreadable
from cully.shared import limits
from cully.shared.cards import CARD_TYPES, stored_text
from cully.shared.note_fields import FIELDS, names_of
from cully.shared.text import one_line

FORMAT = "cully-card"

# The approach is the file's body.
_TEXTS = tuple(name for name in names_of("text") if name != "approach")
_LISTS = tuple(dict.fromkeys(("paths", *names_of("list"))))
_SHARES = names_of("number")
_TIMES = names_of("moment", "day")
_USUAL: Fields = {"type": "rule", "kind": "procedural", "pinned": False, "checks": []} | {name: [] for name in _LISTS}
_WRITTEN = ("type", *_TEXTS, *_LISTS, "pinned", "source", "kind", *_SHARES, *_TIMES, "checks")
_IDENTITY = ("format", "id", "revision", "project")
_YES, _NO = ("true", "yes", "on"), ("false", "no", "off")


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def content(card: Mapping[str, Any]) -> Fields:
    """All that a file can say of a card."""
    fields: Fields = {
        name: _USUAL.get(name) if card.get(name) is None else card[name] for name in (*_WRITTEN, "approach")
    }
    return fields | {"checks": [{name: check[name] for name in ("command", "result")} for check in fields["checks"]]}


def written(card: Mapping[str, Any]) -> str:
    fields = content(card)
    head = {"format": FORMAT} | {name: card[name] for name in _IDENTITY[1:]}
    head |= {name: fields[name] for name in _WRITTEN if name == "type" or fields[name] != _USUAL.get(name)}
    front = yaml.dump(head, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=limits.TEXT_CHARS * 10)
    return f"---\n{front}---\n" + (f"\n{fields['approach']}\n" if fields["approach"] else "")


def is_card_file(text: str) -> bool:
    front = re.split(r"(?m)^---[ \t\r]*$", text.lstrip(), maxsplit=2)
    return len(front) > 1 and not front[0] and bool(re.search(rf"(?im)^format\s*:\s*[\"']?{FORMAT}", front[1]))


def parse(text: str) -> tuple[Fields, Fields]:
    """Which card it is, and its content as the server would keep it."""
    lines = text.splitlines()
    rules = [at for at, line in enumerate(lines) if line.rstrip() == "---"]
    if len(rules) < 2:
        raise Unreadable(rules[0] + 1 if rules else 1, "the front matter needs a line `---` above it and below it.")
    opening, close = rules[:2]
    given: Fields = {}
    for line, name, value in _entries("\n" * (opening + 1) + "\n".join(lines[opening + 1 : close])):
        try:
            if name in given:
                raise ValueError("it is given twice")
            given[name] = _value(name, value)
        except ValueError as error:
            raise Unreadable(line, f"`{name}`: {error}.") from error
    if not given.get("summary"):
        raise Unreadable(opening + 1, "`summary` is missing. Give the card's title or gist there.")
    body = stored_text("\n".join(lines[close + 1 :]))
    if len(body) > (limit := FIELDS["approach"].limit):
        message = f"the body has {len(body):,} characters; a card holds {limit:,}. Make it two cards."
        raise Unreadable(close + 2, message)
    return {name: given.get(name) for name in _IDENTITY}, content(given | {"approach": body or None})


def _entries(front: str) -> list[tuple[int, str, yaml.Node]]:
    """As nodes, so that `no` and `1.10` stay the text that was typed, and a fault has its line."""
    try:
        root = yaml.compose(front, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else front.count("\n", 0, getattr(error, "position", 0)) + 1
        cause = getattr(error, "problem", None) or getattr(error, "reason", "too deeply nested")
        raise Unreadable(
            line, f"this is not YAML ({cause}). Quote a value that holds `: ` or starts with `*`."
        ) from None
    if not isinstance(root, yaml.MappingNode):
        raise Unreadable(2, "the front matter is not a list of `name: value` lines.")
    for _, value in root.value:
        # YAML would drop the end of `summary: Fixes #12` without a word.
        plain = isinstance(value, yaml.ScalarNode) and not value.style
        if plain and re.match(r"[ \t]+#\S", front[value.end_mark.index :]):
            raise Unreadable(value.end_mark.line + 1, "YAML takes ` #` for a comment. Put the value in quotes.")
    return [(name.start_mark.line + 1, _text(name, "?").lower(), value) for name, value in root.value]


def _text(node: yaml.Node, otherwise: str | None = None) -> str:
    if isinstance(node, yaml.ScalarNode):
        return "" if not node.style and node.value in ("null", "~") else stored_text(node.value)
    if otherwise is None:
        raise ValueError("it takes text; put a value with brackets in quotes")
    return otherwise


def _value(name: str, node: yaml.Node) -> Any:
    if name not in (*_IDENTITY, *_WRITTEN):
        nearest = difflib.get_close_matches(name, (*_IDENTITY, *_WRITTEN), n=1)
        raise ValueError("a card has no such field" + (f"; the nearest is `{nearest[0]}`" if nearest else ""))
    if name in _LISTS:
        return _list(name, node)
    if name == "checks":
        return _checks(node)
    if not (text := _text(node)):
        return None
    if name in _TEXTS:
        if len(text) > FIELDS[name].limit:
            raise ValueError(f"it has {len(text):,} characters; the limit is {FIELDS[name].limit:,}")
        return text
    if name in _TIMES:
        return _time(name, text)
    if name in ("source", "project"):
        return one_line(text)
    word = text.lower()
    forms = {
        "format": (FORMAT, f"{FORMAT}; a newer format needs a newer Cully"),
        "id": (r"n_[a-z0-9]{12}", "the id from an export, or leave it out"),
        "revision": (r"[0-9]{1,9}", "the number from an export, or leave it out"),
        "type": ("|".join(CARD_TYPES), ", ".join(CARD_TYPES)),
        "kind": ("working|episodic|semantic|procedural", "working, episodic, semantic or procedural"),
        "pinned": ("|".join(_YES + _NO), "true or false"),
    }
    pattern, wanted = forms.get(name, (r"0?\.[0-9]+|0|1(\.0*)?|[0-9.]+e-[0-9]+", "a number from 0 to 1"))
    if not re.fullmatch(pattern, word):
        raise ValueError(f"it cannot be '{one_line(text)[:40]}'; give {wanted}")
    if name == "pinned":
        return word in _YES
    return int(word) if name == "revision" else float(word) if name in _SHARES else word


def _list(name: str, node: yaml.Node) -> list[str]:
    if isinstance(node, yaml.SequenceNode):
        entries = [one_line(_text(each)) for each in node.value]
    else:
        entries = [one_line(each) for each in re.findall(r"(?:\{[^{}]*\}|[^,])+", _text(node))]
    if len(entries) > FIELDS[name].entries:
        raise ValueError(f"it has {len(entries)} entries; the limit is {FIELDS[name].entries}")
    if name == "tags":
        entries = list(dict.fromkeys(entry.lower() for entry in entries))
    elif name == "paths":
        entries = [entry.replace("\\", "/") for entry in entries]
    return [entry for entry in entries if entry]


def _checks(node: yaml.Node) -> list[dict[str, str]]:
    entries = node.value if isinstance(node, yaml.SequenceNode) else [node] * bool(node.value)
    pairs: list[Any] = [each.value if isinstance(each, yaml.MappingNode) else [] for each in entries]
    checks = [{_text(name): _text(value) for name, value in each} for each in pairs]
    if any(set(check) != {"command", "result"} for check in checks):
        raise ValueError("each takes a `command` and a `result`")
    return checks


def _time(name: str, text: str) -> str:
    """Spelled as the server answers it, so that the two compare."""
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(f"'{one_line(text)[:40]}' is not a date such as 2025-03-31") from None
    if name == "due":
        return moment.date().isoformat()
    if name == "valid_until" and ":" not in text:
        moment = datetime.combine(moment.date(), time.max)
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat().replace("+00:00", "Z")
