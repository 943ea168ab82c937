"""The pieces of SQL by which threads are read. `t` is a thread, `h` a handoff's place in it, and `n` its note."""

from cully.shared.limits import IDLE_DAYS
from cully_server.identity.access import CALLER_ID, visible
from cully_server.identity.projects import NAMES

IDLE_SINCE = f"(now() - interval '{IDLE_DAYS} days')"
STATE = f"""CASE WHEN t.state <> 'merged' AND t.valid_until <= now() THEN 'done'
    WHEN t.state = 'open' AND t.date < {IDLE_SINCE} THEN 'idle' ELSE t.state END"""
UNFINISHED = "(t.state IN ('open', 'blocked') AND (t.valid_until <= now()) IS NOT TRUE)"
HOLDER = "coalesce((SELECT name FROM members WHERE id = t.holder_id), t.holder_label)"
SHOWN = f"t.newest_seq IS NOT NULL AND {visible('t')}"

# An action that continues a handoff has taken its step over.
_KEPT = f"""EXISTS (SELECT FROM notes kept WHERE kept.continues = n.id AND kept.type IN ('action', 'blocker')
    AND kept.status IN ('active', 'resolved') AND {visible("kept")})"""
CURRENT = f"""(h.is_current AND (n.valid_until <= now()) IS NOT TRUE AND (h.current_until IS NULL
    OR (h.current_for = {CALLER_ID}) IS TRUE AND h.current_until > now() AND NOT {_KEPT}))"""
# Also by another author's blocker that still stands.
HELD_UP = f"""({UNFINISHED} AND EXISTS (SELECT FROM handoffs h JOIN notes n ON n.seq = h.note_seq
    WHERE h.thread_id = t.id AND n.blocker IS NOT NULL AND NOT h.dormant AND {CURRENT}))"""

OF_NOTE = f"""CASE WHEN n.type = 'work' THEN (
    SELECT jsonb_build_object('id', t.id, 'state', {STATE}, 'holder', {HOLDER}, 'current', {CURRENT},
        'newest', (SELECT id FROM notes WHERE seq = t.newest_seq), 'merged_into', t.merged_into, 'reverted', t.reverted,
        'reverts', coalesce((SELECT reverts FROM handoffs WHERE note_seq = t.work_seq AND t.state = 'merged'), 0))
    FROM handoffs h JOIN threads t ON t.id = h.thread_id WHERE h.note_seq = n.seq AND t.newest_seq IS NOT NULL
) END"""
"""A thread holds the notes of one project and one audience, so whoever sees the note may see this."""

# Where no client said, the name decides.
_TRUNKS, _RELEASES = ("main", "master", "trunk", "develop"), "release/"
ON_WORK_BRANCH = f"""(n.branch IS NOT NULL AND NOT coalesce(
    n.on_trunk, n.branch IN {_TRUNKS} OR starts_with(n.branch, '{_RELEASES}')))"""
MERGE_STAGE = "CASE WHEN h.merged_at IS NULL THEN 0 ELSE 2 * h.reverts + (NOT h.reverted)::integer END"
"""As `cully.shared.steps.merge_stage`."""
# A merge was seen of this work, and says nothing once a save under the same key has replaced it.
WORK_DIGEST = "md5(row(n.branch, n.commit, n.work)::text)"
# A handoff stays in its thread until one of these changes, or its project.
PLACE = "md5(row(n.private_to, n.branch, n.remote, n.on_trunk, n.continues)::text)"
COPIED = "note_seq, date, revision, status, place, has_task, merged_work"
COPIED_FROM = f"n.seq, n.date, n.revision, n.status, {PLACE}, n.task IS NOT NULL, {WORK_DIGEST}"
"""What a row of `handoffs` repeats of its note."""


def is_work_branch(branch: str | None, on_trunk: bool | None) -> bool:
    """As `ON_WORK_BRANCH`."""
    if not branch or on_trunk is not None:
        return bool(branch) and not on_trunk
    return branch not in _TRUNKS and not branch.startswith(_RELEASES)


def other_remote(remote: str, project_id: str) -> str:
    """Null for the project's own, under any of its names."""
    own = f"EXISTS (SELECT FROM {NAMES} a WHERE a.project_id = {project_id} AND a.name = {remote})"
    return f"CASE WHEN {remote} IS NOT NULL AND NOT {own} THEN {remote} END"


HANDOFF = rf"""n.seq, n.id, n.project_id, n.private_to, n.author_id, n.imported_author, n.session_ref, n.status, n.date,
    n.updated_at, n.updated_by, n.valid_until, n.people, n.done, n.continues, n.superseded_by, n.branch, n.commit,
    md5(lower(btrim(regexp_replace(n.task, '\s+', ' ', 'g'), ' .!'))) AS task_key, n.files, n.work,
    n.next_step IS NOT NULL AS has_step, n.blocker IS NOT NULL AS has_blocker,
    {other_remote("n.remote", "n.project_id")} AS remote, {ON_WORK_BRANCH} AS on_work_branch,
    h.thread_id, coalesce(h.shown, '{{}}') AS shown, h.taken_up IS TRUE AS taken_up, h.dormant IS TRUE AS dormant,
    h.merged_into, h.merged_at, h.reverted IS TRUE AS reverted"""
"""The columns of `thread_rules.Handoff`."""
