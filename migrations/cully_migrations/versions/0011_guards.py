"""Where a machine's agents may work, and the count of wrong guesses that the replicas share."""

from cully_migrations.statements import run

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    run("""
ALTER TABLE tokens ADD enablement jsonb;

CREATE TABLE guesses (
    guesser text COLLATE "C" PRIMARY KEY,
    wrong integer NOT NULL,
    ends_at timestamptz NOT NULL
);
""")
