"""Threads of handoffs, and where a handoff's work is.

The handoffs that are here join threads in one pass, by the rules as they stood at this revision. No note is changed.
"""

import hashlib
import re
import unicodedata
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from alembic import op
from sqlalchemy import text

from cully_migrations.statements import run

revision = "0017"
down_revision = "0016"

_IDLE_AFTER = timedelta(days=14)
_NEAREST = 30
_BATCH = 5_000


def upgrade() -> None:
    _create()
    holders = _handed_over()
    threads = _join(op.get_bind().exec_driver_sql(_HANDOFFS).all(), holders)
    for start in range(0, len(threads), _BATCH):
        _insert(threads[start : start + _BATCH])
    run(_SETTLE)
    if holders:
        _execute(
            """UPDATE threads SET holder_id = holder, holder_label = NULL
               FROM unnest(CAST(:0 AS bigint[]), CAST(:1 AS integer[])) given (seq, holder) WHERE newest_seq = seq""",
            list(holders.items()),
        )


def _create() -> None:
    run("""
ALTER TABLE notes ADD continues text COLLATE "C", ADD done boolean NOT NULL DEFAULT false,
    ADD remote text, ADD on_trunk boolean, ADD work jsonb;
CREATE INDEX notes_by_continued ON notes (continues) WHERE continues IS NOT NULL;
ALTER TABLE sessions ADD remote text, ADD on_trunk boolean, ADD folder text, ADD work jsonb;

-- All but the first three columns follow from its handoffs. With no `newest_seq`, none of them holds.
CREATE TABLE threads (
    id text COLLATE "C" PRIMARY KEY,
    project_id integer NOT NULL REFERENCES projects,
    private_to integer,
    newest_seq bigint,
    goal_seq bigint,
    goal_key text,
    work_seq bigint,
    state text NOT NULL DEFAULT 'done',
    holder_id integer,
    holder_label text,
    branch text,
    remote text,
    on_trunk boolean NOT NULL DEFAULT true,
    date timestamptz NOT NULL,
    valid_until timestamptz,
    finished_at timestamptz,
    merged_into text,
    reverted boolean NOT NULL DEFAULT false
);
CREATE INDEX threads_by_date ON threads (project_id, date DESC, id DESC);
CREATE INDEX threads_unfinished ON threads (project_id, date DESC, id DESC) WHERE state IN ('open', 'blocked');
CREATE INDEX threads_by_holder ON threads (project_id, holder_id, date DESC) WHERE state IN ('open', 'blocked');
CREATE INDEX threads_by_branch ON threads (project_id, branch, date DESC) WHERE NOT on_trunk;
CREATE INDEX threads_by_goal ON threads (project_id, goal_key, date) WHERE goal_key IS NOT NULL;
CREATE INDEX threads_unfinished_by_goal ON threads (project_id, goal_key, date) WHERE state IN ('open', 'blocked');
CREATE INDEX threads_merged ON threads (project_id, finished_at DESC) WHERE state = 'merged';

-- No key ties it to its note: the row must outlast an erasure until the thread has followed.
CREATE TABLE handoffs (
    note_seq bigint PRIMARY KEY,
    thread_id text COLLATE "C" NOT NULL REFERENCES threads,
    date timestamptz NOT NULL,
    revision integer NOT NULL,
    status text NOT NULL,
    place text NOT NULL,
    has_task boolean NOT NULL,
    on_work_branch boolean NOT NULL,
    shown bigint[] NOT NULL DEFAULT '{}',
    taken_up boolean NOT NULL DEFAULT false,
    dormant boolean NOT NULL DEFAULT false,
    merged_into text,
    merged_at timestamptz,
    merged_work text,
    reverted boolean NOT NULL DEFAULT false,
    reverts integer NOT NULL DEFAULT 0,
    is_current boolean NOT NULL DEFAULT false,
    current_for integer,
    current_until timestamptz
);
CREATE INDEX handoffs_in_order ON handoffs (thread_id, date DESC, note_seq DESC);
CREATE INDEX handoffs_with_task ON handoffs (thread_id, date DESC, note_seq DESC) WHERE has_task;
CREATE INDEX handoffs_on_work_branch ON handoffs (thread_id, date DESC, note_seq DESC) WHERE on_work_branch;
CREATE INDEX handoffs_current ON handoffs (thread_id) WHERE is_current;
CREATE INDEX handoffs_left_over ON handoffs (current_for, current_until) WHERE current_for IS NOT NULL;

-- A thread that somebody else closed, and whether its holder has been told.
-- Once the thread is reopened, the row waits to tell the session that heard.
CREATE TABLE closings (
    thread_id text COLLATE "C" PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
    holder_id integer NOT NULL REFERENCES members,
    closed_by integer NOT NULL REFERENCES members,
    told_at timestamptz,
    told_ref text COLLATE "C",
    told_call integer,
    reopened boolean NOT NULL DEFAULT false
);
CREATE INDEX closings_by_holder ON closings (holder_id, told_ref);
""")


_HANDOFFS = r"""
SELECT seq, id, project_id, private_to, author_id, imported_author, session_ref, status, date, branch, files,
    superseded_by, md5(lower(btrim(regexp_replace(task, '\s+', ' ', 'g'), ' .!'))) AS task,
    (next_step IS NOT NULL OR blocker IS NOT NULL) AS has_to_do,
    (branch IN ('main', 'master', 'trunk', 'develop') OR starts_with(branch, 'release/')) IS FALSE AS on_work_branch
FROM notes WHERE type = 'work' ORDER BY date, seq
"""


@dataclass(eq=False)
class _Thread:
    handoffs: list[Any] = field(default_factory=list)
    newest: Any = None
    goal: Any = None
    work: Any = None
    """Its newest handoff on a work branch."""
    is_open: bool = False
    owners: set[tuple[Any, ...]] = field(default_factory=set)
    """Its newest handoff's author, and its holder."""

    def add(self, handoff: Any) -> None:
        self.handoffs.append(handoff)
        if handoff.status == "active":
            self.newest = handoff
            self.goal = handoff if handoff.task else self.goal
            self.work = handoff if handoff.on_work_branch else self.work
            self.is_open = bool(handoff.has_to_do or self.work)
        elif handoff.status in ("retired", "superseded"):
            self.is_open = False

    @property
    def task(self) -> str | None:
        return self.goal.task if self.goal else None


def _join(handoffs: Any, holders: dict[int, int]) -> list[_Thread]:
    threads = []
    known: dict[tuple[Any, ...], _Thread] = {}
    by_task: dict[tuple[Any, ...], list[_Thread]] = defaultdict(list)
    lately: dict[tuple[Any, ...], deque[_Thread]] = defaultdict(lambda: deque(maxlen=_NEAREST))
    for each in handoffs:
        audience = (each.project_id, each.private_to)
        author = (*audience, each.author_id, each.imported_author)
        if each.on_work_branch:
            thread = known.get(("branch", audience, each.branch))
            thread = thread if thread and thread.is_open else None
        else:
            session = known.get(("session", author, each.session_ref)) if each.session_ref else None
            thread = _on_a_trunk(each, author, session, by_task[author, each.task], lately[author])
        thread = thread or known.get(("successor", audience, each.id))
        if thread is None:
            threads.append(thread := _Thread())
        thread.add(each)
        if each.superseded_by:
            known["successor", audience, each.superseded_by] = thread
        if each.status == "active":
            known["session", author, each.session_ref] = thread
            if each.on_work_branch:
                known["branch", audience, each.branch] = thread
            thread.owners = {author, (*audience, holders[each.seq], None)} if each.seq in holders else {author}
            for owner in thread.owners:
                by_task[owner, thread.task].append(thread)
                if each.files and not each.on_work_branch:
                    if thread in lately[owner]:
                        lately[owner].remove(thread)
                    lately[owner].appendleft(thread)
    return threads


def _on_a_trunk(
    handoff: Any, author: tuple[Any, ...], session: _Thread | None, by_task: list[_Thread], lately: deque[_Thread]
) -> _Thread | None:
    files = set(handoff.files)
    if session and handoff.task and session.task:
        if handoff.task == session.task:
            return session
    elif session:
        theirs = session.newest.files
        if not (handoff.branch and session.work and files and theirs and files.isdisjoint(theirs)):
            return session
    while handoff.task and by_task:
        thread = by_task[-1]
        if thread.is_open and thread.task == handoff.task and author in thread.owners:
            return thread
        by_task.pop()
    for thread in lately if files else ():
        newest = thread.newest
        fits = (
            thread.is_open and thread is not session and not thread.work and handoff.date - newest.date <= _IDLE_AFTER
        )
        fits = fits and author in thread.owners and not (handoff.task and thread.task)
        if fits and 2 * len(files.intersection(newest.files)) > max(len(files), len(newest.files)):
            return thread
    return None


def _insert(threads: list[_Thread]) -> None:
    heads, members = [], []
    for thread in threads:
        first = thread.handoffs[0]
        thread_id = "t_" + hashlib.md5(f"{first.id}/{first.private_to is None}".encode()).hexdigest()[:12]
        seqs = (each and each.seq for each in (first, thread.newest, thread.goal, thread.work))
        heads.append((thread_id, *seqs, thread.task))
        members += [(each.seq, thread_id, each.on_work_branch) for each in thread.handoffs]
    _execute(
        """INSERT INTO threads (id, project_id, private_to, date, newest_seq, goal_seq, work_seq, goal_key)
           SELECT t.id, n.project_id, n.private_to, n.date, newest, goal, t.work, goal_key FROM unnest(
               CAST(:0 AS text[]), CAST(:1 AS bigint[]), CAST(:2 AS bigint[]), CAST(:3 AS bigint[]),
               CAST(:4 AS bigint[]), CAST(:5 AS text[])
           ) t (id, first, newest, goal, work, goal_key) JOIN notes n ON n.seq = first""",
        heads,
    )
    _execute(
        """INSERT INTO handoffs
               (note_seq, thread_id, date, revision, status, place, has_task, on_work_branch, merged_work, dormant)
           SELECT n.seq, thread_id, date, revision, status,
               md5(CAST(row(private_to, branch, remote, on_trunk, continues) AS text)), task IS NOT NULL,
               on_work_branch, md5(CAST(row(branch, commit, work) AS text)), date < :idle
           FROM unnest(CAST(:0 AS bigint[]), CAST(:1 AS text[]), CAST(:2 AS boolean[]))
               h (seq, thread_id, on_work_branch) JOIN notes n USING (seq)""",
        members,
        idle=datetime.now(UTC) - _IDLE_AFTER,
    )


def _handed_over() -> dict[int, int]:
    """By handoff: the first member whom its `people` names, by a whole name or by a short one that only they have."""
    holders = {}
    for seq, people, ids, names, author_id in op.get_bind().exec_driver_sql(_WITH_PEOPLE):
        members = dict(zip(ids, map(_folded, names), strict=True))
        fits = ([author_id] if name == "me" else _fitting(name, members) for name in map(_folded, people))
        if holder := next((fit[0] for fit in fits if len(fit) == 1 and fit[0] in members), None):
            holders[seq] = holder
    return holders


def _fitting(typed: str, members: dict[int, str]) -> list[int]:
    def short_names(name: str) -> tuple[str, ...]:
        words = re.split(r"[ ._]+", local := name.partition("@")[0])
        return words[0], local, " ".join(words)

    whole = [member for member, name in members.items() if name == typed]
    return whole or [member for member, name in members.items() if typed in short_names(name)]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).removeprefix("@").casefold()


_WITH_PEOPLE = """
SELECT n.seq, n.people, array_agg(m.id), array_agg(m.name), CASE WHEN n.imported_author IS NULL THEN n.author_id END
FROM notes n JOIN projects p ON p.id = n.project_id
JOIN members m ON m.disabled_at IS NULL
    AND (NOT p.restricted OR EXISTS (SELECT FROM project_members WHERE project_id = p.id AND member_id = m.id))
WHERE n.type = 'work' AND n.private_to IS NULL AND cardinality(n.people) > 0 GROUP BY n.seq
"""


def _execute(statement: str, rows: list[Any], **others: Any) -> None:
    columns = {str(place): list(column) for place, column in enumerate(zip(*rows, strict=True))}
    op.get_bind().execute(text(statement), columns | others)


_SETTLE = """
ANALYZE threads, handoffs;

UPDATE handoffs h SET taken_up = true WHERE NOT dormant AND EXISTS (
    SELECT FROM deliveries d JOIN notes later ON later.session_ref = d.session_ref AND later.author_id = d.member_id
    JOIN handoffs after ON after.note_seq = later.seq
    WHERE d.note_seq = h.note_seq AND d.why <> 'list' AND later.date >= d.at AND later.status = 'active'
        AND after.thread_id = h.thread_id AND later.date > h.date);

WITH ranked AS (
    SELECT h.note_seq, n.status = 'active' AND (n.next_step IS NOT NULL OR n.blocker IS NOT NULL) AS has_to_do,
        row_number() OVER (PARTITION BY h.thread_id ORDER BY n.date DESC, n.seq DESC) AS place,
        row_number() OVER (
            PARTITION BY h.thread_id, n.author_id, n.imported_author ORDER BY n.date DESC, n.seq DESC) AS own_place
    FROM handoffs h JOIN notes n ON n.seq = h.note_seq WHERE n.status IN ('active', 'retired', 'superseded')
)
UPDATE handoffs h SET is_current = true FROM ranked r
WHERE r.note_seq = h.note_seq AND has_to_do AND (r.place = 1 OR own_place = 1 AND NOT dormant AND NOT taken_up);

UPDATE threads t SET date = n.date, valid_until = n.valid_until, on_trunk = t.work_seq IS NULL,
    branch = (SELECT branch FROM notes WHERE seq = coalesce(t.work_seq, n.seq)),
    holder_id = CASE WHEN n.imported_author IS NULL OR n.private_to IS NOT NULL THEN n.author_id
        ELSE (SELECT id FROM members WHERE lower(name) = lower(n.imported_author)) END,
    holder_label = n.imported_author,
    state = CASE
        WHEN EXISTS (SELECT FROM handoffs later WHERE later.thread_id = t.id
            AND (later.date, later.note_seq) > (n.date, n.seq) AND later.status IN ('retired', 'superseded'))
            THEN 'done'
        WHEN n.blocker IS NOT NULL AND NOT h.dormant THEN 'blocked'
        WHEN t.work_seq IS NOT NULL OR EXISTS (SELECT FROM handoffs WHERE thread_id = t.id AND is_current) THEN 'open'
        ELSE 'done' END
FROM notes n JOIN handoffs h ON h.note_seq = n.seq WHERE n.seq = t.newest_seq;

UPDATE handoffs h SET is_current = false FROM threads t WHERE t.id = h.thread_id AND t.state = 'done' AND is_current;

ANALYZE threads, handoffs;
"""
