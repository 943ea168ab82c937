"""Half of an emoji, or a clock that is ahead, loses no note and outranks none."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.local.credentials import SignIn
from cully.remote.queue import Queue
from cully_server.base.inputs import with_whole_characters
from harness.load import MCP_HEADERS, tool_call
from harness.machines import Machine, log_through_the_bridge

CUT = {"summary": "Cut \ud83d, whole 🙂, written \\ud83d", "checks": [{"command": "echo \ude42", "result": "passed"}]}


def listed(member, project):
    return member.call("GET", "/notes", params={"project": project})["notes"]


def ahead(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


@pytest.mark.parametrize("interface", ["api", "mcp", "bridge"])
def test_half_of_an_emoji_is_saved_alike_through_every_interface(server, ana, project, tmp_path, interface):
    note = CUT | {"project": project}
    if interface == "bridge":
        machine = Machine(tmp_path)
        machine.login(ana)
        machine.cully("enable", cwd=(folder := machine.repository("shop", project)))
        log_through_the_bridge(machine, folder, **note)
    else:
        path, body = ("/mcp", tool_call("cully_log", note)) if interface == "mcp" else ("/api/v1/notes", note)
        headers = MCP_HEADERS | {"Content-Type": "application/json"}
        ana.http.post(server.url + path, content=json.dumps(body), headers=headers)
    (saved,) = listed(ana, project)
    assert saved["summary"] == "Cut \ufffd, whole 🙂, written \\ud83d"
    assert saved["checks"][0]["command"] == "echo \ufffd"


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["\\", "u", "ud83d", "\ud83d", "\ude42", "🙂", '"', "é"])).map("".join))
def test_only_halves_are_replaced(text):
    body = json.dumps(text).encode()
    assert json.loads(with_whole_characters(body)) == re.sub("[\ud800-\udfff]", "\ufffd", json.loads(body))


@pytest.mark.parametrize("hours", [1, 23, 24 * 400])
def test_a_queued_note_is_dated_no_later_than_its_arrival(server, ana, ben, project, hours):
    queue = Queue(SignIn(server.url, ana.token, member=ana.name))
    queue.add({"project": project, "summary": "From a fast clock", "date": ahead(hours=hours)}, agent="cully-cli")
    assert queue.deliver(30) == 1
    ben.save(project, "Said after it")
    later, queued = listed(ana, project)
    assert (later["summary"], queued["date"]) == ("Said after it", queued["created_at"])


def test_no_edit_import_or_capture_dates_a_note_ahead(ana, project):
    soon = ahead(hours=20)
    ana.change(ana.save(project, "Edited"), date=soon)
    items = [{"type": "fact", "summary": "Captured"}]
    meeting = {"project": project, "source": "meeting", "summary": "Met", "date": soon, "items": items}
    assert [ana.call("POST", "/conversations", json=meeting)["created"] for _ in range(2)] == [2, 0]
    lines = [{"summary": "Imported", "date": soon}, {"summary": "Keyed", "date": soon, "key": "k"}]
    assert [ana.import_notes(project, lines)["unchanged"] for _ in range(2)] == [0, 2]
    ana.save(project, "Said last")
    assert listed(ana, project)[0]["summary"] == "Said last"
