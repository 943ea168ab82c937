"""Which notes a search may look at."""

from dataclasses import dataclass, field, replace

from cully_server.identity.access import Caller
from cully_server.notes.filters import LAPSED, NO_FILTERS, VALID, Filters


@dataclass(frozen=True, slots=True)
class Totals:
    """Of the searchable notes that the caller may see: the team's own, or those of imported history."""

    notes: dict[int, int] = field(default_factory=dict)
    """By project."""
    mean_length: float = 1.0
    history: "Totals | None" = None
    """Beside the team's own, if there is any."""
    clusters: tuple[str, ...] = ()
    """The names of the server's vector indexes. Left out where the notes are too few to have one."""

    @property
    def all_notes(self) -> int:
        return sum(self.notes.values())


@dataclass(frozen=True, slots=True)
class Scope:
    caller: Caller
    project_ids: tuple[int, ...]
    """The asked project first, then `global`."""
    wanted: Filters = NO_FILTERS
    totals: Totals = field(default_factory=Totals)
    everywhere: bool = False
    """Whether `project_ids` are all that the caller may see, in no order."""
    imported: bool = False
    """A search looks at the team's own notes or at imported history, never at both at once."""

    @property
    def of_history(self) -> "Scope | None":
        return replace(self, totals=self.totals.history, imported=True) if self.totals.history else None

    def shelf(self, row: str) -> str:
        """As SQL over a row of an index. It is spelled out, so that the planner can choose a partial index."""
        return f"{row}.imported" if self.imported else f"NOT {row}.imported"

    @property
    def arguments(self) -> tuple[object, ...]:
        """`$1` to `$3` of every search."""
        return self.caller.sight, self.project_ids, self.wanted.values

    @property
    def is_filtered(self) -> bool:
        return bool(self.wanted)

    def filters(self, row: str) -> str:
        """The caller's filters and the notes' validity, as SQL over a row of an index."""
        if not self.is_filtered:
            return f"$3::jsonb IS NOT NULL AND {unless_lapsed(f'{row}.note_seq', 'ANY($2)')}"
        among = f"{self.wanted.conditions('$3')} AND {VALID} AND n.imported_from IS {'NOT ' * self.imported}NULL"
        return f"{row}.note_seq IN (SELECT seq FROM notes n WHERE project_id = ANY($2) AND {among})"


def unless_lapsed(seq: str, project: str) -> str:
    """Reads only the few notes that have a validity at all."""
    return f"{seq} NOT IN (SELECT seq FROM notes n WHERE project_id = {project} AND {LAPSED})"
