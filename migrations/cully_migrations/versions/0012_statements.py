"""The calls that have arrived, the line that a note was imported from, and erased revisions."""

from cully_migrations.statements import run

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    run("""
-- The note is named by id, with no key: a call must stay known after its note is erased.
CREATE TABLE calls (
    member_id integer NOT NULL REFERENCES members,
    digest bytea NOT NULL,
    note_id text COLLATE "C",
    outcome text,
    notices text[],
    PRIMARY KEY (member_id, digest)
);

ALTER TABLE notes ADD imported_line bytea;
CREATE INDEX notes_revised_by_key ON notes (author_id, key) WHERE key IS NOT NULL AND revision > 1;

ALTER TABLE note_revisions ADD erased boolean NOT NULL DEFAULT false;
""")
