"""Erased notes of which a session has yet to be told, and notes whose successor starts later."""

from cully_migrations.statements import run

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    run("""
-- No text is kept. The project and the owner are for the access rule.
CREATE TABLE erased_deliveries (
    member_id integer NOT NULL REFERENCES members,
    session_ref text COLLATE "C" NOT NULL,
    note_id text COLLATE "C" NOT NULL,
    project_id integer NOT NULL,
    private_to integer,
    at timestamptz NOT NULL DEFAULT now(),
    told_at timestamptz,
    told_call integer
);
CREATE INDEX erased_deliveries_by_session ON erased_deliveries (member_id, session_ref);

CREATE INDEX notes_awaiting_successor ON notes (superseded_by) WHERE status = 'active' AND superseded_by IS NOT NULL;
""")
