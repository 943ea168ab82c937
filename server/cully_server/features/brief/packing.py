"""Packs the brief. Its sections stand in one order, and get their room in another."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from cully.shared.limits import BRIEF_TOKENS, LABEL_TOKENS
from cully.shared.parts import note_ids, own, render
from cully.shared.quoting import frame
from cully.shared.text import estimated_tokens, shorten
from cully.shared.type_names import type_name
from cully_server.features.brief import forms
from cully_server.features.brief.contents import Contents, Lead
from cully_server.notes.card_text import GUIDANCE_NOTICE
from cully_server.notes.header import counted
from cully_server.notes.models import OPEN_TYPES, Note
from cully_server.notes.parts import Part
from cully_server.notes.thread_models import Thread

# A hook may put a line of its own in front, such as the age of a cached brief.
_HOOKS_TOKENS = 60
# Shares of the room. The first two are kept for the leading thread and the pinned cards, whatever else there is.
_LEAD_SHARE, _CARDS_SHARE, _MOST_FOR_CARDS = 0.4, 0.2, 0.45
# Once this many in a row have not fitted, the brief is full.
_MOST_MISSES = 3

_TITLES = {
    "session": "What this session has handed off so far:",
    "branch": "The work on this branch, as its latest handoff left it:",
    "private": "Your private work on this branch:",
    "trunk": "Your latest unfinished work here:",
    "ended": "Earlier work under this branch's name, now finished:",
    "turn": "Your last captured turn:",
    "handed": "Handed to you:",
    "actions": "Your actions (when one is done, cully_update it to resolved):",
    "closed": "Your work that someone else closed (tell the user; cully_update to active reopens it):",
    "held": "Your other unfinished work (take it up only if asked):",
    "merged": "Your merged or finished work left these steps. To keep one, cully_log it with type action and "
    "continues set to its id. If it is done or not needed, cully_update it to resolved:",
    "blockers": "Open blockers:",
    "cards": "",
    "nearby": "Teammates' unfinished work in the same files or folder:",
    "rest": "Other recent work, for background only:",
}
_LEADS = ("session", "branch", "private", "trunk")
_YOURS = ("handed", "actions", "closed", "held", "merged")
_BEFORE_THE_CARDS = ("ended", *_YOURS, "turn", "blockers")
_AFTER_THE_CARDS = ("nearby", "rest")
_TRUE_ONLY_HERE = (*_LEADS, "ended", "nearby")
_CONTINUED = "Cully brief, continued"


class Packed(NamedTuple):
    parts: list[Part]
    notes: list[Note]
    mentioned: set[str]
    """The ids of the cards and handoffs that got a line only, or whose step is still to do and is not shown."""


@dataclass
class _Entry:
    section: str
    notes: list[Note]
    """Those that it may show. The first is what it is about."""
    forms: Callable[[], forms.Forms]
    can_wait: bool = False
    parts: list[Part] = field(default_factory=list)
    tokens: int = 0


def pack(project: str, contents: Contents, budget: int = BRIEF_TOKENS) -> Packed:
    entries = _entries(project, contents)
    if not (entries or contents.counts or contents.imported):
        line = own(f'Cully: no notes yet. After real work, leave a handoff with cully_log, project "{project}".')
        return Packed([Part(kind="unfinished", lines=[]), line], [], set())
    brief = _Brief(project, contents, entries, budget - _HOOKS_TOKENS - contents.interrupted_tokens)
    leads, cards = brief.of(*_LEADS), brief.of("cards")
    # What the reader has never been shown goes first, so that in a crowd every step gets its turn.
    yours = sorted(brief.of(*_YOURS), key=lambda entry: entry.notes[0].id in contents.known)
    pressing, waiting = ([entry for entry in yours if entry.can_wait == waits] for waits in (False, True))
    brief.admit(leads)
    brief.admit(cards[:1])
    brief.admit(pressing[:1])
    brief.grow(leads[:1], _LEAD_SHARE)
    brief.admit(cards, _CARDS_SHARE)
    brief.grow(cards, _CARDS_SHARE)
    brief.admit(pressing)
    brief.grow(leads)
    brief.admit([*brief.of("ended"), *([] if leads else brief.of("turn")), *brief.of("blockers"), *waiting])
    brief.admit(cards, _MOST_FOR_CARDS)
    brief.grow([*brief.of("ended"), *(entry for entry in brief.of(*_YOURS) if not entry.can_wait)])
    brief.grow(brief.of("blockers"))
    brief.grow(cards, _MOST_FOR_CARDS)
    brief.admit(brief.of("nearby"))
    brief.grow(cards)
    brief.admit(cards)
    brief.grow(cards)
    for section in ("nearby", "turn", "rest"):
        for entry in brief.of(section):
            brief.admit([entry])
            brief.grow([entry])
    brief.grow(waiting)
    others = [note for entry in brief.of("blockers", "nearby", "rest") if entry.parts for note in entry.notes]
    mentioned = {note.id for note in others if note.next_step and note.thread and note.thread.current}
    lines = [entry.notes[0] for entry in brief.of("ended", "nearby", "rest") if entry.parts]
    mentioned |= {note.id for note in lines if note.thread}
    mentioned |= {entry.notes[0].id for entry in cards if entry.parts and entry.parts != next(entry.forms())}
    return Packed(brief.parts(), brief.notes(), mentioned)


def candidates(project: str, contents: Contents) -> list[tuple[str, list[Note]]]:
    """All that asks for room, each with its section. Its first note is what it is about."""
    return [(entry.section, entry.notes) for entry in _entries(project, contents)]


def _entries(project: str, contents: Contents) -> list[_Entry]:
    def entry(section: str, note: Note, form: Callable[..., forms.Forms], **options: object) -> _Entry:
        return _Entry(section, [note], partial(form, note, project=project, **options))

    ended = [contents.ended_here] if contents.ended_here else []
    return [
        *(_leading(lead, project) for lead in contents.leads),
        *(entry("ended", thread.newest, forms.mention) for thread in ended),
        *(entry("turn", note, forms.previewed) for note in contents.last_turn),
        *(each for thread in contents.held for each in _held(thread, contents.reader, project)),
        *(entry("actions", note, forms.item) for note in contents.actions),
        *(_Entry("closed", [t.newest], partial(forms.closed, t.newest, by, t.goal)) for t, by in contents.closed),
        *(entry("merged", note, forms.held, goal=None) for note in contents.merged),
        *(entry("blockers", note, forms.item, with_people=True) for note in contents.blockers),
        *(_Entry("blockers", [t.newest, *t.standing], partial(forms.blocked, t, project)) for t in contents.blocked),
        *(_Entry("cards", [note], partial(forms.card, note)) for note in contents.pinned),
        *(entry("nearby", t.newest, forms.mention, shared=files) for t, files in contents.nearby),
        *(entry("rest", thread.newest, forms.mention) for thread in contents.rest),
    ]


def _leading(lead: Lead, project: str) -> _Entry:
    notes = [lead.thread.newest, *lead.thread.standing, *lead.earlier]
    return _Entry(lead.why, notes, partial(forms.leading, lead.thread, lead.earlier, project))


def _held(thread: Thread, reader: str, project: str) -> list[_Entry]:
    is_handed = thread.newest.author != reader
    return [
        _Entry(
            "handed" if is_handed else "held",
            [note],
            partial(forms.held, note, thread.goal, project, handed=is_handed),
            can_wait=thread.state == "idle",
        )
        for note in (thread.newest, *thread.standing)
    ]


class _Brief:
    def __init__(self, project: str, contents: Contents, entries: list[_Entry], room: int) -> None:
        self._project, self._contents, self._entries, self._room = project, contents, entries, room
        self._by_section = {name: [entry for entry in entries if entry.section == name] for name in _TITLES}

    def of(self, *sections: str) -> list[_Entry]:
        return [entry for section in sections for entry in self._by_section[section]]

    def admit(self, entries: list[_Entry], share: float = 1) -> None:
        """Each in its shortest form, while all of `entries` keep within that share of the room."""
        misses = 0
        for entry in entries:
            if not entry.parts and misses < _MOST_MISSES:
                *_, shortest = entry.forms()
                misses = 0 if self._try(entry, shortest, self._left(entries, entry, share)) else misses + 1

    def grow(self, entries: list[_Entry], share: float = 1) -> None:
        """Each that was admitted takes the longest form that fits."""
        for entry in entries:
            left = self._left(entries, entry, share)
            for parts in entry.forms() if entry.parts else ():
                if parts == entry.parts or self._try(entry, parts, left):
                    break

    def _left(self, entries: list[_Entry], entry: _Entry, share: float) -> float:
        return share * self._room - sum(each.tokens for each in entries if each is not entry)

    def _try(self, entry: _Entry, parts: list[Part], most: float) -> bool:
        tokens = estimated_tokens(render(parts)) + _for_labels(entry, parts)
        if tokens > most:
            return False
        before, entry.parts = entry.parts, parts
        labels = sum(_for_labels(each, each.parts) for each in self._entries if each.parts)
        if estimated_tokens(render(self.parts())) + labels > self._room:
            entry.parts = before
            return False
        entry.tokens = tokens
        return True

    def notes(self) -> list[Note]:
        shown = (entry for entry in self.of(*_TITLES) if entry.parts)
        return list({n.id: n for entry in shown for n in entry.notes if n.id in note_ids(entry.parts)}.values())

    def parts(self) -> list[Part]:
        """The interrupted sessions and the cards have frames of their own, which part the brief's."""
        place = Part(kind="unfinished", lines=[])
        lead, yours, later = map(self._sections, (_LEADS, _BEFORE_THE_CARDS, _AFTER_THE_CARDS))
        cards = self._cards()
        if not cards:
            yours, later = [*yours, *later], []
        if yours and self._contents.on_new_branch:
            yours.insert(0, Part(kind="here", lines=["", "This branch has no handoff yet."]))
        title = f"Cully brief: {shorten(self._project, 60)}, for {self._contents.reader}"
        if lead and self._contents.interrupted_tokens:
            opening = [*_framed(title, lead), own(""), place, *_framed(_CONTINUED, yours)]
        else:
            opening = [place, *(_framed(title, [*lead, *yours]) or [own("Cully brief.")])]
        counts = self._counts()
        return [
            *opening,
            *([own(""), *frame("Pinned cards", cards, notice=GUIDANCE_NOTICE)] if cards else []),
            *([own(""), *_framed(_CONTINUED, later)] if later else []),
            *([Part(kind="counts", lines=counts)] if counts else []),
            own(
                f'Use project "{self._project}". Call cully_context with a query when you take up a task or it '
                "changes, cully_get to open a note, and cully_log to leave a handoff after real work."
            ),
        ]

    def _cards(self) -> list[list[Part]]:
        """Items of one list that stand whole, one after another, share its heading."""
        shown, after = [], None
        for entry in (entry for entry in self.of("cards") if entry.parts):
            card = entry.notes[0]
            is_whole = card.origin is not None and entry.parts == next(entry.forms())
            shown.append(next(forms.card(card, after)) if is_whole else entry.parts)
            after = card if is_whole else None
        return shown

    def _sections(self, names: Sequence[str]) -> list[Part]:
        parts: list[Part] = []
        for name in names:
            if shown := [part for entry in self.of(name) for part in entry.parts]:
                parts += [Part(kind="here" if name in _TRUE_ONLY_HERE else "own", lines=["", _TITLES[name]]), *shown]
        return parts

    def _counts(self) -> list[str]:
        contents = self._contents
        unshown = Counter(entry.section for entry in self._entries if not entry.parts)
        yours = sum(unshown[section] for section in (*_YOURS, *_LEADS)) + contents.more_of_yours
        blocked = contents.blocked_count - sum(
            bool(entry.parts) and entry.notes[0].thread is not None for entry in self.of("blockers")
        )
        accounted = [*self.notes(), *(entry.notes[0] for entry in self.of("cards") if not entry.parts)]
        left = Counter(contents.counts) - Counter(
            note.type for note in accounted if note.project == self._project and note.status == "active"
        )
        open_items = [counted(left.pop(kind), kind) for kind in OPEN_TYPES if kind in left]
        rest = [counted(unshown["cards"], "pinned card")] if unshown["cards"] else []
        rest += [counted(count, type_name(kind)) for kind, count in left.items()]
        lines = {
            f"No room for {yours:,} more of yours: run `cully threads --person me` and `cully actions`.": yours,
            f"Also blocked: {counted(blocked, 'thread')}; `cully threads` lists them.": blocked > 0,
            f"Also open: {' and '.join(open_items)}; cully_list with status open has them.": open_items,
            f"Not shown: {'' if contents.counts_are_all else 'at least '}{', '.join(rest)}.": rest,
            f"Imported history: {counted(contents.imported, 'note')}. cully_context searches it, and `cully why PATH` "
            "lists what is behind a file.": contents.imported,
        }
        return [line for line, applies in lines.items() if applies]


def _framed(title: str, sections: list[Part]) -> list[Part]:
    opening, *_, closing = frame(title, [])
    return [opening, *sections, closing] if sections else []


def _for_labels(entry: _Entry, parts: Iterable[Part]) -> int:
    """The client says where the work of a note is."""
    placed = {note.id for note in entry.notes if note.thread and (note.work or note.branch)}
    return LABEL_TOKENS * sum(part.get("note") in placed and not part.get("bare") for part in parts)
