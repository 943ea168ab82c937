"""Reads a failure from a runner's own summary line, where a pipe or a later command hid its exit code."""

import os
import re

from cully.session.events import CommandRan
from cully.session.evidence.recognition import Run
from cully.session.evidence.shell import Step
from cully.shared.text import without_controls

_MOST_CHARS = 20_000
_MOST_LINE_CHARS = 500
_SOME = r"[1-9]\d*"
_PYTEST = r"(?:=+ )?{} in \d+\.\d+s(?: \([\d:]+\))?(?: =+)?"
_CARGO = r"error: (?:could not compile `.+|(?:doc)?test failed, to rerun .+|\d+ targets? failed:)"
# Of each runner, the line that tells of a failure. Where it has one that tells of success, the last of them decides:
# tests may print the summary of another run.
_SUMMARIES = {
    "pytest": (
        _PYTEST.format(rf"(?:\d+ \w+, )*{_SOME} (?:failed|errors?)(?:, \d+ [\w ]+)*"),
        _PYTEST.format(r"\d+ [\w ]+(?:, \d+ [\w ]+)*"),
    ),
    "unittest": (r"FAILED \((?:failures|errors)=\d+.*\)", r"OK(?: \(.*\))?"),
    "jest": (rf"(?:Test Suites|Tests): +{_SOME} failed, .*\d+ total", r"Test Suites: +\d.* total"),
    "vitest": (rf"(?: Test Files| +Tests)  {_SOME} failed(?: \| .+)? \(\d+\)", r" Test Files  \d.*"),
    "go test": (r"FAIL(?:\t\S+(?:\t[\d.]+s| \[(?:build|setup) failed\]))?", None),
    "cargo test": (rf"test result: FAILED\. \d+ passed; {_SOME} failed; .+|{_CARGO}", None),
    **dict.fromkeys(("cargo build", "cargo check", "cargo clippy"), (_CARGO, None)),
    "rspec": (
        rf"\d+ examples?, (?:{_SOME} failures?(?:, .+)?|0 failures, .*errors? occurred outside of examples)",
        r"\d+ examples?, 0 failures.*",
    ),
    "mypy": (rf"Found {_SOME} errors? in \d+ files? \(.+\)", r"Success: no issues found .+"),
    "ruff check": (rf"Found {_SOME} errors?(?: \(\d+ fixed, {_SOME} remaining\))?\.", r"All checks passed!"),
    "tsc": (rf"\S[^:]*\(\d+,\d+\): error TS\d+: .+|Found {_SOME} errors?(?: in .+|\.)", None),
    # That of a make inside it has a number, and may have been forgiven.
    "make": (r"g?make: \*\*\* \[.+\] Error \d+", None),
}
_BEHIND_A_SCRIPT = {"test": ("jest", "vitest"), "type": ("tsc",), "build": ("tsc",)}
_FILTERS = ("tail", "head", "tee", "cat", "grep", "egrep", "rg", "cut", "uniq")
_KEEP_THE_END = ("tail", "tee", "cat")
_SILENT = ("cd", "pushd", "popd", "export", "set", "source", ".", "true", ":", "sleep", "mkdir", "rm", "mv", "cp", "")


def reports_failure(run: Run, runs: list[Run], event: CommandRan) -> bool:
    """Only where nothing else in the line could have printed that summary."""
    runners = _runners(run)
    if run.elsewhere or any(set(runners) & set(_runners(other)) for other in runs if other is not run):
        return False
    lines = _last_lines(event.output)
    summary = next(filter(None, (_failure(runner, lines) for runner in runners)), None)
    if summary is None:
        return False
    steps, checks = run.line, [each.step for each in runs]
    others = [step for step in steps if step not in checks and not _prints_nothing_new(step, steps, summary, event)]
    if not others:
        return True
    # What ran before it may print anything. The last line is still the runner's, if it always ends with a summary.
    place = steps.index(run.step)
    return (
        event.exit_code == 0
        and summary == lines[-1]
        and all(_SUMMARIES[runner][1] for runner in runners)
        and all(steps.index(step) < place and step.joint in (";", "&&") for step in others)
        and all(step.program in _KEEP_THE_END for step in steps[place + 1 :])
        and run.step.joint == "|"
    )


def _runners(run: Run) -> tuple[str, ...]:
    program = run.tool.partition(" ")[0]
    if run.opaque:
        return _BEHIND_A_SCRIPT.get(run.kind, ()) if program == "npm" else ("make",) * (program == "make")
    return (run.tool,) if run.tool in _SUMMARIES else ()


def _last_lines(output: str) -> list[str]:
    lines = output[-_MOST_CHARS:].splitlines()[len(output) > _MOST_CHARS :]
    # Go separates its words with tabs.
    plain = ("\t".join(map(without_controls, line.split("\t"))).rstrip() for line in lines)
    return [line[: _MOST_LINE_CHARS + 1] for line in plain if line]


def _failure(runner: str, lines: list[str]) -> str | None:
    failed, passed = _SUMMARIES[runner]
    for line in reversed(lines):
        if re.fullmatch(failed, line):
            return line
        if passed and re.fullmatch(passed, line):
            return None
    return None


def _prints_nothing_new(step: Step, steps: list[Step], summary: str, event: CommandRan) -> bool:
    arguments, place = step.words[1:], steps.index(step)
    if step.program in ("echo", "printf"):
        text = " ".join(arguments).replace("$?", "").replace("${PIPESTATUS", "")
        return "$" not in text and "`" not in text and summary.split()[0] not in text
    if step.program in _FILTERS and place and steps[place - 1].joint == "|":
        folder = os.path.join(event.ran_in, step.folder or "")
        paths = (os.path.join(each, word) for word in arguments for each in (folder, event.ran_in))
        return step.program == "tee" or not (any(map(os.path.exists, paths)) or "*" in "".join(arguments[-1:]))
    return step.program in _SILENT or (step.program == "sed" and any(word.startswith("-i") for word in arguments))
