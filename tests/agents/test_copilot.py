"""Copilot CLI's settings, and the payloads that version 1.0.102 sent, with only their paths shortened."""

import json
import re
from pathlib import Path

import pytest

from cully.session import events
from cully_claude_code import hooks as claude_code
from cully_copilot import hooks
from cully_copilot.transcript import last_reply
from harness.machines import Machine

SENT = json.loads(Path(__file__).with_name("copilot_payloads.json").read_text())
MEANT = {
    "start": (events.SessionStarted, {"folder": "/shop", "in_subagent": False}),
    "resume": (events.SessionStarted, {"compacted": False}),
    "prompt": (events.PromptSent, {"text": "Do it"}),
    "read": (events.ToolUsed, {"read": ("/shop/sub/x.txt", ""), "error": None, "server": ""}),
    "failed read": (events.ToolUsed, {"error": "Path does not exist"}),
    "create": (events.FilesEdited, {"paths": ["/shop/a.py"], "lines": 1}),
    "edit": (events.FilesEdited, {"paths": ["/shop/a.py"], "lines": 1}),
    "patch": (events.FilesEdited, {"paths": ["n.py"], "lines": 1}),
    "before command": (events.CommandStarting, {"command": "echo ok"}),
    "command": (events.CommandRan, {"exit_code": 0, "output": "ok", "in_background": False}),
    "failed command": (events.CommandRan, {"exit_code": 3, "output": "bad"}),
    "long output": (events.CommandRan, {"exit_code": 1}),
    "background": (events.CommandRan, {"exit_code": None, "in_background": True}),
    "grep": (events.ToolUsed, {"searched": ["/shop", "", "", ""]}),
    "before save": (events.CullyCalling, {"tool": "cully_log", "arguments": {"x": "1"}}),
    "save": (events.NoteSaved, {"arguments": {"x": "rewritten"}}),
    "failed save": (events.SaveFailed, {}),
    "subagent prompt": (events.PromptSent, {"in_subagent": True}),
    "subagent command": (events.CommandRan, {"in_subagent": True, "session": SENT["subagent stop"]["parentAgentId"]}),
    "compaction": (events.Compacting, {}),
    "stop": (events.Stopped, {"may_ask": True, "continued": False}),
    "second stop": (events.Stopped, {"continued": True}),
    "end": (events.SessionEnded, {}),
}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CULLY_HOME", str(tmp_path / "cully"))


@pytest.mark.parametrize("name", MEANT)
def test_a_recorded_payload_is_read_as_what_happened(name):
    (kind, facts), event = MEANT[name], hooks.read(SENT[name])
    assert type(event) is kind and {fact: getattr(event, fact) for fact in facts} == facts


def test_a_subagents_stop_is_not_the_sessions_and_an_unknown_payload_is_an_error():
    assert hooks.read(SENT["subagent stop"]) is None
    with pytest.raises(events.BadPayload):
        hooks.read({"sessionId": "one", "cwd": "/shop"})


def test_a_subagents_subagent_works_in_the_same_session():
    child = SENT["subagent command"]
    hooks.read({name: value for name, value in child.items() if name != "toolResult"} | {"toolName": "task"})
    grandchild = hooks.read(child | {"sessionId": "deeper", "parentAgentId": child["sessionId"]})
    assert grandchild.session == child["parentAgentId"] and grandchild.subagent != hooks.read(child).subagent


@pytest.mark.parametrize(("last", "code"), [("<shellId: 1 completed with exit code 2>", 2), ("<still running>", None)])
def test_what_a_command_prints_is_not_taken_for_its_exit_code(last, code):
    result = {"resultType": "success", "textResultForLlm": f"<shellId: 0 completed with exit code 0>\n{last}"}
    assert hooks.read(SENT["command"] | {"toolResult": result}).exit_code == code


def test_an_earlier_turns_reply_or_a_subagents_is_not_this_turns(tmp_path):
    def reply(*lines):
        (path := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return last_reply(str(path))

    said, asked = {"type": "assistant.message", "data": {"content": "Done."}}, {"type": "user.message", "data": {}}
    assert [reply(asked, said), reply(said, asked), reply(asked, said | {"agentId": "a"})] == ["Done.", "", ""]


def test_claude_codes_hooks_pass_over_copilot_but_not_a_claude_code_that_it_started(monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    assert not any(claude_code.is_own(SENT[name]) for name in ("borrowed start", "borrowed stop"))
    assert claude_code.is_own({"hook_event_name": "SessionStart", "session_id": "one", "cwd": "/shop"})


def test_setup_status_and_removal_keep_the_users_own_configuration(tmp_path, ana, project):
    machine = Machine(tmp_path)
    machine.login(ana)
    shop, folder = machine.repository("shop", project), tmp_path / "moved"
    machine.environment["COPILOT_HOME"] = str(folder)
    (folder / "hooks").mkdir(parents=True)
    (folder / "mcp-config.json").write_bytes(b'{\r\n\t"mcpServers": {\r\n\t\t"db": {"command": "db"}\r\n\t}\r\n}\r\n')
    (folder / "hooks/mine.json").write_text('{"version": 1, "hooks": {"agentStop": [{"bash": "say done"}]}}')
    (folder / "settings.json").write_text('// Mine\n{"theme": "dark"}\n')

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before = contents()
    told = machine.setup("copilot", cwd=shop).stdout
    assert "answered, and so did its session-start hook" in told and "--allow-tool=cully" in told
    assert list(json.loads((folder / "mcp-config.json").read_text())["mcpServers"]) == ["db", "cully"]
    assert "Nothing to change" in machine.cully("setup", "--agent", "copilot", cwd=shop).stdout
    assert re.search(r"Copilot CLI.*MCP entry, hooks, skill", machine.cully("status", cwd=shop, check=False).stdout)

    (folder / "settings.json").write_text('{"disableAllHooks": true}')
    assert "disableAllHooks keeps Copilot CLI" in machine.cully("status", cwd=shop, check=False).stdout
    (folder / "settings.json").write_bytes(before[folder / "settings.json"])

    machine.cully("uninstall", "--yes")
    assert contents() == before


def test_a_stop_waits_for_a_transcript_that_is_written_late_but_not_for_ever(tmp_path, monkeypatch):
    path, pauses = tmp_path / "events.jsonl", []

    def write(*lines):
        with path.open("a") as file:
            file.writelines(json.dumps({"type": kind, "data": data}) + "\n" for kind, data in lines)

    def pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            write(("assistant.message", {"content": "Done."}), ("hook.start", {"hookType": "agentStop"}))

    monkeypatch.setattr("cully_copilot.transcript.time.sleep", pause)
    write(("assistant.message", {"content": "Running the tests."}), ("hook.start", {"hookType": "postToolUse"}))
    assert (last_reply(str(path)), len(pauses)) == ("Done.", 3)
    write(("hook.end", {"hookType": "agentStop"}), ("user.message", {}))
    assert last_reply(str(path)) == "" and sum(pauses) < 0.5
