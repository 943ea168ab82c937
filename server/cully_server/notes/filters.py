"""Hard filters on notes, as SQL. Searches and lists share them."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from cully_server.notes.models import OPEN_TYPES

LAPSED = "(n.valid_until <= now() OR n.valid_from > now())"
VALID = f"({LAPSED} IS NOT TRUE)"
# Spelled out, as the index `notes_open` has it.
OPEN_ITEM = f"n.status = 'active' AND n.type IN {OPEN_TYPES}"


def touches(note: str, path: str) -> str:
    """Whether one of a note's files is this path, or is in it."""
    return f"EXISTS (SELECT FROM unnest({note}.files) f WHERE starts_with(f || '/', {path} || '/'))"


_LIST = "ARRAY(SELECT jsonb_array_elements_text({given} -> '{name}'))"
_CONDITIONS = {
    "types": f"n.type = ANY({_LIST})",
    "kinds": f"n.kind = ANY({_LIST})",
    "statuses": f"n.status = ANY({_LIST})",
    "tags": f"n.tags @> {_LIST}",
    # "Ana" finds "Ana Silva", and not "Anabel".
    "person": """EXISTS (SELECT FROM unnest(n.people) p
        WHERE starts_with(lower(p) || ' ', lower({value}) || ' ') OR {given} -> 'spellings' ? lower(p))""",
    "author": """(lower(n.imported_author) = lower({value}) OR n.imported_author IS NULL
        AND n.author_id = (SELECT id FROM members WHERE lower(name) = lower({value})))""",
    "branch": "n.branch = {value}",
    "path": f"""({touches("n", "{value}")}
        OR n.paths && ARRAY(SELECT jsonb_array_elements_text({{given}} -> 'globs')))""",
    "session": "n.session_ref = {value}",
    "conversation": "n.conversation = {value}",
    "since": "n.date >= {value}::timestamptz",
    "until": "n.date <= {value}::timestamptz",
    "only_valid": VALID,
}


@dataclass(frozen=True, slots=True)
class Filters:
    types: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    """A note must have all of them."""
    person: str | None = None
    spellings: tuple[str, ...] = ()
    """The other names of the member whom `person` names."""
    author: str | None = None
    branch: str | None = None
    path: str | None = None
    globs: tuple[str, ...] = ()
    """The stored globs that apply at `path`."""
    session: str | None = None
    conversation: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    only_valid: bool = False

    def __bool__(self) -> bool:
        return bool(self.values)

    @property
    def values(self) -> dict[str, Any]:
        """The one JSON argument that `conditions` reads."""
        given = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {name: value.isoformat() if isinstance(value, datetime) else value for name, value in given if value}

    def conditions(self, parameter: str) -> str:
        """Over the note `n`."""
        given = f"{parameter}::jsonb"
        named = (name for name in self.values if name not in ("spellings", "globs"))
        parts = [_CONDITIONS[name].format(given=given, name=name, value=f"({given} ->> '{name}')") for name in named]
        if self.types and "work" not in self.types:
            parts.append("n.type <> 'work'")  # lets the planner use the index that leaves handoffs out
        if self.statuses == ("active",) and self.types and set(self.types) <= set(OPEN_TYPES):
            parts.append(OPEN_ITEM)
        if len(self.statuses) == 1 and self.statuses != ("active",):
            parts.append(f"n.status <> 'active' AND n.status = {given} -> 'statuses' ->> 0")  # `notes_not_active`
        return " AND ".join([f"{given} IS NOT NULL", *parts])


NO_FILTERS = Filters()
