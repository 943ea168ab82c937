"""Gives each check of a note its label."""

import functools
import json
import os
import shlex

from cully.local import time_limits
from cully.local.journal import check_key, edited_at
from cully.local.journal_gaps import last_gap
from cully.session.events import is_handoff
from cully.session.evidence import coverage
from cully.shared import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cully.local.git.checkout import Checkout
    from cully.local.journal import Journal
    from cully.local.jsonl import Entry
    from cully.session.repos import Repo
    from cully.shared.wire.activity import Evidence, SeenCheck

_MOST_LAST = 5
_CONTRADICTIONS = {("passed", "failed"), ("failed", "passed"), ("skipped", "failed")}
_MANIFESTS = (
    "package.json pyproject.toml setup.py Cargo.toml go.mod Makefile pom.xml build.gradle Gemfile composer.json"
)


def for_note(journal: "Journal", repo: "Repo", arguments: "dict[str, Any]") -> "Evidence | None":
    """The evidence for a `cully_log` call. None when there is nothing to label, or the server will refuse the note."""
    claims, summary = _claims(arguments.get("checks")), arguments.get("summary")
    if claims is None or not isinstance(summary, str):
        return None
    seen = _Seen(repo.own_entries(journal.entries()), repo.root, last_gap(journal.ref))
    seen.away = repo.checkout if repo.is_away() else None
    checks: list[Any] = [claim | {"evidence": seen.label(claim, claims), "added": False} for claim in claims]
    if is_handoff(arguments):
        checks += seen.failures_left_out(claims)[: min(limits.ADDED_CHECKS, limits.CHECKS - len(claims))]
    if not checks:
        return None
    from cully.shared.evidence import summary_digest

    return {"summary_digest": summary_digest(summary), "checks": checks}


def last_checks(entries: "list[Entry]") -> "list[SeenCheck]":
    """The last run of each check, the latest first. Give it the entries of one repository only."""
    last = _last_of_each([entry for entry in entries if entry["kind"] == "check"])
    return [{"command": _shown(run), "result": run["result"] or "unknown"} for run in last[:_MOST_LAST]]


def _claims(checks: object) -> list[dict[str, str]] | None:
    try:
        checks = json.loads(checks) if isinstance(checks, str) and checks.strip() else checks or []
    except (ValueError, RecursionError):
        return None
    if not isinstance(checks, list) or len(checks) > limits.CHECKS:
        return None
    claims = [{name: check.get(name) for name in ("command", "result")} for check in checks if isinstance(check, dict)]
    readable = len(claims) == len(checks) and all(isinstance(text, str) for claim in claims for text in claim.values())
    return claims if readable else None  # type: ignore[return-value]


def _result(claim: dict[str, str]) -> str:
    return claim["result"].strip().lower()


def _bare(command: str) -> str:
    return command.strip().strip("`").removeprefix("$ ")


def _last_of_each(runs: "list[Entry]") -> "list[Entry]":
    last: dict[str, Entry] = {}
    for run in reversed(runs):
        last.setdefault(check_key(run), run)
    return list(last.values())


def _shown(run: "Entry") -> str:
    move = "" if run["folder"] in (".", None) else f"cd {shlex.quote(run['folder'])} && "
    return f"{move}{run['command']}"[: limits.COMMAND_CHARS]


class _Seen:
    """What a session's hooks saw in one repository."""

    away: "Checkout | None" = None
    """The note's branch, when it is not the one that is checked out."""

    def __init__(self, entries: "list[Entry]", root: str, gap: float) -> None:
        self._root = root
        recorded = {entry["began"] for entry in entries if entry["kind"] == "check"}
        lost = [entry["at"] for entry in entries if entry["kind"] == "checking" and entry["began"] not in recorded]
        since = max([gap, *lost])
        self._runs = [run for run in entries if run["kind"] == "check" and run["root"] == root and run["at"] > since]
        edits = (entry for entry in entries if entry["kind"] == "edit")
        inside = os.path.join(root, "")
        self._edited = max((edited_at(edit) for edit in edits if edit["path"].startswith(inside)), default=0)

    def label(self, claim: dict[str, str], claims: list[dict[str, str]]) -> str:
        said = _result(claim)
        runs = [self._deciding_run(check) for check in self._checks_in(claim["command"])]
        if failed := next((run for run in runs if run and run["result"] == "failed"), None):
            actual, deciding = "failed", [failed]
        elif runs and all(runs) and self._is_only_checks(claim["command"]):
            actual, deciding = "passed", list(filter(None, runs))
        else:
            return "claimed"
        if said == actual:
            labels = set(map(self._freshness, deciding))
            return next(label for label in ("claimed", "stale", "observed") if label in labels)
        # A note may tell of a failure and then of the pass that followed it.
        told = any(other["command"] == claim["command"] and _result(other) == actual for other in claims)
        return "contradicted" if (said, actual) in _CONTRADICTIONS and not (told and said == "failed") else "claimed"

    def failures_left_out(self, claims: list[dict[str, str]]) -> "list[dict[str, Any]]":
        failures = [run for run in _last_of_each(self._runs) if run["result"] == "failed" and self._stands(run)]
        named = [self._deciding_run(check) for claim in claims for check in self._checks_in(claim["command"])]
        written = {claim["command"] for claim in claims}
        added = {_shown(run): self._freshness(run) for run in failures if run not in named}
        return [
            {"command": command, "result": "failed", "evidence": label, "added": True}
            for command, label in added.items()
            if command not in written
        ]

    def _is_only_checks(self, command: str) -> bool:
        """Otherwise the line may have failed although its checks passed. So may one that ends in a pipe."""
        from cully.session.evidence.recognition import holds_only_checks
        from cully.session.evidence.recording import patterns_at

        return holds_only_checks(_bare(command), patterns_at(self._root))

    def _checks_in(self, command: str) -> "list[Entry]":
        """None at all, when the line's own success would not show that each passed. A pipe only shortens output."""
        if not self._runs or len(command) > limits.COMMAND_CHARS:
            return []
        from cully.session.evidence.recognition import checks_in
        from cully.session.evidence.recording import described, patterns_at

        checks = []
        for run in checks_in(_bare(command), 0, patterns_at(self._root)):
            if run.folder is None or (run.result is None and (run.elsewhere or run.step.joint != "|")):
                return []
            check = described(run, self._root, os.path.realpath(os.path.join(self._root, run.folder)))
            checks.append(self._as_meant(check))
        return checks

    def _as_meant(self, check: "Entry") -> "Entry":
        """Notes leave out the folder and the variables. They are filled in when the runs leave no choice."""
        runs = [run for run in self._runs if run["tool"] == check["tool"]]
        folders = {run["folder"] for run in runs} - {None}
        if check["folder"] == "." and len(folders) == 1 and self._is_own_project(*folders):
            check["folder"] = folders.pop()
        settings = {tuple(run["settings"]) for run in runs if run["folder"] == check["folder"]}
        # To a task or a script any variable may select a part, whose failure counts and whose success does not.
        results = [run["result"] for run in runs if run["folder"] == check["folder"]]
        in_doubt = check["opaque"] and results[-1:] != ["failed"]
        if len(settings) == 1 and set(check["settings"]) <= set(*settings) and not in_doubt:
            check["settings"] = list(*settings)
        return check

    def _is_own_project(self, folder: str) -> bool:
        """Such as `web/` in a Python repository, and unlike one package of a workspace."""
        own = [name for name in _MANIFESTS.split() if os.path.exists(os.path.join(self._root, folder, name))]
        return bool(own) and not any(os.path.exists(os.path.join(self._root, name)) for name in own)

    def _deciding_run(self, check: "Entry") -> "Entry | None":
        """The last run that settles how `check` stands."""
        for repo in reversed(range(len(self._runs))):
            run = self._runs[repo]
            if run["result"] == "passed" and coverage.vouches_for(run, check):
                return run
            if run["result"] is None and coverage.same(run | {"folder": run["folder"] or check["folder"]}, check):
                return None
            if run["result"] == "failed" and coverage.is_part_of(run, check):
                if self._stands(run):
                    return run
                later = self._runs[repo + 1 :]
                if not any(other["result"] == "passed" and coverage.vouches_for(other, run) for other in later):
                    return None
        return None

    def _stands(self, failure: "Entry") -> bool:
        """No later run may have put it right."""
        repo = next(repo for repo, run in enumerate(self._runs) if run is failure)
        return not any(
            later["result"] != "failed" and coverage.may_repeat(later, failure) for later in self._runs[repo + 1 :]
        )

    def _freshness(self, run: "Entry") -> str:
        if not (run["fingerprint"] and self._fingerprint):
            return "claimed"
        if self._edited > run["began"]:
            return "stale"
        # A commit lacks the untracked files that the run's fingerprint had, so a difference proves nothing.
        return "observed" if run["fingerprint"] == self._fingerprint else "claimed" if self.away else "stale"

    @functools.cached_property
    def _fingerprint(self) -> str | None:
        from cully.session.evidence.fingerprint import fingerprint

        root, commit = (self.away.root, self.away.commit) if self.away else (self._root, None)
        return fingerprint(root, time_limits.NOTE_FINGERPRINT_SECONDS, commit)
