"""The real Claude Code and Codex, on what `cully setup` installed. Only the model is scripted."""

import json
import re
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from tests.support.handoffs import NEXT_STEP, both_clients, handoff, only_note
from tests.support.real_agents import ClaudeCode, Codex, cully
from tests.support.scripted_model import COMPACTED, Say

pytestmark = pytest.mark.slow

REPLY = "Refunds now retry after a failure, and each attempt has its own idempotency key, so none is paid twice."
STOP_PROMPT = "Cully: unsaved work"


def assert_credited(note, place, branch="main"):
    assert (note["agent"], note["branch"], note["files"]) == (place.agent.name, branch, ["refunds.py"])
    assert note["commit"] == place.machine.git(place.clone, "rev-parse", "HEAD")
    assert re.fullmatch(r"s_[0-9a-f]{16}", note["session_ref"])


def assert_captured(member, project, saved):
    (turn,) = member.call("GET", "/notes", params={"project": project, "type": "turn"})["notes"]
    assert (turn["summary"], turn["visibility"], turn["session_ref"]) == (REPLY, "private", saved["session_ref"])
    assert turn["written_by"]


def test_a_handoff_that_claude_code_is_prompted_for_is_in_a_teammates_first_codex_request(desk, ana, ben, project):
    first, second = desk(ana, ClaudeCode), desk(ben, Codex)
    first.machine.git(first.clone, "switch", "--create", "retry-refunds")
    first.machine.cully("config", "capture_turns", "on")

    run = first.agent.run(
        first.clone,
        "Retry failed refunds",
        ClaudeCode.write(first.clone / "refunds.py", "RETRY = True\n"),
        Say(REPLY),
        handoff(project),
        Say(f"The handoff is saved. {REPLY}"),
        options=["--output-format", "json"],
    )

    assert [STOP_PROMPT in request.text for request in run.requests] == [False, False, True, True]
    assert json.loads(run.stdout)["permission_denials"] == []
    note = only_note(ben, project)
    assert note["id"] in run.requests[-1].tool_result
    assert_credited(note, first, "retry-refunds")
    assert_captured(ana, project, note)
    second.machine.git(second.clone, "switch", "--create", "retry-refunds")
    (request,) = second.agent.run(second.clone, "Carry on", Say("On it.")).requests
    assert NEXT_STEP in request.text
    assert ana.name in request.text


def test_a_handoff_from_codex_is_in_a_teammates_first_claude_code_request(desk, ana, ben, project):
    first, second = desk(ana, Codex), desk(ben, ClaudeCode)
    first.machine.git(first.clone, "switch", "--create", "retry-refunds")
    first.machine.cully("config", "capture_turns", "on")

    run = first.agent.run(
        first.clone,
        "Retry failed refunds",
        Codex.write("refunds.py", "RETRY = True\n"),
        handoff(project),
        Say(REPLY),
    )

    note = only_note(ben, project)
    assert note["id"] in run.requests[-1].tool_result
    assert_credited(note, first, "retry-refunds")
    assert_captured(ana, project, note)
    second.machine.git(second.clone, "switch", "--create", "retry-refunds")
    (request,) = second.agent.run(second.clone, "Carry on", Say("On it.")).requests
    assert NEXT_STEP in request.text
    assert ana.name in request.text


def test_codex_exec_is_never_held_at_stop_and_accepts_every_hook_output(desk, ana):
    place = desk(ana, Codex)

    run = place.agent.run(place.clone, "Retry refunds", Codex.write("refunds.py", "RETRY = True\n"), Say("Done."))

    assert run.stdout == "Done.\n"
    outcomes = dict(re.findall(r"^hook: (\w+) (\w+)$", run.stderr, re.MULTILINE))
    assert outcomes == dict.fromkeys(["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"], "Completed")


@both_clients
def test_a_fresh_brief_follows_a_compaction(client, desk, ana, ben, project):
    place = desk(ana, client)

    def compact_while_a_teammate_saves(_request):
        ben.save(project, "Refunds are retried", next_step=NEXT_STEP, people=[ana.name])
        return COMPACTED

    run = place.agent.run(
        place.clone,
        "Look around",
        cully("cully_context", project=project),
        client.shell("ls", input_tokens=client.FULL_CONTEXT),
        compact_while_a_teammate_saves,
        Say("Nothing here yet."),
    )

    assert [NEXT_STEP in request.text for request in run.requests] == [False, False, False, True]


@contextmanager
def tapped(server):
    """An address that leads to `server`, and every byte that is sent to it."""
    tap = SimpleNamespace(sent=bytearray())

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", server.port)) as upstream, suppress(ConnectionError):
                while True:
                    source = select.select([self.request, upstream], [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    if source is self.request:
                        tap.sent += data
                    (upstream if source is self.request else self.request).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        tap.url = f"http://127.0.0.1:{relay.server_address[1]}"
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield tap
        finally:
            relay.shutdown()


@both_clients
def test_with_no_bridge_a_hook_refuses_a_remote_that_is_not_enabled(client, desk, server, ana):
    personal = "github.com/someone/private-diary"
    with tapped(server) as tap:
        place = desk(SimpleNamespace(name=ana.name, token=ana.token, server=tap), client, direct=True)
        tap.sent.clear()

        run = place.agent.run(
            place.machine.repository("diary", personal),
            "Save this",
            cully("cully_context", project=personal),
            handoff(personal),
            Say("Cully is off here."),
        )

    assert all("cully enable" in request.tool_result for request in run.requests[1:])
    assert b"tools/list" in tap.sent, "the client did connect, through the tap"
    for trace in (b"tools/call", b"/api/v1", b"diary"):
        assert trace not in tap.sent


@both_clients
def test_with_no_bridge_a_handoff_is_saved_and_credited(client, desk, ana, project):
    place = desk(ana, client, direct=True)
    edit = client.write(place.clone / "refunds.py", "RETRY = True\n")

    run = place.agent.run(place.clone, "Retry failed refunds", edit, handoff(project), Say("Done."))

    note = only_note(ana, project)
    assert note["id"] in run.requests[-1].tool_result
    assert_credited(note, place)


def stopping(server, step):
    return lambda _request: server.stop() or step


@pytest.mark.parametrize(("client", "direct"), [(ClaudeCode, False), (Codex, False), (ClaudeCode, True)])
def test_a_note_is_queued_when_the_server_stops_and_arrives_once(client, direct, desk, fresh_server, project):
    member = fresh_server.add_member()
    place = desk(member, client, direct=direct)

    run = place.agent.run(
        place.clone,
        "Retry failed refunds",
        client.write(place.clone / "refunds.py", "RETRY = True\n"),
        stopping(fresh_server, handoff(project)),
        Say("The handoff waits for the server."),
    )
    assert ["queued, not saved" in request.conversation for request in run.requests] == [False, False, True]
    assert len(list(place.machine.cully_home.glob("servers/*/*/queue/*"))) == 1

    fresh_server.start()
    for _ in range(2):
        (request,) = place.agent.run(place.clone, "Carry on", Say("On it.")).requests
        assert request.text.count(NEXT_STEP) == 1
    assert_credited(only_note(member, project), place)


@both_clients
def test_a_session_that_starts_without_the_server_runs_on_the_cached_brief(client, desk, fresh_server, project):
    member = fresh_server.add_member()
    member.save(project, "Refunds are retried", next_step=NEXT_STEP)
    place = desk(member, client)
    place.agent.run(place.clone, "Carry on", Say("On it."))
    fresh_server.stop()

    run = place.agent.run(place.clone, "Carry on", Say("On it."))

    assert run.stdout == "On it.\n"
    assert "This brief is cached" in run.requests[0].text
    assert NEXT_STEP in run.requests[0].text


@pytest.mark.parametrize("output", ["text", "json"])
@pytest.mark.parametrize(("last", "printed"), [("Saved.", "It is 42.\n\nSaved."), ("It is 42.", "It is 42.")])
def test_claude_p_prints_the_answer_whether_or_not_the_model_repeats_it(output, last, printed, desk, ana, project):
    place = desk(ana, ClaudeCode)
    steps = ClaudeCode.write(place.clone / "refunds.py", "CAP = 42\n"), Say("It is 42."), handoff(project), Say(last)

    run = place.agent.run(place.clone, "Set the cap", *steps, options=["--output-format", output])

    assert (json.loads(run.stdout)["result"] if output == "json" else run.stdout.strip()) == printed
    assert not list((place.machine.cully_home / "answers").iterdir())
