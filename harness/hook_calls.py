import secrets
import time

from cully.shared.evidence import summary_digest


class Session:
    """Calls the server as a session's hooks do."""

    def __init__(self, member, project, agent="codex", **place):
        self.member, self.project, self.ref = member, project, "s_" + secrets.token_hex(8)
        self.place = {"session_ref": self.ref, "project": project, "agent": agent, **place}

    def report(self, **more):
        self.member.call("POST", "/sessions", json=self.place | more)

    def working_on(self, *files, ago=0, ended=False, checks=()):
        self.place["unsaved"] = {"files": files, "checks": checks, "worked_at": time.time() - ago, "ended": ended}
        return self

    def saw(self, summary, *checks):
        fields = ("command", "result", "evidence", "added")
        seen = [dict(zip(fields, check, strict=False)) for check in checks]
        self.report(evidence={"summary_digest": summary_digest(summary), "checks": seen})

    def save(self, summary, **fields):
        return self.member.save(self.project, summary, session_ref=self.ref, **fields)

    def brief(self, **more):
        return self.member.call("POST", "/brief", json={"project": self.project, "session": self.place, **more})

    def prompt(self, **more):
        return self.member.call("POST", "/prompt", json={"session": self.place, **more})
