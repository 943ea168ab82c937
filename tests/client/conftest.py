import pytest

from cully.local import time_limits
from harness.time_limits import STRETCHED
from tests.support.commands import cully, in_terminal, member, program, sign_in  # noqa: F401
from tests.support.desks import desk, installation  # noqa: F401


@pytest.fixture(autouse=True)
def _stretched_time_limits(monkeypatch):
    """For the hooks' code that runs in this process."""
    for name, seconds in STRETCHED.items():
        monkeypatch.setattr(time_limits, name, seconds)
