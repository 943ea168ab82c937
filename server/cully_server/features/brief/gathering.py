"""Finds what a reader's brief is made from, and gives each thread its one place in it."""

from collections.abc import Iterable
from dataclasses import replace

from cully_server.activity import closings
from cully_server.activity.models import BriefQuery
from cully_server.base.pool import Connection
from cully_server.features.brief import store
from cully_server.features.brief.contents import Closed, Contents, Lead
from cully_server.identity.access import Caller
from cully_server.identity.roster import roster_of
from cully_server.notes import thread_merges, thread_store
from cully_server.notes.thread_models import Thread
from cully_server.notes.thread_sql import is_work_branch
from cully_server.search import recent

_FINISHED = ("done", "merged")
_MOST_LEFT_OVER = 100


async def gather(connection: Connection, caller: Caller, project_id: int, asked: BriefQuery) -> Contents:
    place = asked.session or asked
    work_branch = place.branch if is_work_branch(place.branch, place.on_trunk) else None
    folder = (place.folder or "").strip("/").removeprefix("./")

    def as_seen(threads: Iterable[Thread | None]) -> list[Thread]:
        found = [thread for thread in threads if thread]
        return found if caller.writes else thread_merges.as_seen(found, asked.seen, caller)

    own: list[Thread] = []
    if asked.compacted and asked.session:
        own = as_seen([await thread_store.of_session(connection, caller, project_id, asked.session.session_ref)])
    here: list[Thread] = []
    if work_branch:
        here = as_seen(await thread_store.on_branch(connection, caller, project_id, work_branch, place.remote, 1))
    files = {*place.files, *(file for thread in (*own, *_unfinished(here)) for file in thread.newest.files)}
    chosen = await store.choose_threads(
        connection, caller, project_id, place.branch, folder if folder not in ("", ".") else None, sorted(files)
    )
    closers = await closings.untold(connection, caller, project_id)
    ids = [*closers, *(each for role in chosen.ids.values() for each in role)]
    found = as_seen(await thread_store.fetch(connection, caller, f"t.id = ANY($2) {thread_store.NEWEST_FIRST}", ids))
    left_over = await thread_store.left_over(connection, caller, project_id, _MOST_LEFT_OVER)
    placed: set[str] = set()

    def of(role: str) -> list[Thread]:
        """Those in the reader's folder first."""
        its = (thread for thread in found if thread.id in chosen.ids[role])
        return sorted(its, key=lambda thread: thread.id not in chosen.in_folder)

    def take(threads: Iterable[Thread], most: int | None = None) -> list[Thread]:
        taken = list({thread.id: thread for thread in threads if thread.id not in placed}.values())[:most]
        placed.update(thread.id for thread in taken)
        return taken

    leads = [Lead("session", thread) for thread in take(own)]
    if work_branch:
        leads += [Lead("branch", thread) for thread in take(_unfinished(here))]
    elif not leads:
        # In a folder where other work goes on, the reader's work in another folder is not this session's.
        busy = any(thread.id in chosen.in_folder for thread in _unfinished(found))
        near = (
            thread for thread in of("trunk") if not busy or thread.id in chosen.in_folder or not thread.newest.files
        )
        leads += [Lead("trunk", thread) for thread in take(near, 1)]
    held = take(_unfinished(of("held")))
    closed = take(thread for thread in found if thread.id in closers)
    merged = [*left_over, *(thread for thread in of("held") if thread.state in _FINISHED)]
    left = [
        note
        for thread in merged
        for note in (thread.newest, *thread.standing)
        if note.thread and note.thread.current and (note.next_step or note.blocker) and thread not in own
    ]
    take(merged)
    ended = take(here)
    blocked = take(_unfinished(of("blocked")), store.A_FEW)
    nearby = take(_unfinished(of("nearby")), store.A_FEW)
    names = [caller.name.lower(), *(await roster_of(connection, project_id)).spellings(caller.member_id)]
    all_held, all_blocked, all_actions = await store.totals(connection, caller, project_id, names)
    actions = await store.own_actions(connection, caller, project_id, names) if all_actions else []
    listed = {thread.id for thread in (*own, *here, *of("trunk")) if thread.id in placed and _is_held(thread, caller)}
    blocked_leads = sum(lead.thread.state == "blocked" and not _is_held(lead.thread, caller) for lead in leads)
    counts = await recent.count_by_type(connection, caller, project_id)
    yours = [*actions, *(note for thread in held for note in (thread.newest, *thread.standing))]
    contents = Contents(
        caller.name,
        leads=[
            lead._replace(earlier=await store.attempts(connection, caller, lead.thread.id, lead.thread.newest.id))
            if lead.thread.count > 1
            else lead
            for lead in leads
        ],
        on_new_branch=bool(work_branch) and not here,
        ended_here=next(iter(ended), None),
        held=held,
        actions=actions,
        closed=[Closed(thread, closers[thread.id]) for thread in closed],
        merged=left,
        more_of_yours=max(0, all_held - len({*chosen.ids["held"], *listed})) + all_actions - len(actions),
        known=await store.briefed(connection, caller, [note.id for note in yours]) if yours else (),
        blocked=blocked,
        blocked_count=all_blocked - blocked_leads,
        blockers=await store.open_blockers(connection, caller, project_id) if "blocker" in counts else [],
        nearby=[(thread, sorted(files.intersection(thread.newest.files))) for thread in nearby],
        rest=take(of("rest"), store.A_FEW),
        counts=counts,
    )
    if "turn" not in counts:
        return contents
    latest = await recent.own_latest_handoff(connection, caller, project_id)
    return replace(contents, last_turn=await recent.own_last_turn(connection, caller, project_id, latest))


def _unfinished(threads: Iterable[Thread]) -> list[Thread]:
    return [thread for thread in threads if thread.state not in _FINISHED]


def _is_held(thread: Thread, caller: Caller) -> bool:
    return thread.holder_id == caller.member_id and thread.state not in _FINISHED
