"""Which instruction file a card was imported from, and whether it still follows that file."""

from cully_migrations.statements import run

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    run("ALTER TABLE notes ADD origin jsonb;")
