"""Packs the brief: whole previews in order, within a budget, and a count of the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cully.shared.limits import BRIEF_TOKENS, FRESHNESS_TOKENS
from cully.shared.quoting import framed
from cully.shared.text import estimated_tokens
from cully_server.notes.card_text import GUIDANCE_NOTICE, in_full, in_short
from cully_server.notes.header import counted
from cully_server.notes.models import OPEN_TYPES, Note
from cully_server.search.models import Found
from cully_server.search.previews import preview

# A hook may put a line of its own in front, such as the age of a cached brief.
_HOOKS_TOKENS = 100
# Beyond this pinned cards come as summaries, so that long ones do not crowd every handoff out.
_PINNED_IN_FULL_TOKENS = 500

Entry = tuple[Note, list[str]]


@dataclass(frozen=True)
class Contents:
    reader: str
    own: Sequence[Note]
    pinned: Sequence[Note]
    team: Sequence[Note]
    counts: dict[str, int]
    """The project's active notes, by type."""
    last_turn: Sequence[Note] = ()


def pack(project: str, contents: Contents, budget: int = BRIEF_TOKENS) -> tuple[str, list[Note]]:
    """The text, and the notes in it."""
    if not contents.counts and not contents.pinned:
        return f'Cully: no notes yet. After real work, leave a handoff with cully_log, project "{project}".', []
    # A turn stands in for a reader's missing handoff. Otherwise it gets only the room that handoffs leave.
    turn = _handoffs("Your last captured turn:", contents.last_turn, project)
    entries = [
        *(_handoffs(f"Your latest handoff, as {contents.reader}:", contents.own, project) or turn),
        *_cards(contents.pinned),
        *_handoffs("The team's handoffs:", contents.team, project),
        *(turn if contents.own else []),
    ]
    room = budget - _HOOKS_TOKENS
    while entries and estimated_tokens(_text(project, entries, contents)) + _for_freshness(entries) > room:
        entries.pop()
    return _text(project, entries, contents), [note for note, _ in entries]


def _handoffs(title: str, notes: Sequence[Note], project: str) -> list[Entry]:
    return [(note, [title] * (note is notes[0]) + preview(Found(note), project, [])) for note in notes]


def _cards(pinned: Sequence[Note]) -> list[Entry]:
    entries, room = [], _PINNED_IN_FULL_TOKENS
    for card in pinned:
        cost = estimated_tokens("\n".join(lines := in_full(card)))
        entries.append((card, lines if cost <= room else in_short(card)))
        room -= cost if cost <= room else 0
    return entries


def _for_freshness(entries: list[Entry]) -> int:
    """The hook adds a line to each note that has a commit."""
    return FRESHNESS_TOKENS * sum(note.commit is not None for note, _ in entries)


def _text(project: str, entries: list[Entry], contents: Contents) -> str:
    handoffs = [lines for note, lines in entries if not note.is_guidance]
    cards = [lines for note, lines in entries if note.is_guidance]
    unshown = contents.pinned[len(cards) :]
    accounted = [note for note in (*(note for note, _ in entries), *unshown) if note.project == project]
    left = Counter(contents.counts) - Counter(note.type for note in accounted)
    rest = [counted(len(unshown), "pinned card")] if unshown else []
    open_items = [counted(left.pop(kind), kind) for kind in OPEN_TYPES if kind in left]
    rest += [counted(count, "handoff" if kind == "work" else kind.replace("_", " ")) for kind, count in left.items()]
    parts = [
        framed(f"Cully brief: {project}", handoffs) if handoffs else "Cully brief.",
        "\n" + framed("Pinned cards", cards, notice=GUIDANCE_NOTICE) if cards else "",
        f"Open: {' and '.join(open_items)}; cully_list with status open has them." if open_items else "",
        f"Not shown: {', '.join(rest)}." if rest else "",
        f'Use project "{project}". Call cully_context with a query when you take up a task or it changes, '
        "cully_get only if a preview is not enough, and cully_log to leave a handoff after real work.",
    ]
    return "\n".join(filter(None, parts))
