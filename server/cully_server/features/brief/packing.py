"""Packs the brief: whole previews in order, within a budget, and a count of the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cully.shared.limits import BRIEF_TOKENS, FRESHNESS_TOKENS
from cully.shared.parts import block, own, render
from cully.shared.quoting import frame
from cully.shared.text import estimated_tokens
from cully_server.notes.card_text import GUIDANCE_NOTICE, in_full, in_short
from cully_server.notes.header import counted
from cully_server.notes.models import OPEN_TYPES, Note
from cully_server.notes.parts import Part
from cully_server.search.models import Found
from cully_server.search.previews import preview

# A hook may put a line of its own in front, such as the age of a cached brief.
_HOOKS_TOKENS = 100
# Beyond this pinned cards come as summaries, so that long ones do not crowd every handoff out.
_PINNED_IN_FULL_TOKENS = 500

Entry = tuple[Note, list[Part]]


@dataclass(frozen=True)
class Contents:
    reader: str
    own: Sequence[Note]
    pinned: Sequence[Note]
    team: Sequence[Note]
    counts: dict[str, int]
    """The project's active notes, by type."""
    last_turn: Sequence[Note] = ()


def pack(project: str, contents: Contents, budget: int = BRIEF_TOKENS) -> tuple[list[Part], list[Note]]:
    """The parts, and the notes in it."""
    if not contents.counts and not contents.pinned:
        return [own(f'Cully: no notes yet. After real work, leave a handoff with cully_log, project "{project}".')], []
    # A turn stands in for a reader's missing handoff. Otherwise it gets only the room that handoffs leave.
    turn = _handoffs("Your last captured turn:", contents.last_turn, project)
    entries = [
        *(_handoffs(f"Your latest handoff, as {contents.reader}:", contents.own, project) or turn),
        *_cards(contents.pinned),
        *_handoffs("The team's handoffs:", contents.team, project),
        *(turn if contents.own else []),
    ]
    room = budget - _HOOKS_TOKENS
    while entries and estimated_tokens(render(_parts(project, entries, contents))) + _for_freshness(entries) > room:
        entries.pop()
    return _parts(project, entries, contents), [note for note, _ in entries]


def _handoffs(title: str, notes: Sequence[Note], project: str) -> list[Entry]:
    return [
        (note, [own(title)] * (note is notes[0]) + [block(note.id, preview(Found(note), project, []))])
        for note in notes
    ]


def _cards(pinned: Sequence[Note]) -> list[Entry]:
    entries, room = [], _PINNED_IN_FULL_TOKENS
    for card in pinned:
        cost = estimated_tokens("\n".join(lines := in_full(card)))
        entries.append((card, [block(card.id, lines if cost <= room else in_short(card))]))
        room -= cost if cost <= room else 0
    return entries


def _for_freshness(entries: list[Entry]) -> int:
    """The hook adds a line to each note that has a commit."""
    return FRESHNESS_TOKENS * sum(note.commit is not None for note, _ in entries)


def _parts(project: str, entries: list[Entry], contents: Contents) -> list[Part]:
    handoffs = [parts for note, parts in entries if not note.is_guidance]
    cards = [parts for note, parts in entries if note.is_guidance]
    unshown = contents.pinned[len(cards) :]
    accounted = [note for note in (*(note for note, _ in entries), *unshown) if note.project == project]
    left = Counter(contents.counts) - Counter(note.type for note in accounted)
    rest = [counted(len(unshown), "pinned card")] if unshown else []
    open_items = [counted(left.pop(kind), kind) for kind in OPEN_TYPES if kind in left]
    rest += [counted(count, "handoff" if kind == "work" else kind.replace("_", " ")) for kind, count in left.items()]
    counts = [f"Open: {' and '.join(open_items)}; cully_list with status open has them."] if open_items else []
    counts += [f"Not shown: {', '.join(rest)}."] if rest else []
    return [
        *(frame(f"Cully brief: {project}", handoffs) if handoffs else [own("Cully brief.")]),
        *([own(""), *frame("Pinned cards", cards, notice=GUIDANCE_NOTICE)] if cards else []),
        *([Part(kind="counts", lines=counts)] if counts else []),
        own(
            f'Use project "{project}". Call cully_context with a query when you take up a task or it changes, '
            "cully_get only if a preview is not enough, and cully_log to leave a handoff after real work."
        ),
    ]
