"""Makes a handoff of an interrupted session. Only `cully handoff` saves it, on a person's word."""

import os

from cully.local.git.checkout import at_branch
from cully.local.journal import Journal, last
from cully.remote.enablement import Enablement
from cully.session.evidence.labels import for_note
from cully.session.other_sessions import Unfinished
from cully.session.repos import Repo, on_branch_worked_on, repo_of
from cully.session.unsaved_work import owned
from cully.session.work import SECONDS_WITHOUT_A_HOOK, with_work
from cully.shared.limits import TEXT_CHARS
from cully.shared.text import both_ends, shorten
from cully.shared.unfinished import STOPPED
from cully.shared.wire.activity import SessionReport
from cully.shared.wire.notes import NewNote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

_ABOUT_CHARS = 120


class Handover:
    """Of the first of `reports`. `report` goes to the server first, which credits the note with it."""

    def __init__(self, unfinished: Unfinished, reports: list[SessionReport], enablement: Enablement) -> None:
        report, *others = reports
        self.journal, self.root = Journal(report["session_ref"]), unfinished.root_of(report["session_ref"])
        entries = owned(self.journal.entries())
        self.work = unfinished.work(report)
        if not self.work.get("requests") and not last(entries, "saved", "queued"):
            # It was only told to go on with what its brief showed.
            before = (unfinished.work(other) for other in others if other["branch"] == report["branch"])
            taken_over = next((work for work in before if work.get("requests")), {})
            self.work |= {name: self.work.get(name) or taken_over.get(name, []) for name in ("requests", "todos")}
        self.note = self._note(report)
        repo = repo_of(enablement, self.root) if os.path.isdir(self.root) else None
        if worked := self._at_its_branch(repo or repo_of(enablement, unfinished.root_here()), report, entries):
            here = worked.report(self.work["agent"], report["session_ref"], []) | {"files": report["files"]}
            report = with_work(report | here, worked, entries, SECONDS_WITHOUT_A_HOOK)
        evidence = for_note(self.journal, worked or repo or Repo(report["project"], self.root, None), dict(self.note))
        self.report = report | {"evidence": evidence}

    def obstacle(self) -> str:
        """Why nobody else can have the changes, if that is so."""
        work, branch = self.report.get("work"), self.report["branch"]
        if not self.report["files"]:
            return ""
        if not work:
            where = f" Switch to {branch} and look." if branch else ""
            return f"Cully cannot tell from here whether the work is committed and pushed.{where}"
        if work["uncommitted"]:
            return "Some of the work is not committed, so nobody else can have it. Commit and push it."
        return "" if work["pushed"] else "The work is not pushed, so nobody else can have it. Push it."

    def _at_its_branch(self, repo: Repo | None, report: SessionReport, entries: "list[Entry]") -> Repo | None:
        """None when the edits went along to another branch: the marks would be those of other work."""
        if repo is None or repo.checkout is None:
            return None
        if repo.root != self.root:
            checkout = at_branch(repo.checkout, report["branch"]) if report["branch"] else None
            return Repo(repo.project, self.root, checkout) if checkout else None
        worked = on_branch_worked_on(repo, entries)
        return worked if worked.checkout and worked.checkout.branch == report["branch"] else None

    def _note(self, report: SessionReport) -> NewNote:
        work = self.work
        requests, todos = work.get("requests", []), work.get("todos", [])
        about = requests[0] if requests else f"edited {', '.join(work['files'])}" if work["files"] else "a check failed"
        stopped = STOPPED[work.get("why", "unknown")]
        return {
            "project": report["project"],
            "session_ref": report["session_ref"],
            "summary": f"Unfinished: {shorten(about, _ABOUT_CHARS)} ({work['agent']}: {stopped})",
            "task": "\nThen: ".join(requests) or None,
            "outcome": f"The agent's last words: {work['words']}" if work.get("words") else None,
            "next_step": both_ends("; ".join(todos), TEXT_CHARS) or "Continue the task.",
            "checks": [check for check in work["checks"] if check["result"] != "unknown"],
        }
