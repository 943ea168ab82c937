"""What a thread's handoffs say of it: its state, its holder's step, and whose steps still stand. No SQL."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from pydantic import BaseModel

from cully.shared.limits import IDLE_DAYS
from cully_server.notes.models import ThreadState, Work

IDLE_AFTER = timedelta(days=IDLE_DAYS)
LIVE = ("active", "resolved")
# A retracted handoff or a candidate is as if it had never been saved. A retired one still ends what came before.
COUNTED = (*LIVE, "retired", "superseded")


class Handoff(BaseModel):
    """As much of a note as its thread depends on."""

    seq: int
    id: str
    project_id: int
    private_to: int | None
    author_id: int
    imported_author: str | None
    session_ref: str | None
    status: str
    date: datetime
    updated_at: datetime
    updated_by: int
    valid_until: datetime | None
    task_key: str | None
    people: list[str]
    has_step: bool
    has_blocker: bool
    done: bool
    continues: str | None
    superseded_by: str | None
    branch: str | None
    remote: str | None
    on_work_branch: bool
    commit: str | None
    files: list[str]
    work: Work | None
    thread_id: str | None
    shown: list[int]
    """The handoffs that its session had been given."""
    taken_up: bool
    dormant: bool
    """From before there were threads, and old by then: nobody can tell whether it was ever finished."""
    merged_into: str | None
    merged_at: datetime | None
    reverted: bool

    @property
    def author(self) -> tuple[int, str | None]:
        return self.author_id, self.imported_author

    @property
    def has_to_do(self) -> bool:
        return self.status == "active" and not self.done and (self.has_step or self.has_blocker)

    @property
    def has_to_merge(self) -> bool:
        work = self.work
        return self.on_work_branch and (work is None or bool(work.marks) or work.own_commits or work.uncommitted)

    @property
    def finishes(self) -> bool:
        return self.done or self.status == "resolved" or not (self.has_to_do or self.has_to_merge)


class Standing(NamedTuple):
    state: ThreadState
    newest: Handoff
    place: Handoff
    """The one whose branch is the thread's."""
    to_check: Handoff | None
    merge: Handoff | None
    current: list[Handoff]
    finished_at: datetime | None


def adds_nothing(later: Handoff, earlier: Handoff) -> bool:
    """Whether it only reports on the earlier one's work, such as to say that it has been merged."""
    same_commit = later.commit is not None and later.commit == earlier.commit
    if (later.branch, later.remote) != (earlier.branch, earlier.remote):
        return False
    if later.work is None:
        return same_commit
    if later.work.marks:
        return earlier.work is not None and later.work.marks <= earlier.work.marks
    same_session = later.session_ref is not None and later.session_ref == earlier.session_ref
    same_files = later.work.own_commits and set(later.files) <= set(earlier.files)
    return not later.work.uncommitted and (same_commit or same_session or same_files)


def mostly_the_same(files: Sequence[str], others: Sequence[str]) -> bool:
    return 2 * len(set(files) & set(others)) > max(len(files), len(others))


def may_be_one_task(task: str | None, goal: str | None) -> bool:
    """Whether one may be the other in new words: they share half of the shorter one's words, by their stems."""
    if not (task and goal):
        return True
    ours, theirs = ({word[:4] for word in re.findall(r"\w{4,}", text.casefold())} for text in (task, goal))
    return 2 * len(ours & theirs) >= max(min(len(ours), len(theirs)), 1)


def standing(handoffs: Sequence[Handoff]) -> Standing | None:
    """Of counted handoffs, newest first. None when no handoff holds."""
    ids = {each.id for each in handoffs}
    handoffs = [each for each in handoffs if each.status != "superseded" or each.superseded_by not in ids]
    live = [each for each in handoffs if each.status in LIVE]
    if not live:
        return None
    last, newest = handoffs[0], live[0]
    on_branch = [each for each in live if each.on_work_branch]
    to_check, merge = _merge(on_branch)
    if merge and merge.merged_at and not newest.on_work_branch and newest.date > merge.merged_at:
        on_branch, to_check, merge = [], None, None  # the work has gone on, on a trunk
    place = on_branch[0] if on_branch else newest
    current = [] if last.status == "resolved" and not merge else _current(handoffs)
    state: ThreadState
    if merge:
        state, finished_at = "merged", merge.merged_at
    elif last.status != "active":
        state, finished_at = "done", last.updated_at
    elif last.done or not (current or place.has_to_merge):
        state, finished_at = "done", last.date
    else:
        state, finished_at = "blocked" if newest.has_blocker and not newest.dormant else "open", None
    return Standing(state, newest, place, to_check, merge, current, finished_at)


def _merge(on_branch: Sequence[Handoff]) -> tuple[Handoff | None, Handoff | None]:
    """The handoff whose work to look for, and the one whose merge counts. An older one's says nothing of newer work."""
    if not on_branch:
        return None, None
    latest, same_work = on_branch[0], [on_branch[0]]
    for later, earlier in pairwise(on_branch):
        if not adds_nothing(later, earlier):
            break
        same_work.append(earlier)
    # Saved after a fetch, a handoff has no marks left, because the trunk has them all.
    to_check = next((each for each in same_work if each.work and each.work.marks), latest) if latest.work else latest
    merged = (
        each for each in same_work if each.merged_at and (each in (latest, to_check) or each.merged_at <= latest.date)
    )
    merge = next(merged, None)
    return merge or to_check, merge


def _current(handoffs: Sequence[Handoff]) -> list[Handoff]:
    def is_ended_by(earlier: Handoff, later: Handoff) -> bool:
        knew = later.author == earlier.author or earlier.seq in later.shown or later.continues == earlier.id
        return knew or earlier.taken_up or earlier.dormant

    return [
        each
        for place, each in enumerate(handoffs)
        if each.has_to_do and not any(is_ended_by(each, later) for later in handoffs[:place])
    ]
