"""A session whose hooks run in the test's own process, for the advisor to judge."""

import contextlib
from unittest import mock

from cully.advisor.state import read_state
from cully.advisor.usage import keep_usage
from cully.hooks import dispatch
from cully.hooks.hook import Hook
from cully.local import journal
from cully.shared.errors import CullyError
from cully_claude_code import hooks as claude
from cully_claude_code.advice import read_status


def record(agent, event):
    """Runs the hook as far as its journal, and stops it where it would turn to the server."""
    with mock.patch.object(Hook, "client", side_effect=CullyError("No server.", "")), contextlib.suppress(CullyError):
        dispatch.handle(agent, event)


class Work:
    """A Claude Code session, in process."""

    def __init__(self, folder, name="one"):
        self.folder, self.name, self.ref = folder, name, journal.session_ref("claude-code", name)
        self.send("UserPromptSubmit")

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.name, "cwd": str(self.folder)} | fields
        if event == "Stop":
            return journal.Journal(self.ref).add("stop")
        return record("claude-code", claude.read(payload))

    def tool(self, name, error=None, times=1, **arguments):
        for _ in range(times):
            event = "PostToolUseFailure" if error else "PostToolUse"
            self.send(event, tool_name=name, tool_input=arguments, error=error)

    def run(self, command, code=0, output="", times=1):
        self.tool("Bash", code and f"Exit code {code}\n{output}", times, command=command)

    def edit(self, name="app.py", times=1):
        self.tool("Edit", times=times, file_path=str(self.folder / name))

    def status(self, used=None, **fields):
        payload = {"session_id": self.name, "context_window": {"used_percentage": used}} | fields
        keep_usage(self.ref, read_status(payload)[1])

    @property
    def state(self):
        return read_state(self.ref)

    @property
    def rules(self):
        assert "journal" not in self.state.missing
        return [advice.rule for advice in self.state.advice]
