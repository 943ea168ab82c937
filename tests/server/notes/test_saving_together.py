"""An import's new notes are written together. That must cost few statements, and change nothing else."""

import random
from contextlib import asynccontextmanager

import asyncpg
import pytest

from cully.cli.notes.note_file import NoteLine, batches
from cully_server.base.settings import Settings
from cully_server.features.services import open_database
from cully_server.features.transfer.json_lines import Transfer
from cully_server.features.writing import writer
from cully_server.features.writing.notes import Notes
from cully_server.identity.authentication import Identity
from cully_server.notes.inputs import ImportBatch, NoteFields

STORED = (
    """SELECT n.summary, n.status, n.revision, n.key, n.imported_line, n.fingerprint, n.files, t.state, t.branch,
           t.holder_label, h.is_current, h.current_for, terms.terms, terms.counts,
           (SELECT count(*) FROM notes first JOIN handoffs f ON f.note_seq = first.seq
            WHERE f.thread_id = t.id AND first.seq < n.seq)
       FROM notes n LEFT JOIN handoffs h ON h.note_seq = n.seq LEFT JOIN threads t ON t.id = h.thread_id
       LEFT JOIN note_terms terms ON terms.note_seq = n.seq WHERE n.project_id = {} ORDER BY n.seq""",
    "SELECT private_to, notes, length FROM term_totals WHERE project_id = {} ORDER BY 1",
    "SELECT private_to, path, notes FROM file_totals WHERE project_id = {} ORDER BY 1, 2",
    """SELECT private_to, term, sum(cardinality(entries)) FROM postings WHERE project_id = {}
       GROUP BY 1, 2 ORDER BY 1, 2""",
)
FIELDS = {
    "type": ["decision", "lesson", "action"],
    "key": ["a", "b", "c"],
    "task": ["Refunds", "Taxes"],
    "next_step": ["Deploy"],
    "branch": ["main", "fix"],
    "files": [["a.py"], ["a.py", "b.py"]],
    "visibility": ["private"],
    "status": ["retired"],
    "author": ["Another"],
    "date": ["2026-03-05T10:00:00+17:00", "2026-03-06"],
}


@asynccontextmanager
async def beside(server, member):
    settings = Settings()
    async with open_database(server.database_url, settings) as database:
        yield database, await Identity(database, settings).authenticate(member.token)


@pytest.fixture
def statements(monkeypatch):
    sent = []

    def counting(send):
        def counted(connection, query, *arguments, **options):
            sent.append(query)
            return send(connection, query, *arguments, **options)

        return counted

    for name in ("execute", "executemany", "fetch", "fetchrow", "fetchval"):
        monkeypatch.setattr(asyncpg.Connection, name, counting(getattr(asyncpg.Connection, name)))
    return sent


def numbered(notes):
    return [line.as_sent() for batch in batches([NoteLine(*each) for each in enumerate(notes, 1)]) for line in batch]


async def test_a_save_and_a_batch_of_new_notes_take_few_statements(server, ana, project, statements):
    ana.save(project, "The project is there")
    notes = [{"summary": f"Step {n}", "key": f"k{n}" * (n % 2), "next_step": "Go on"} for n in range(50)]
    notes += [{"summary": f"Choice {n}", "type": "decision", "files": [f"src/{n}.py"]} for n in range(50)]
    async with beside(server, ana) as (database, caller):
        statements.clear()
        await Notes(database, None).save(caller, NoteFields(project=project, summary="One"), name_rivals=False)
        assert len(statements) <= 16
        for dry_run, most in ((True, 7), (False, 14)):
            statements.clear()
            batch = ImportBatch(project=project, lines=numbered(notes), dry_run=dry_run)
            assert (await Transfer(database).import_batch(caller, batch)).created == 100
            assert len(statements) <= most


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_stores_what_its_lines_would_one_by_one(server, ana, project, seed):
    chance = random.Random(seed)
    kinds = [
        {"summary": f'Said "{chance.randrange(12)}" \\ é'}
        | {name: chance.choice(values) for name, values in FIELDS.items() if chance.random() < 0.25}
        for _ in range(30)
    ]
    lines = numbered(chance.choices(kinds, k=40))

    def send(name, lines, **options):
        reply = ana.call("POST", "/import", json={"project": name, "lines": lines, **options})
        return [reply[outcome] for outcome in ("created", "updated", "unchanged")]

    def stored(name):
        server.skip_indexing(name)
        return [server.sql(query.format("(SELECT id FROM projects WHERE name = $1)"), name) for query in STORED]

    counts = [sum(each) for each in zip(*(send(f"{project}-apart", [line]) for line in lines), strict=True)]
    assert send(project, lines, dry_run=True) == send(project, lines) == counts
    assert stored(project) == stored(f"{project}-apart")
    assert send(project, lines)[0] == 0


async def test_a_note_whose_id_is_taken_gets_another(server, ana, project):
    taken = ana.save(project, "First")["id"]
    async with beside(server, ana) as (database, caller), writer.writing_notes(database, caller) as writing:
        here, fresh = await writing.project(project), writer.new_note_id()
        drafts = [writing.draft(here, {"id": id, "summary": f"Note {n}"}) for n, id in enumerate((taken, fresh, fresh))]
        notes = await writing.insert_all(drafts)
    assert [ana.get({"id": note.id})["summary"] for note in notes] == ["Note 0", "Note 1", "Note 2"]
    assert ana.get({"id": taken})["summary"] == "First"
