"""A member's machine with all three agents set up, and one enabled repository."""

import contextlib
import json
import os
import shutil
from unittest import mock

import pytest

from cully.cli.account.credentials import agent_sign_in, send_rules
from cully.local.credentials import SignIn, save_sign_in
from cully.remote.enablement import Enablement, owner_pattern
from harness.machines import HOOK_FILES, Machine
from harness.relay import Relay
from harness.sessions import Session


class Installation:
    """What one real `cully setup` wrote for the agents. Copying it is much quicker than another setup."""

    def __init__(self, folder, member):
        self._machine, self._url = Machine(folder), member.server.url
        self._machine.login(member)
        self._machine.setup(*HOOK_FILES)
        home = self._machine.home
        files = [path for path in home.rglob("*") if path.is_file() and self._machine.cully_home not in path.parents]
        self._files = [*files, *self._machine.cully_home.glob("bin/*")]

    def copy_to(self, machine, url):
        for source in self._files:
            copy = machine.home / source.relative_to(self._machine.home)
            copy.parent.mkdir(parents=True, exist_ok=True)
            text = source.read_text().replace(str(self._machine.folder), str(machine.folder))
            copy.write_text(text.replace(self._url, url))
            shutil.copymode(source, copy)


class Desk:
    def __init__(self, folder, member, project, relay, installation):
        self.member, self.project, self.relay = member, project, relay
        self.machine = Machine(folder)
        self.repository = self.machine.repository("shop", project)
        with mock.patch.dict(os.environ, self.machine.environment, clear=True), contextlib.chdir(self.repository):
            save_sign_in(SignIn(relay.url, member.token))
            sign_in = agent_sign_in()
            Enablement(sign_in).set(owner_pattern(project), True)
            send_rules(sign_in)
        installation.copy_to(self.machine, relay.url)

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


@pytest.fixture(scope="session")
def installation(server, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("installation"), server.add_member())


@pytest.fixture
def desk(server, ana, project, tmp_path, installation):
    relay = Relay(server)
    made = Desk(tmp_path, ana, project, relay, installation)
    relay.received.clear()
    yield made
    relay.down()
