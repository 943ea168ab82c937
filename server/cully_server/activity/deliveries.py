"""Remembers what each session was given, so that a retraction or a successor reaches those who read the note."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cully.shared.limits import PREVIEW_DETAIL_CHARS, PREVIEW_SUMMARY_CHARS
from cully.shared.parts import block, own, render
from cully.shared.quoting import frame, quote
from cully.shared.text import estimated_tokens, shorten
from cully_server.activity import closings, delivery_store
from cully_server.activity.models import HookCall, Why
from cully_server.activity.push_models import Pack, Weighed
from cully_server.base.pool import Writable
from cully_server.identity.access import Caller
from cully_server.notes import store
from cully_server.notes.header import header
from cully_server.notes.models import Note
from cully_server.notes.parts import Part
from cully_server.search.models import Found
from cully_server.search.previews import preview

_TITLE = "Cully: notes that this session was given no longer hold"
_TOLD_IN_FULL = 4
_TOLD_BY_ID = 30


class News(NamedTuple):
    parts: list[Part]
    successors: list[Note]
    named: list[str]
    """The notes of which it says that they no longer hold."""


class Deliveries:
    """One session. Without a `ref` there is none, and nothing is recorded."""

    def __init__(
        self,
        connection: Writable,
        caller: Caller,
        ref: str | None,
        call: int | None = None,
        subagent: str | None = None,
    ) -> None:
        self._connection, self._caller, self._ref, self._call = connection, caller, ref, call
        self._subagent = subagent

    async def was_given(self, why: Why, notes: Sequence[Note], parts: Sequence[Part]) -> None:
        if self._ref and notes:
            await self._add(why, _costs(notes, parts))

    async def was_pushed(self, pack: Pack) -> list[Note]:
        sent = [each for each in pack.weighed if each.sent]
        costs = _costs([each.note for each in sent], pack.parts) if sent else {}
        for why in ("path", "trigger", "prompt"):
            await self._add(why, {each.note.id: costs[each.note.id] for each in sent if _why(each) == why})
        return [each.note for each in sent]

    async def catch_up(self, call: HookCall) -> None:
        """On what the session lacks of what it was sent."""
        if self._ref and call.missed:
            await delivery_store.take_back(self._connection, self._caller, self._ref, call.missed)
            await closings.take_back(self._connection, self._caller, self._ref, call.missed)
        if self._ref and call.compactions:
            await delivery_store.forget(self._connection, self._caller, self._ref, call.compactions)

    async def was_briefed(
        self, notes: Sequence[Note], parts: Sequence[Part], mentioned: Collection[str], closed: Sequence[str]
    ) -> None:
        """`closed` are the threads of which it says that someone closed them.

        The `mentioned` handoffs stood there without their steps, which the session's next one therefore does not end.
        """
        if not (self._ref and notes):
            return
        costs = _costs(notes, parts)
        for why in ("brief", "mention"):
            await self._add(why, {id: cost for id, cost in costs.items() if (id in mentioned) == (why == "mention")})
        if closed:
            await closings.told(self._connection, self._caller, self._ref, self._call, closed)

    async def news(self, known: Collection[str | None] = ()) -> News:
        """What it has yet to be told. It withdrew the `known` notes itself."""
        if not (self._ref and await delivery_store.may_have_news(self._connection, self._caller, self._ref)):
            return News([], [], [])
        news = await self._withdrawals(self._ref, known)
        closed = await closings.take(self._connection, self._caller, self._ref, self._call)
        reopened = await closings.take_reopened(self._connection, self._caller, self._ref)
        return news._replace(parts=[*news.parts, *closed, *reopened])

    async def _add(self, why: Why, tokens: dict[str, int]) -> None:
        if self._ref and tokens:
            await delivery_store.add(self._connection, self._caller, self._ref, why, tokens, self._call, self._subagent)

    async def _withdrawals(self, ref: str, known: Collection[str | None]) -> News:
        seqs = await delivery_store.take_withdrawn(self._connection, self._caller, ref, self._call)
        notes = await store.by_seqs(self._connection, self._caller, seqs) if seqs else []
        notes = [note for note in notes if note.id not in known]
        erased = await delivery_store.take_erased(self._connection, self._caller, ref, self._call)
        if not (notes or erased):
            return News([], [], [])
        blocks, successors = [], dict[str, Note]()
        for note in notes[:_TOLD_IN_FULL]:
            later = await store.latest_successor(self._connection, self._caller, note)
            blocks.append(_withdrawn(note))
            if later and later.status == "active" and later.id not in successors:
                successors[later.id] = later
                blocks.append(
                    [own(f"{note.id} was replaced by:"), block(later.id, preview(Found(later), note.project, []))]
                )
        parts = frame(_TITLE, blocks, [*_rest(notes[_TOLD_IN_FULL:]), *_erased(erased)])
        await self.was_given("successor", list(successors.values()), parts)
        named = [*(note.id for note in notes[: _TOLD_IN_FULL + _TOLD_BY_ID]), *erased[:_TOLD_BY_ID]]
        return News(parts, list(successors.values()), named)


def _why(each: Weighed) -> Why:
    return "trigger" if each.by_trigger else "path" if each.note.paths else "prompt"


def _withdrawn(note: Note) -> list[Part]:
    reason = f"\nreason: {shorten(note.reason, 2 * PREVIEW_DETAIL_CHARS)}" if note.reason else ""
    return [
        own("Retracted as wrong; do not rely on it:" if note.status == "retracted" else "Out of date:"),
        block(note.id, [header(note, note.project), *quote(shorten(note.summary, PREVIEW_SUMMARY_CHARS) + reason)]),
    ]


def _rest(notes: Sequence[Note]) -> list[str]:
    named = ", ".join(f"{note.id} ({note.status})" for note in notes[:_TOLD_BY_ID])
    more = f", and {len(notes) - _TOLD_BY_ID} more" if len(notes) > _TOLD_BY_ID else ""
    return [f"Also: {named}{more}. cully_get gives the reason or the successor."] if notes else []


def _erased(note_ids: Sequence[str]) -> list[str]:
    more = f", and {len(note_ids) - _TOLD_BY_ID} more" if len(note_ids) > _TOLD_BY_ID else ""
    named = ", ".join(note_ids[:_TOLD_BY_ID]) + more
    return [f"Erased; do not rely on them or repeat them: {named}."] if note_ids else []


def _costs(notes: Sequence[Note], parts: Sequence[Part]) -> dict[str, int]:
    """Each note's own parts, and an equal share of the rest, so that the costs add up to the whole text's."""
    spent = {note.id: estimated_tokens(render(p for p in parts if p.get("note") == note.id)) for note in notes}
    share, odd = divmod(max(0, estimated_tokens(render(parts)) - sum(spent.values())), len(spent))
    return {note_id: tokens + share + (place < odd) for place, (note_id, tokens) in enumerate(spent.items())}
