"""Sign-ins that came back with a backup, and wait for the operator."""

from cully_migrations.statements import run

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    run("""
ALTER TABLE deployment ADD sign_ins_held boolean NOT NULL DEFAULT false;
ALTER TABLE tokens ADD held boolean NOT NULL DEFAULT false;
ALTER TABLE invitations ADD held boolean NOT NULL DEFAULT false;
""")
