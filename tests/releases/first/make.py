"""Makes this folder's files. It runs only in a checkout of the release: see README.md."""

import gzip
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from cully_server.host.postgres.binaries import binary
from harness.hook_calls import Session
from harness.machines import Machine
from harness.servers import Member, Server
from harness.sessions import Session as AgentSession

HERE = Path(__file__).parent
SHOP, VAULT = "github.com/acme/shop", "github.com/acme/vault"
RULES = """# Shop

## Migrations

Never edit a migration that has been released. Add a new one with `make migration`.

## Money

Keep amounts as whole cents in integers, and round only when an invoice is printed.
"""
OWN_FILES = {
    ".claude/settings.json": '{\n  "model": "opus"\n}\n',
    ".codex/config.toml": '# Mine\nmodel = "gpt-5"\n',
    ".codex/AGENTS.md": "Answer briefly.\n",
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    "other": {"command": "other"}\n  }\n}\n',
}
BY_TYPE = {
    "decision": "Invoices are numbered per warehouse",
    "fact": "The staging cluster sleeps at weekends",
    "action": "Renew the wildcard certificate",
    "blocker": "Customs paperwork holds up the Norway launch",
    "requirement": "Receipts must show the VAT number",
    "scope_change": "Gift wrapping moves to the spring",
    "finding": "Thumbnails make up most of the bandwidth",
    "status_update": "The loyalty scheme is half built",
    "lesson": "Flush the Redis cache before running the basket tests",
    "rule": "Every webhook handler verifies its signature first",
    "style": "Name booleans as questions",
    "pattern": "Wrap carrier clients in a circuit breaker",
    "skill": "To rotate the signing keys, drain the workers and run make rotate",
}


def write_notes(server, ana, ben):
    for kind, summary in BY_TYPE.items():
        ana.save(SHOP, summary, type=kind)
    for member, agent, branch, summary, fields in [
        (ana, "claude-code", "refunds", "Began partial refunds", {"task": "Partial refunds", "next_step": "Prorate"}),
        (ben, "codex", "refunds", "Prorated the shipping fee", {"blocker": "No sandbox", "next_step": "Ask finance"}),
        (ben, "codex", "search", "Added typo tolerance", {"next_step": "Tune the threshold"}),
        (ana, "cursor", "main", "Upgraded the mailer", {"task": "Mailer upgrade", "next_step": "Watch bounces"}),
        (ben, "codex", "main", "Removed the coupon table", {"outcome": "Finished"}),
        (ana, "claude-code", "main", "Tried a quicker linter", {"visibility": "private", "next_step": "Compare"}),
    ]:
        session = Session(member.with_agent_token(), SHOP, agent, branch=branch, commit="0123abc" + "0" * 33)
        session.working_on(f"src/{branch}.py").report(files=[f"src/{branch}.py"])
        session.saw(summary, ("make test", "passed", "observed"))
        session.save(summary, checks=[{"command": "make test", "result": "passed"}], **fields)
    Session(ben, SHOP, branch="labels", commit="4567def" + "0" * 33).working_on("src/labels.py", ended=True).report()

    edited = ana.save(SHOP, "Parcels go by road", type="decision", approach="Tabs\tand \\N, 'quotes', 日本語 🙂\nmore")
    ana.change(edited, summary="Parcels go by rail")
    ana.change(edited, summary="Parcels go by barge", tags=["shipping"])
    old = ben.save(SHOP, "Sessions live in memcached", type="decision")
    ben.save(SHOP, "Sessions live in signed cookies", type="decision", supersedes=old["id"])
    ben.change(ben.save(SHOP, "The scanner is thread safe", type="fact"), status="retracted", reason="It is not")
    ben.change(ben.save(SHOP, "Fax orders arrive at noon", type="fact"), status="retired")
    ben.change(ben.save(SHOP, "Order more barcode printers", type="action", people=["ana"]), status="resolved")
    ben.save(SHOP, "My appraisal is in February", type="fact", visibility="private")
    ben.save(SHOP, "The nightly build is red", type="status_update", key="nightly")
    ben.save(SHOP, "The nightly build is green", type="status_update", key="nightly")
    ben.import_notes(SHOP, [{"summary": "Chose Stripe over Adyen", "type": "decision", "date": "2024-03-01"}])
    ben.import_notes(SHOP, [{"summary": "Pallets are counted quarterly", "type": "fact", "key": "wiki/pallets"}])
    ben.with_agent_token().save(SHOP, "Mock the clock in subscription tests", type="lesson", paths=["tests/**"])
    ben.save(SHOP, "Prefer keyset pagination to offsets", type="rule", status="candidate")
    ana.save(SHOP, "Deploy only from a tagged commit", type="rule", pinned=True)
    items = [{"type": "action", "summary": "Draft the returns policy", "people": ["ben"], "due": "2030-01-31"}]
    meeting = {"project": SHOP, "source": "meeting", "summary": "Planned the returns portal", "items": items}
    ana.call("POST", "/conversations", json=meeting)
    reply = "The dispatcher batches parcels by postcode, then hands each batch to the cheapest carrier that has room."
    ana.call("POST", "/turns", json={"project": SHOP, "prompt": "How does the dispatcher work?", "reply": reply})
    server.admin.call("POST", "/projects", json={"project": VAULT, "members": ["ana"]})
    ana.save(VAULT, "Payroll exports are encrypted with age", type="fact")


def keep_home(machine, url):
    """In one file, so that no agent takes them for its own settings."""
    installed = [json.loads(file.read_text())["path"] for file in (machine.cully_home / "installed").iterdir()]
    places = {str(machine.home): "@HOME@", sys.executable: "@PYTHON@", str(HERE.parents[2]): "@SOURCE@", url: "@URL@"}
    kept = {}
    for path in sorted(machine.home.rglob("*")):
        name = path.relative_to(machine.home)
        if str(path) in installed or (path.is_file() and name.parts[0] == ".cully"):
            text = path.read_text(errors="surrogateescape")
            for place, placeholder in places.items():
                text = text.replace(place, placeholder)
            kept[str(name)] = {"mode": f"{path.stat().st_mode & 0o777:o}", "lines": text.splitlines(keepends=True)}
    write_json("home.json", kept)


def write_json(name, content):
    (HERE / name).write_text(json.dumps(content, indent=1) + "\n")


def make(server, machine):
    ana, ben = server.add_member(name="ana"), server.add_member(name="ben")
    cleo, dev = server.add_member("viewer", "cleo"), server.add_member(name="dev")
    server.admin.call("PATCH", "/members/dev", json={"disabled": True})
    invitation = server.admin.call("POST", "/invitations", json={"name": "eve"})
    write_notes(server, ana, ben)
    limited = Member(server, "ana", ana.call("POST", "/tokens", json={"read_only": True, "projects": [SHOP]})["token"])

    for name, text in OWN_FILES.items():
        (machine.home / name).parent.mkdir(exist_ok=True)
        (machine.home / name).write_text(text)
    shop = machine.repository("shop", SHOP)
    (shop / "CLAUDE.md").write_text(RULES)
    machine.login(ana)
    machine.setup("claude-code", "codex", "cursor", cwd=shop)
    machine.cully("enable", cwd=shop)
    machine.cully("disable", "github.com/acme/diary")
    machine.cully("config", "advice_repeats", "off")
    machine.cully("cards", "import", "CLAUDE.md", "--yes", cwd=shop)
    server.sql("UPDATE tokens SET label = replace(label, $1, 'laptop')", socket.gethostname())
    server.sql("UPDATE audit SET detail = replace(detail, $1, 'laptop')", socket.gethostname())
    server.wait_indexed()

    shutil.rmtree(HERE / "cards", ignore_errors=True)
    for name in ("export.jsonl", "cully.backup"):
        (HERE / name).unlink(missing_ok=True)
    machine.cully("cards", "export", HERE / "cards", cwd=shop)
    machine.cully("export", "--output", HERE / "export.jsonl")
    subprocess.run([server.command, "admin", "backup", HERE / "cully.backup"], env=server.environment, check=True)
    dump = subprocess.check_output([binary("pg_dump"), "--inserts", "--no-owner", "--no-acl", server.direct_url])
    statements = b"".join(line for line in dump.splitlines(True) if not line.startswith((b"\\restrict", b"\\unres")))
    (HERE / "database.sql.gz").write_bytes(gzip.compress(statements, mtime=0))

    authors = {"ana": ana, "ben": ben}
    rows = server.sql("SELECT n.id, m.name FROM notes n JOIN members m ON m.id = author_id ORDER BY seq")
    holders = {"admin": server.admin, **authors, "cleo": cleo, "dev": dev, "read-only": limited}
    answers = {
        "tokens": {name: member.token for name, member in holders.items()},
        "invitation": invitation["code"],
        "own_files": OWN_FILES,
        "instructions": RULES,
        "notes": [authors[name].get({"id": note}) for note, name in rows],
        "revisions": {note: authors[name].call("GET", f"/notes/{note}/revisions")["revisions"] for note, name in rows},
    }
    write_json("answers.json", answers)

    server.stop()
    machine.cully("log", "Queued by a person on a train", "--type", "fact", cwd=shop, check=False)
    session = AgentSession(machine, "claude-code", shop)
    session.start()
    session.edit()
    note = session.rewritten("cully_log", project=SHOP, summary="Queued by an agent in a tunnel", next_step="Resume")
    session.save_failed(**note)
    keep_home(machine, server.url)


with tempfile.TemporaryDirectory() as scratch:
    running = Server(Path(scratch, "server"))
    try:
        make(running.start(), Machine(Path(scratch, "machine")))
    finally:
        running.stop()
