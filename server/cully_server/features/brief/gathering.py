"""Finds what a reader's brief is made from, and gives each thread its one place in it."""

from collections.abc import Iterable

from cully_server.activity import closings
from cully_server.activity.models import BriefQuery
from cully_server.base.plans import unseen
from cully_server.base.pool import Connection
from cully_server.features.brief import store
from cully_server.features.brief.contents import Closed, Contents, Lead
from cully_server.identity.access import Caller
from cully_server.identity.roster import roster_of
from cully_server.notes import thread_merges, thread_store
from cully_server.notes.models import Note
from cully_server.notes.thread_models import Thread
from cully_server.notes.thread_sql import is_work_branch
from cully_server.search import recent
from cully_server.search.scope import Scope
from cully_server.search.totals import totals_of

_FINISHED = ("done", "merged")
_MOST_LEFT_OVER = 100


async def gather(connection: Connection, caller: Caller, project_id: int, asked: BriefQuery) -> Contents:
    asking = (connection, caller, project_id)
    threads = _Threads(caller, asked)
    await threads.find(connection, project_id)
    # A thread stands in the first of these places that takes it.
    leads = threads.take_leads()
    held = threads.take(_unfinished(threads.of("held")))
    closed = threads.take(thread for thread in threads.found if thread.id in threads.closers)
    merged = threads.take_left_over()
    ended = threads.take(threads.on_branch)
    blocked = threads.take(_unfinished(threads.of("blocked")), store.A_FEW)
    nearby = threads.take(_unfinished(threads.of("nearby")), store.A_FEW)
    rest = threads.take([*_finished(threads.of("blocked")), *threads.of("rest")], store.A_FEW)

    counts, are_all = await store.count_by_type(*asking)
    history = (await totals_of(connection, Scope(caller, (project_id,)))).history
    names = [caller.name.lower()]
    names += (await roster_of(connection, project_id)).spellings(caller.member_id) if "action" in counts else []
    all_held, all_blocked, all_actions = await store.totals(*asking, names)
    actions = await store.own_actions(*asking, names) if all_actions else []
    leading = _unfinished(lead.thread for lead in leads)
    own_leads = {thread.id for thread in leading if thread.holder_id == caller.member_id}
    # Of those that are counted as blocked, one may lead, and a viewer may have seen one merged.
    elsewhere = {thread.id for thread in leading if thread.state == "blocked"} - own_leads
    elsewhere |= {thread.id for thread in _finished(threads.of("blocked"))}
    yours = [*actions, *(note for thread in held for note in (thread.newest, *thread.standing))]
    return Contents(
        caller.name,
        leads=[lead._replace(earlier=await store.attempts(connection, caller, lead.thread)) for lead in leads],
        on_new_branch=bool(threads.work_branch) and not threads.on_branch,
        ended_here=next(iter(ended), None),
        last_turn=await recent.own_last_turn(*asking) if "turn" in counts or not are_all else [],
        held=held,
        actions=actions,
        closed=[Closed(thread, threads.closers[thread.id]) for thread in closed],
        merged=merged,
        more_of_yours=max(0, all_held - len(own_leads.union(threads.chosen.ids["held"]))) + all_actions - len(actions),
        known=await store.briefed(connection, caller, [note.id for note in yours]) if yours else (),
        blocked=blocked,
        blocked_count=all_blocked - len(elsewhere),
        blockers=await store.open_blockers(*asking) if "blocker" in counts else [],
        nearby=[(thread, sorted(threads.files.intersection(thread.newest.files))) for thread in nearby],
        rest=rest,
        counts=counts,
        counts_are_all=are_all,
        imported=history.all_notes if history else 0,
    )


class _Threads:
    """Those that one brief may hold."""

    def __init__(self, caller: Caller, asked: BriefQuery) -> None:
        self._caller, self._asked, self._place = caller, asked, asked.session or asked
        self._taken: set[str] = set()
        self.work_branch = self._place.branch if is_work_branch(self._place.branch, self._place.on_trunk) else None

    async def find(self, connection: Connection, project_id: int) -> None:
        asking, place, session = (connection, self._caller, project_id), self._place, self._asked.session
        folder = "/".join(name for name in (place.folder or "").split("/") if name not in ("", ".")) or None
        own = await thread_store.of_session(*asking, session.session_ref) if session and self._asked.compacted else None
        self._of_session = self._as_seen([own] if own else [])
        here = await thread_store.on_branch(*asking, self.work_branch, place.remote) if self.work_branch else []
        self.on_branch = self._as_seen(here)
        in_hand = (*self._of_session, *_unfinished(self.on_branch))
        self.files = {*place.files, *(file for thread in in_hand for file in thread.newest.files)}
        if not (self.work_branch or own or folder):
            self.files.update(await store.files_on_trunk(*asking, place.branch))
        self.chosen = await store.choose_threads(*asking, place.branch, folder, sorted(self.files))
        self.closers = await closings.untold(*asking)
        ids = [*self.closers, *(each for role in self.chosen.ids.values() for each in role)]
        by_id = f"t.id = ANY({unseen('$2', 'text[]')}) {thread_store.NEWEST_FIRST}"
        self.found = self._as_seen(await thread_store.fetch(connection, self._caller, by_id, ids) if ids else [])
        self._left_over = await thread_store.left_over(*asking, _MOST_LEFT_OVER)

    def of(self, role: str) -> list[Thread]:
        """Those in the reader's folder first."""
        its = (thread for thread in self.found if thread.id in self.chosen.ids[role])
        return sorted(its, key=lambda thread: thread.id not in self.chosen.in_folder)

    def take(self, threads: Iterable[Thread], most: int | None = None) -> list[Thread]:
        """Those that have no place yet."""
        taken = list({thread.id: thread for thread in threads if thread.id not in self._taken}.values())[:most]
        self._taken.update(thread.id for thread in taken)
        return taken

    def take_leads(self) -> list[Lead]:
        leads = [Lead("session", thread) for thread in self.take(self._of_session)]
        if self.work_branch or leads:
            for thread in self.take(_unfinished(self.on_branch)):
                leads.append(Lead("private" if thread.newest.visibility == "private" else "branch", thread))
            return leads
        # In a folder where other work goes on, the reader's work in another folder is not this session's.
        in_folder = self.chosen.in_folder
        is_busy = any(thread.id in in_folder for thread in _unfinished(self.found))
        near = (each for each in self.of("trunk") if not is_busy or each.id in in_folder or not each.newest.files)
        return [Lead("trunk", thread) for thread in self.take(near, 1)]

    def take_left_over(self) -> list[Note]:
        """The handoffs of finished threads whose steps are still the reader's."""
        finished = [*self._left_over, *_finished(self.of("held"))]
        self.take(finished)
        # One that somebody closed has a place already, and may still leave an earlier step.
        leading = {thread.id for thread in self._of_session}
        notes = (note for thread in finished if thread.id not in leading for note in (thread.newest, *thread.standing))
        return [note for note in notes if note.thread and note.thread.current and (note.next_step or note.blocker)]

    def _as_seen(self, threads: list[Thread]) -> list[Thread]:
        """Without the handoffs that have expired, or do not hold yet."""
        valid = [
            thread.model_copy(update={"standing": [note for note in thread.standing if note.is_valid]})
            for thread in threads
            if thread.newest.is_valid
        ]
        return valid if self._caller.writes else thread_merges.as_seen(valid, self._asked.seen, self._caller)


def _unfinished(threads: Iterable[Thread]) -> list[Thread]:
    return [thread for thread in threads if thread.state not in _FINISHED]


def _finished(threads: Iterable[Thread]) -> list[Thread]:
    return [thread for thread in threads if thread.state in _FINISHED]
