"""When each call arrived, so that old ones can be pruned."""

from cully_migrations.statements import run

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    run("""
ALTER TABLE calls ADD at timestamptz NOT NULL DEFAULT now();
CREATE INDEX calls_by_time ON calls (at);
""")
