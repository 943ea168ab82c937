"""Which cards and notes a prompt is given, and why the others are not."""

import asyncio
import heapq
from typing import NamedTuple

from cully.shared import limits
from cully.shared.text import estimated_tokens
from cully_server.activity import delivery_store
from cully_server.activity.push_models import Pack, PushQuery, Weighed
from cully_server.base.pool import Database
from cully_server.features.push import imported, rules, store, threshold
from cully_server.features.push.contenders import Contender, NoteJudge, of_cards
from cully_server.features.push.newer_rivals import with_newer_rivals
from cully_server.features.push.packing import add_rules, pack
from cully_server.features.push.refusals import Judged, Known, refusals
from cully_server.features.push.routine import Routine
from cully_server.features.push.scoring import Scored, Scorer
from cully_server.features.push.sentences import Likeness
from cully_server.identity import projects, team_settings
from cully_server.identity.access import Caller
from cully_server.identity.project_lookup import ProjectLookup
from cully_server.notes import card_store
from cully_server.notes import store as notes
from cully_server.notes.card_store import CardInForce
from cully_server.notes.card_text import in_full
from cully_server.notes.models import StoredNote
from cully_server.search.ranking import LEAST_COSINE
from cully_server.search.rivals import Rivals
from cully_server.search.scope import Scope
from cully_server.search.semantic import Semantic

_MOST_WEIGHED = 20
_EXPLAINED = 8
_MOST_WATCHED = 200


class Supposed(NamedTuple):
    """What a session that does not exist would have been given."""

    had: set[int]
    only_briefed: set[int]


class Push:
    def __init__(self, database: Database, semantic: Semantic) -> None:
        self._database = database
        self.routine = Routine(semantic)
        self._rivals = Rivals(database, semantic)
        self._scorer, self._likeness = Scorer(database, semantic, self.routine), Likeness(semantic)

    async def choose(
        self,
        caller: Caller,
        name: str,
        prompt: PushQuery,
        ref: str | None,
        *,
        explain: bool = False,
        subagent: str | None = None,
        known_triggers: str | None = None,
        supposed: Supposed | None = None,
        lookup: ProjectLookup | None = None,
    ) -> Pack:
        """Records nothing. With `explain` it also reads the nearest of what does not apply."""
        async with self._database.connection() as connection:
            project = await (lookup or ProjectLookup(caller)).find(connection, name)
            scope = Scope(caller, projects.with_global(project))
            cards = await card_store.in_force(connection, caller, scope.project_ids)
            settings = await team_settings.read(connection)
            had = await delivery_store.remembered(connection, caller, ref, subagent) if ref else set()
            briefed = await store.only_briefed(connection, scope, ref) if ref and prompt.query else set()
        had, briefed = supposed or (had, briefed)
        known, stricter = Known(ref, caller.member_id, had, briefed, set(prompt.loaded)), settings.push_threshold
        scored = await self._scorer.score(scope, prompt.query, cards, [*prompt.paths, *prompt.files])
        if prompt.room is not None:  # the prompt has had its answer, and only orders what a file or a command brings
            scored = Scored(cards=scored.cards, card_bar=scored.card_bar)
        contenders, due = await asyncio.to_thread(_contending, cards, scored, prompt, stricter)
        promised = {each.contender.seq for each in due}
        contenders = [
            each for each in contenders if each.seq not in promised and (prompt.room is None or each.needs_path)
        ]
        due = [each for each in due if explain or each.contender.seq not in had]
        read = await self._rules(caller, due)
        judged = await self._judged(caller, _worth_reading(contenders, had, explain), scored, stricter, explain)
        refused = refusals(judged, known)
        if scored.history:
            history = await self._judged(caller, [], scored.history, stricter, explain)
            refused |= imported.refusals(history, judged, refused, known)
            judged += history
        ranked = [note for _, note in judged if note.seq not in refused]
        ranked, rivals = await with_newer_rivals(self._rivals, caller, ranked, had)
        weighed = {note.seq for _, note in judged}
        judged += [(Contender(note.seq, None), note) for note in ranked if note.seq not in weighed]
        sentences = {note.id: each.sentence for each, note in judged if each.sentence}
        stale = {card.seq: why for each, card in read if (why := known.why_not_needed(each.contender, card))}
        needed = [card for _, card in read if card.seq not in stale]
        budget = min(settings.push_tokens, settings.push_tokens if prompt.room is None else prompt.room)
        packed = pack(project.name if project else name, ranked, budget, sentences, rivals)
        add_rules(packed, needed[:1], budget, settings.push_tokens)
        add_rules(packed, needed[1:], rules.room_for(cards, had | promised, prompt, budget), settings.push_tokens)
        sent = {note.id: lines for note, lines in packed.blocks} | {card.id: in_full(card) for card in packed.rules}
        done = had | set(stale) | {card.seq for card in needed if card.id in sent}
        waiting = dict.fromkeys(trigger for each in due if each.contender.seq not in done for trigger in each.waits_for)
        entries = [_entry(each, note, sent.get(note.id), refused.get(note.seq), known) for each, note in judged]
        entries += [_rule_entry(each, card, sent.get(card.id), stale.get(card.seq), known) for each, card in read]
        settled = done | {
            note.seq for each, note in judged if each.applies and (note.id in sent or note.seq in refused)
        }
        return Pack(
            text=packed.text,
            parts=packed.parts,
            tokens=estimated_tokens(packed.text),
            budget=settings.push_tokens,
            weighed=sorted(entries, key=lambda entry: (entry.sent is None, entry.score < entry.threshold)),
            watch=watched(cards, settled),
            waiting_triggers=list(waiting)[: limits.MET_TRIGGERS],
            trigger_list=rules.listed(cards, known_triggers),
            notices=scored.notices,
            gate=threshold.in_words(scored.card_bar, scored.note_bar, stricter) if scored.cards or scored.notes else [],
        )

    async def _rules(self, caller: Caller, due: list[rules.Due]) -> list[tuple[rules.Due, StoredNote]]:
        by_seq = {each.contender.seq: each for each in due[: limits.LOADED_SECTIONS]}
        if not by_seq:
            return []
        async with self._database.connection() as connection:
            found = await notes.by_seqs(connection, caller, list(by_seq))
        return [(by_seq[card.seq], card) for card in found if card.is_guidance]

    async def _judged(
        self, caller: Caller, cards: list[Contender], scored: Scored, stricter: float, explain: bool
    ) -> Judged:
        """Blockers first, so that no long card takes their room."""
        judge = NoteJudge(scored, scored.note_bar, self._likeness, stricter) if scored.note_bar else None
        seqs = {each.seq for each in cards}
        if judge:
            seqs |= judge.worth_reading() | judge.nearest(_EXPLAINED * explain)
        if not seqs:
            return []
        async with self._database.connection() as connection:
            found = {note.seq: note for note in await notes.by_seqs(connection, caller, list(seqs)) if _holds(note)}
        data = await judge.judge(found) if judge else []
        rest = heapq.merge(cards, (each for each in data if not each.blocks), key=lambda each: each.rank, reverse=True)
        ordered = [*(each for each in data if each.blocks), *rest]
        return [(each, found[each.seq]) for each in ordered if each.seq in found]

    async def nearest_card(self, caller: Caller, note: StoredNote) -> StoredNote | None:
        scope = Scope(caller, tuple(dict.fromkeys([note.project_id, projects.GLOBAL_ID])))
        async with self._database.connection() as connection:
            cards = await card_store.in_force(connection, caller, scope.project_ids)
        others = {card.seq for card in cards} - {note.seq}
        asked = note.summary[: limits.PUSH_QUERY_CHARS]
        scored = (await self._scorer.score(scope, asked, cards)).cards if others else []
        near = {
            each.seq: each.coverage if each.cosine is None else each.cosine for each in scored if each.seq in others
        }
        best = [seq for seq in sorted(near, key=near.__getitem__)[-1:] if near[seq] >= LEAST_COSINE]
        async with self._database.connection() as connection:
            return next(iter(await notes.by_seqs(connection, caller, best)), None)


def watched(cards: list[CardInForce], settled: set[int]) -> list[str]:
    return list(dict.fromkeys(glob for card in cards if card.seq not in settled for glob in card.paths))[:_MOST_WATCHED]


def _contending(
    cards: list[CardInForce], scored: Scored, prompt: PushQuery, stricter: float
) -> tuple[list[Contender], list[rules.Due]]:
    contenders = of_cards(cards, scored, prompt, stricter)
    return contenders, rules.due(cards, contenders, prompt)


def _worth_reading(cards: list[Contender], had: set[int], explain: bool) -> list[Contender]:
    applying = [each for each in cards if each.applies]
    # Those that the session has are read too: their near-duplicates are no news either.
    return [
        *[each for each in applying if each.seq not in had][:_MOST_WEIGHED],
        *[each for each in applying if each.seq in had][:_MOST_WEIGHED],
        *[each for each in cards if not each.applies][: _EXPLAINED * explain],
    ]


def _holds(note: StoredNote) -> bool:
    """It may have changed since it was scored."""
    return note.status == "active" or (note.status, note.type) == ("resolved", "work")


def _entry(each: Contender, note: StoredNote, lines: list[str] | None, refusal: str | None, known: Known) -> Weighed:
    return Weighed(
        note=note,
        score=each.match.score if each.match else 0,
        threshold=each.match.threshold if each.match else 0,
        cosine=each.match.scores.cosine if each.match else None,
        coverage=each.match.scores.coverage if each.match else 0,
        files=min(1, each.match.scores.files) if each.match and not note.is_guidance else 0,
        named=bool(each.match and each.match.scores.identifiers and not note.is_guidance),
        votes=each.votes,
        sent=None if lines is None else "full" if note.is_guidance and lines == in_full(note) else "summary",
        why=_why_sent(each, known) if lines else refusal or "no room in the budget",
    )


def _rule_entry(
    each: rules.Due, card: StoredNote, lines: list[str] | None, refusal: str | None, known: Known
) -> Weighed:
    why = each.why if lines else refusal or "no room in the budget" + "; it comes later" * bool(each.waits_for)
    by_trigger = bool(each.met) and not each.contender.path
    return _entry(each.contender, card, lines, refusal, known).model_copy(update={"why": why, "by_trigger": by_trigger})


def _why_sent(each: Contender, known: Known) -> str:
    if each.path:
        return f"it applies to {each.path}"
    if each.match is None:
        return "it may disagree with an older decision that matches"
    if each.blocks:
        return "the prompt is about this blocker" + (
            ", which comes once more after the brief" * known.is_reminded(each)
        )
    return "it matches the prompt" if each.applies else "it ranks among the best two, and another passes the threshold"
