"""Puts the checks of a command that has just run into the journal."""

import os
import re
import time

from cully.local import time_limits
from cully.session.events import CommandRan
from cully.session.evidence.recognition import Run, checks_in
from cully.shared import limits
from cully.shared.digest import sha256_hex
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.journal import Journal
    from cully.local.jsonl import Entry

_OUTPUT_CHARS = 600
_GIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite", "pre-push")
_PATH_START = r"(?:\.\.|\./\.\.|~\w*|\$\{?\w+\}?)?/(?!/)"
# One in quotes may hold spaces.
_PATH = rf"(?<='){_PATH_START}[^']*|(?<![^\s=',]){_PATH_START}[^\s',]*"
_NEVER_STARTED = (
    r"Missing script|No rule to make target|no makefile found|: No module named \w|command not found|Failed to spawn"
    r"|No tests? (files )?found|Command \"\S+\" not found|does not contain recipe|cd: |could not find `Cargo.toml`"
    r"|Could not read package.json|unexpected argument|unrecognized arguments|[Uu]nknown option"
)


def record_checks(journal: "Journal", event: CommandRan) -> None:
    runs = checks_in(event.command, event.exit_code, patterns_at(event.folder))[-limits.CHECKS :]
    if not runs:
        return
    from cully.local.git.checkout import find_root, head_of
    from cully.session.evidence.fingerprint import fingerprint

    began = round(time.time() - event.seconds, 3)
    # Should the hook be cut off from here on, this shows that the journal lacks a run.
    journal.add("checking", began=began)
    deadline = time.monotonic() + time_limits.CHECK_FINGERPRINT_SECONDS
    never_started = event.exit_code and re.search(_NEVER_STARTED, event.output[:_OUTPUT_CHARS])
    fingerprints: dict[str, str | None] = {}
    for run in runs:
        folder = _folder_of(run, event)
        own = os.path.realpath(event.folder)
        root = find_root(folder or own) or (own if f"{folder or own}/".startswith(f"{own}/") else folder or own)
        result = None if folder is None or never_started else run.result or _printed_result(run, runs, event)
        if result == "failed" and not all(os.path.exists(os.path.join(event.ran_in, path)) for path in run.sourced):
            result = None
        if result and run.settled and run.before_git_hooks:
            run.settled = not _may_have_git_hooks(root, deadline)
        if result and run.settled and root not in fingerprints:
            fingerprints[root] = fingerprint(root, deadline - time.monotonic())
        digest = fingerprints.get(root) if result and run.settled else None
        seen = {"result": result, "began": began, "fingerprint": digest, "ran_on": head_of(root)[0]}
        journal.add("check", **described(run, root, folder), **seen)


def _printed_result(run: Run, runs: list[Run], event: CommandRan) -> str | None:
    """Never a pass: a run can print that, and then fail for its coverage."""
    from cully.session.evidence.summaries import reports_failure

    return "failed" if reports_failure(run, runs, event) else None


def _may_have_git_hooks(root: str, deadline: float) -> bool:
    """Such a hook may format or generate files."""
    from cully.local.git.commands import Git

    folder = Git(root, "rev-parse", "--git-path", "hooks").output(deadline)
    return folder is None or any(os.access(os.path.join(root, folder.strip(), name), os.X_OK) for name in _GIT_HOOKS)


def patterns_at(folder: str) -> list[str]:
    from cully.local.git.checkout import check_patterns, find_root

    try:
        return check_patterns(find_root(folder) or folder)
    except CullyError:
        return []  # the usual checks still count, and `cully status` names a file that cannot be read


def described(run: Run, root: str, folder: str | None) -> "Entry":
    """What identifies a check. `folder` becomes relative to `root`, and so does every path inside it."""
    inside = os.path.join(folder or root, "")
    command = re.sub(_PATH, lambda path: _shown_path(path[0], root, inside), run.command.replace(inside, ""))
    return {
        "command": command if len(command) <= limits.COMMAND_CHARS else command[: limits.COMMAND_CHARS - 1] + "…",
        "tool": run.tool[: limits.COMMAND_CHARS],
        "type": run.kind,
        "whole": run.whole,
        "opaque": run.opaque,
        "root": root,
        "folder": folder and os.path.relpath(folder, root),
        "targets": _bounded([target.removeprefix(inside) for target in run.targets]),
        "filters": _bounded(run.filters),
        "options": _bounded(run.options),
        "settings": _bounded(run.settings),
    }


def _shown_path(path: str, root: str, inside: str) -> str:
    """The command may join a note, and no path outside the repository leaves this machine."""
    full = os.path.normpath(os.path.join(inside, path))
    if path.startswith(("~", "$")) or not f"{full}/".startswith(os.path.join(root, "")):
        return path if path.count("/") == 1 and path.startswith("/") else f"…/{os.path.basename(full)}"
    return os.path.relpath(full, inside) if os.path.isabs(path) else path


def _bounded(words: list[str]) -> list[str]:
    if sum(map(len, words)) <= limits.COMMAND_CHARS:
        return words
    return [sha256_hex(ascii(words).encode())[:16]]


def _folder_of(run: Run, event: CommandRan) -> str | None:
    """None when it is not certain, or does not exist: then it was `cd` that failed."""
    start, end = event.ran_in, run.line_ends_in
    if run.folder is None:
        return None
    if event.folder_follows_cd and end != "." and not os.path.isabs(run.folder):
        if end and start.endswith(os.sep + end):
            start = start.removesuffix(os.sep + end)
        elif end is None or os.path.isabs(end) or end.endswith("..") or (".." in end and run.folder != end):
            return None
    folder = os.path.realpath(os.path.join(start, run.folder))
    return folder if os.path.isdir(folder) else None
