"""One server with every kind of caller and note, and the texts that some of those callers must never be shown."""

import time

from harness.browsing import Browser
from harness.servers import Member
from tests.access.callers import ADMINS, AUTHORS, READERS
from tests.server.oauth.clients import Client

SHOP, VAULT, DIARY = (f"github.com/acme/{name}" for name in ("shop", "vaultworks", "diarykeep"))
# Each kind's project, visibility, and a word that only its note holds.
KINDS = {
    "team": (SHOP, "team", "tangerine"),
    "private": (SHOP, "private", "porcupine"),
    "restricted": (VAULT, "team", "rhubarb"),
    "global": ("global", "team", "gondola"),
    "secluded": (DIARY, "private", "saxophone"),
    "missing": ("github.com/acme/nowhere", "team", "marzipan"),
}


class World:
    def __init__(self, server):
        self.server, self.url, self.admin = server, server.url, server.admin
        self.members = self._members()
        self.author = self.members["author"]
        self.notes = {kind: self._revised(kind) for kind in KINDS if kind != "missing"}
        self.secrets = {"vaultworks": READERS["restricted"] | ADMINS, "diarykeep": READERS["secluded"]}
        """Each text, and the only callers that may be shown it."""
        for kind, note in self.notes.items():
            self.secrets |= dict.fromkeys((KINDS[kind][2], note["id"], note["thread"]["id"]), READERS[kind])
        self.secrets |= {member.token: set() for member in self.members.values()}
        self._leave_private_traces()
        self.browsers = {name: self.new_browser(name) for name in (*self.members, "nobody", "wrong_interface")}
        self.admin.call("PATCH", "/members/disabled", json={"disabled": True})
        self.oauth_client = Client(self.url)
        server.wait_indexed()

    def save(self, kind, summary, **fields):
        project, visibility, word = KINDS[kind]
        fields |= {"visibility": visibility, "next_step": word, "tags": [word]}
        return self.author.save(project, f"{summary} {word}", **fields)

    def headers(self, caller):
        if caller == "wrong_interface":
            return {"Cookie": f"cully_session={self.browsers['admin'].http.cookies['cully_session']}"}
        return {} if caller == "nobody" else self.members[caller].headers

    def new_browser(self, caller):
        """Every caller with a token tries to sign in with it, also those who must fail."""
        browser = Browser(self.url)
        if caller == "wrong_interface":
            browser.http.headers.update(self.admin.headers)
        elif caller in self.members:
            browser.submit(browser.get("/sign-in"), secret=self.members[caller].token, follow=False)
        browser.get("/sign-in")
        browser.csrf = browser.page.forms[-1].fields["csrf"]
        return browser

    def tidy(self):
        """Erases what a row saved, which would push the standing notes off a first page. Answers their revisions."""
        standing, found = {note["id"]: kind for kind, note in self.notes.items()}, {}
        for member in (self.members["named_admin"], self.author):
            for note in member.call("GET", "/notes?status=all&limit=100")["notes"]:
                if note["id"] in standing:
                    found[standing[note["id"]]] = note["revision"]
                else:
                    member.call("DELETE", f"/notes/{note['id']}")
        return found

    def _members(self):
        roles = {"viewer": "viewer", "member": "member", "named_member": "member", "author": "member"}
        roles |= dict.fromkeys(("named_admin", "disabled"), "admin")
        members = {name: self.server.add_member(role, name) for name, role in roles.items()}
        members["admin"] = self.admin
        self.admin.call("POST", "/projects", json={"project": SHOP})
        named = ["author", "named_member", "named_admin", "disabled"]
        self.admin.call("POST", "/projects", json={"project": VAULT, "members": named})
        limits = {"agent": {"kind": "agent"}, "bound": {"projects": [SHOP]}, "read_only": {"read_only": True}}
        for name, limit in limits.items():
            members[name] = self._token(members["author"], limit)
            members[f"admin_{name}"] = self._token(self.admin, limit)
        return members | {"admin_expiring": self._token(self.admin, {"days": 1})}

    def _token(self, member, limit):
        return Member(
            self.server, member.name, member.call("POST", "/tokens", json={"kind": "person"} | limit)["token"]
        )

    def _revised(self, kind):
        return self.author.change(self.save(kind, "Retry refunds once"), outcome="Deployed")

    def _leave_private_traces(self):
        """What the audit log, the token list and the brief could give away."""
        erased = self.save("secluded", "Erased")
        self.author.call("DELETE", f"/notes/{erased['id']}")
        self.secrets[erased["id"]] = set()
        self.author.http.get("/export", params={"project": DIARY}).raise_for_status()
        self._token(self.author, {"projects": [DIARY]})
        for number, kind in enumerate(("team", "restricted")):
            file = f"unsaved_{number}.py"
            session = {"session_ref": f"s_{number:016x}", "project": KINDS[kind][0], "branch": f"draft-{number}"}
            unsaved = {"files": [file], "worked_at": time.time(), "ended": True}
            self.author.call("POST", "/sessions", json=session | {"unsaved": unsaved})
            self.secrets |= dict.fromkeys((file, session["session_ref"]), AUTHORS & READERS[kind])
            self.secrets[session["branch"]] = AUTHORS & READERS[kind]
