"""The outputs are the ends of real runs, but for rspec's."""

import shlex
import sys

import pytest

FAILED = "FAILED test_a.py::test_a - assert 0\n1 failed, 40 passed in 0.22s\n"
JEST = "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 passed, 2 total\nSnapshots:   0 total\n"
VITEST = (
    "\x1b[2m      Tests \x1b[22m \x1b[1m\x1b[31m1 failed\x1b[39m\x1b[22m\x1b[2m | \x1b[22m\x1b[1m\x1b[32m1 passed"
    "\x1b[39m\x1b[22m\x1b[90m (2)\x1b[39m\n\x1b[2m   Start at \x1b[22m 16:35:48\n"
)


@pytest.mark.parametrize(
    ("check", "output"),
    [
        ("pytest -q", FAILED),
        ("pytest", "========================= 1 failed, 1 passed in 0.21s ==========================\r\n"),
        ("jest", JEST),
        ("npm test", JEST),
        ("npx vitest run", VITEST),
        ("go test ./...", "FAIL\nFAIL\tshop\t0.002s\nFAIL\n"),
        (
            "cargo test",
            "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s",
        ),
        ("cargo test", "\nerror: test failed, to rerun pass `--lib`\n"),
        ("cargo test", "error: could not compile `shop` (lib test) due to 1 previous error\n"),
        ("mypy", "Found 1 error in 1 file (checked 1 source file)\n"),
        ("ruff check", "\nFound 2 errors.\n[*] 2 fixable with `--fix`.\n"),
        ("tsc --noEmit", "a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.\n"),
        ("tsc --noEmit --pretty", "\nFound 1 error in a.ts\x1b[90m:1\x1b[0m\n\n"),
        ("rspec", "2 examples, 1 failure\n\nFailed examples:\n"),
        ("rspec", "0 examples, 0 failures, 1 error occurred outside of examples\n"),
        ("make test", "make: *** [Makefile:2: test] Error 1\n"),
    ],
)
def test_a_runners_own_summary_contradicts_a_pass(work, check, output):
    work.run(line := f"{check} 2>&1 | tail -5", output=output)
    assert [work.label(check), work.label(line), work.label(check, "failed")] == ["contradicted"] * 2 + ["observed"]
    quoted = "".join(f"notes.md:3:{each}\n" for each in output.splitlines())
    work.run(line, output=quoted)
    assert work.label(check) == "claimed"


@pytest.mark.parametrize(
    ("line", "output", "label"),
    [
        ("pytest || true", FAILED, "contradicted"),
        ('pytest; echo "exit $?"', f"{FAILED}exit 1\n", "contradicted"),
        ("pytest | grep -E 'passed|failed'", FAILED, "contradicted"),
        ("python fix.py && pytest | tail -3", FAILED, "contradicted"),
        ("mypy | tail -1; pytest | tail -1", f"Success: no issues found in 1 source file\n{FAILED}", "contradicted"),
        ("pytest | tail -3", "41 passed in 0.22s\n", "claimed"),
        ("pytest | tail -3", "40 passed, 1 xfailed in 0.22s\n", "claimed"),
        ("pytest -s | tail", f"{FAILED}.\n1 passed in 0.50s\n", "claimed"),
        ("pytest | tail; cat old.txt", FAILED, "claimed"),
        ("cat old.txt; pytest | grep failed", FAILED, "claimed"),
        ("pytest | tail - app.py", FAILED, "claimed"),
        ("pytest | tail; echo '1 failed, 40 passed in 0.22s'", FAILED, "claimed"),
        ("pytest | tail; pytest -k other | tail", FAILED, "claimed"),
        ("docker exec api pytest | tail", FAILED, "claimed"),
    ],
)
def test_only_a_summary_that_nothing_else_could_have_printed_counts(work, line, output, label):
    work.run(line, output=output)
    assert work.label("pytest") == label


@pytest.mark.parametrize(
    ("check", "output"),
    [
        ("ruff check --fix", "Found 1 error (1 fixed, 0 remaining).\n"),
        ("make test", "make: [Makefile:2: test] Error 1 (ignored)\n"),
        ("make test", "make[1]: *** [Makefile:2: optional] Error 1\n"),
        ("rspec", "2 examples, 0 failures, 1 pending\n"),
    ],
)
def test_an_error_that_was_mended_or_forgiven_is_no_failure(work, check, output):
    work.run(f"{check} | tail", output=output)
    assert work.label(check) == "claimed"


def test_a_check_covers_what_its_own_line_changed_before_it(work):
    work.journal.add("prompt")
    work.write("app.py")
    work.run("./generate && pytest", seconds=5)
    assert work.journal.edited_paths() and work.label("pytest") == "observed"


def test_a_real_piped_pytest_contradicts_the_note_in_every_agent(desk):
    (desk.repository / "test_a.py").write_text("def test_a():\n    assert False\n")
    desk.machine.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    line = f"{shlex.quote(sys.executable)} -m pytest -q 2>&1 | tail -3"
    output = desk.machine.run("sh", "-c", line, cwd=desk.repository).stdout
    for agent in ("claude-code", "codex", "cursor"):
        session = desk.session(agent)
        session.run(line, output=output)
        checks = [{"command": "pytest -q 2>&1 | tail -3", "result": "passed"}]
        note = session.rewritten("cully_log", project=desk.project, summary=f"Done by {agent}", checks=checks)
        desk.member.call("POST", "/notes", json=note)
        saved = desk.member.call("GET", f"/notes/{desk.notes()[0]['id']}")
        assert [check["evidence"] for check in saved["checks"]] == ["contradicted"]
