import os
import shutil
import time
from itertools import count
from unittest import mock

import pytest

from cully.local.git.location import locate
from cully.local.git.marks import take_marks
from cully.local.git.trunks import Trunks
from harness.machines import Machine
from tests.support.hosted import PROJECT, Clone, clone, code, host


class Team:
    def __init__(self, machine):
        self.machine, self._numbers = machine, count()
        self.writer, self.reader = (Clone(machine, machine.home / name) for name in ("writer", "reader"))

    def clone(self, name, *options):
        return clone(self.machine, name, *options)

    def hand_off(self, *edited, where=None, began=None):
        checkout = (where or self.writer).checkout()
        trunks, note_id = Trunks(checkout, PROJECT), f"n_{next(self._numbers)}"
        work, files = take_marks(trunks, list(edited), began, 60)
        return {
            "id": note_id,
            "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "branch": checkout.branch,
            "commit": checkout.commit,
            "on_trunk": not trunks.work_branch(),
            "work": work,
            "files": files,
            "thread": {"newest": note_id, "merged_into": None, "reverted": False, "reverts": 0},
        }

    def says(self, note, where=None, seconds=60):
        found = locate([note], (where or self.reader).checkout(), PROJECT, seconds)
        return found[note["id"]].line() if found else ""


@pytest.fixture(scope="session")
def _first_day(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("team"))
    host(machine, machine.home / "hosted")
    writer = clone(machine, "writer")
    for name in ("cart", "refunds", "tax"):
        writer.write(f"{name}.py", code(name))
    writer.commit()
    writer.push()
    clone(machine, "reader")
    return machine.home


@pytest.fixture
def team(_first_day, tmp_path):
    machine = Machine(tmp_path)
    shutil.copytree(_first_day, machine.home, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".gitconfig", "hooks"))
    host(machine, machine.home / "hosted")
    with mock.patch.dict(os.environ, machine.environment, clear=True):
        yield Team(machine)
