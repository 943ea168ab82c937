"""Threads of handoffs, and where a handoff's work is."""

from cully_migrations.statements import run

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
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
CREATE TABLE closings (
    thread_id text COLLATE "C" PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
    holder_id integer NOT NULL REFERENCES members,
    closed_by integer NOT NULL REFERENCES members,
    told_at timestamptz,
    told_ref text COLLATE "C",
    told_call integer
);
CREATE INDEX closings_by_holder ON closings (holder_id, told_ref);
""")
