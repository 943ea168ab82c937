from datetime import UTC, datetime, timedelta
from itertools import count

import pytest


class Team:
    """Handoffs and threads of one project."""

    def __init__(self, project):
        self.project, self._numbers = project, count()

    def log(self, member, branch=None, *, days_ago=None, session=None, checkout=None, **fields):
        number = next(self._numbers)
        if branch:
            work = {"added": {"app.py": [f"{number:04x}{mark}" for mark in "abc"]}, "own_commits": True}
            checkout = {"branch": branch, "commit": f"{number:040x}", "work": work} | (checkout or {})
        if days_ago is not None:
            fields["date"] = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
        fields = {"next_step": f"Step {number}", "checkout": checkout, "session_ref": session and session.ref} | fields
        return member.save(self.project, f"Handoff {number}", **fields)

    def board(self, member, **filters):
        return member.call("GET", "/threads", params={"project": self.project} | filters)["threads"]

    def lines(self, member):
        """Each thread's handoffs."""
        whole = (member.call("GET", f"/threads/{each['id']}") for each in self.board(member, all=True))
        return sorted([note["summary"] for note in each["handoffs"]] for each in whole)

    def report(self, member, note, state="merged", reverts=0):
        seen = [{"note": note["id"], "state": state, "trunk": "main", "reverts": reverts}]
        return member.call("POST", "/brief", json={"project": self.project, "seen": seen})

    def to_check(self, member):
        reply = member.call("POST", "/brief", json={"project": self.project})
        return [(each["id"], each["stage"]) for each in reply["to_check"]]


@pytest.fixture
def team(project):
    return Team(project)
