import json

import pytest

from harness.machines import Machine
from harness.relay import Relay
from harness.sessions import Session


class Desk:
    """A member's machine with all three agents set up, and one enabled repository."""

    def __init__(self, folder, member, project, relay):
        self.member, self.project, self.relay = member, project, relay
        self.machine = Machine(folder)
        self.repository = self.machine.repository("shop", project)
        self.machine.cully("login", relay.url, "--token-stdin", stdin=member.token)
        self.machine.setup("claude-code", "codex", "cursor", cwd=self.repository)

    def session(self, agent="claude-code", folder=None):
        return Session(self.machine, agent, folder or self.repository)

    def faults(self):
        log = self.machine.cully_home / "hooks/faults.log"
        return [json.loads(line)["cause"] for line in log.read_text().split("\n") if line] if log.exists() else []

    def journal_path(self):
        return max((self.machine.cully_home / "sessions").iterdir(), key=lambda path: path.stat().st_mtime_ns)

    def journal(self):
        return [json.loads(line) for line in self.journal_path().read_text().split("\n") if line]

    def pass_minutes(self, minutes):
        earlier = [entry | {"at": entry["at"] - 60 * minutes} for entry in self.journal()]
        self.journal_path().write_text("\n".join(map(json.dumps, earlier)))

    def notes(self, project=None):
        return self.member.call("GET", "/notes", params={"project": project or self.project})["notes"]


@pytest.fixture
def desk(server, ana, project, tmp_path):
    relay = Relay(server)
    made = Desk(tmp_path, ana, project, relay)
    relay.received.clear()
    yield made
    relay.down()
