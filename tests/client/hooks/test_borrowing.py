"""Hooks on a real bridge's connection. A relay counts the connections and the requests."""

import json
import os
import re
import signal
import socket
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.bridge import warm_connection
from cully.bridge.warm_connection import WarmConnection
from cully.local.credentials import SignIn
from cully.remote import borrowing
from harness.bridges import Bridge
from harness.relay import Relay
from harness.servers import wait_for
from tests.support.desks import Desk

slow = pytest.mark.slow


@pytest.fixture
def bridge(desk):
    started = []

    def start(folder=None, url=None, **variables):
        started.append(Bridge(desk.machine, folder or desk.repository, url or desk.relay.url, **variables))
        return started[-1]

    yield start
    for each in started:
        each.kill()


def requests(relay):
    return [path.decode() for path in re.findall(rb"(?:POST|PUT|GET) /api/v1(\S+) HTTP", relay.received)]


def traffic(desk, act):
    """The connections that it opens, and its requests."""
    before = desk.relay.connections
    desk.relay.received.clear()
    act()
    return desk.relay.connections - before, requests(desk.relay)


def imported_by(desk, session, event, **fields):
    python = desk.machine.folder / "python"
    plain = python.read_text()
    python.write_text(plain.removesuffix('"$@"\n') + '-X importtime "$@"\n')
    try:
        done = desk.machine.hook(session.agent, event, session.payload(event, **fields))
    finally:
        python.write_text(plain)
    return [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]


def test_each_event_is_one_request_on_the_bridges_connection_and_an_ok_brings_a_retraction(desk, bridge):
    note = desk.member.save(desk.project, "Refunds retry twice", next_step="Add jitter")
    lender, session = bridge().warm(), desk.session()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (lender.socket, lender.socket.parent)] == [0o600, 0o700]
    assert traffic(desk, session.start) == (0, ["/brief"])
    assert traffic(desk, lambda: session.prompt("why do refunds fail?")) == (0, ["/prompt"])
    desk.member.change(note, status="retracted", reason="It was wrong")
    told = []
    assert traffic(desk, lambda: told.append(session.prompt("ok"))) == (0, ["/prompt"])
    assert note["id"] in json.dumps(told)
    session.edit()
    assert traffic(desk, session.stop) == (0, ["/sessions"])
    assert traffic(desk, lambda: session.before("cully_log", project=desk.project, summary="Done")) == (
        0,
        ["/sessions"],
    )
    assert desk.faults() == []


@slow
def test_a_home_too_long_for_a_sockets_address_serves_as_well(desk, installation, tmp_path):
    deep = Desk(tmp_path / ("深" * 50), desk.member, desk.project, desk.relay, installation)
    lender = Bridge(deep.machine, deep.repository, desk.relay.url).warm()
    assert traffic(desk, deep.session().start) == (0, ["/brief"])
    assert os.path.basename(lender.socket.parent) == "bridges" and not list(deep.repository.glob("[!.]*"))
    lender.end()


@slow
def test_a_search_brings_its_files_along_so_its_hook_waits_for_no_report(desk, bridge):
    lender, session = bridge().warm(), desk.session()
    (desk.repository / "tax.py").touch()
    session.start()
    session.send("PostToolUse", tool_name="Read", tool_input={"file_path": str(desk.repository / "tax.py")})
    desk.machine.limit(REPORT_SECONDS=0)
    desk.relay.received.clear()
    arguments = session.rewritten("cully_context", project=desk.project, query="rounding")
    assert not lender.ask("tools/call", name="cully_context", arguments=arguments)["result"].get("isError")
    assert requests(desk.relay) == [] and b'"files":["tax.py"]' in desk.relay.received


@slow
def test_rules_that_have_not_changed_are_renewed_after_the_hooks_request(desk):
    (sent,) = desk.machine.cully_home.rglob("rules-sent")
    sent.write_text(f"{sent.read_text().split()[0]} 1")
    first, renewal = traffic(desk, desk.session().start)[1]
    assert first == "/brief" and "enablement" in renewal
    assert traffic(desk, desk.session().start)[1] == ["/brief"]


@slow
def test_a_hook_that_borrows_loads_neither_http_nor_tls(desk, bridge):
    session, heavy = desk.session(), {"http.client", "ssl", "socket"}
    assert heavy.issubset(imported_by(desk, session, "SessionStart"))
    bridge().warm()
    for event, fields in (("SessionStart", {}), ("UserPromptSubmit", {"prompt": "why do refunds fail?"})):
        loaded = imported_by(desk, session, event, **fields)
        assert "cully.remote.borrowing" in loaded and heavy.isdisjoint(loaded)


def test_without_a_bridge_a_start_opens_its_one_connection_early_but_none_where_cully_is_off(desk):
    diary = desk.machine.repository("diary", "github.com/ann/diary")
    assert traffic(desk, desk.session(folder=diary).start) == (0, [])
    loaded = []
    assert traffic(desk, lambda: loaded.extend(imported_by(desk, desk.session(), "SessionStart"))) == (1, ["/brief"])
    assert loaded.index("socket") < loaded.index("cully.hooks.push")


def test_past_a_killed_bridge_a_hook_takes_the_next_and_then_its_own_connection(desk, bridge):
    first, second, session = bridge().warm(), bridge().warm(), desk.session()
    second.kill()
    os.utime(second.socket, (time.time() + 60,) * 2)
    assert traffic(desk, session.start) == (0, ["/brief"])
    first.end()
    assert not first.socket.exists()
    assert traffic(desk, session.prompt) == (1, ["/prompt"])
    assert desk.faults() == []


@slow
def test_a_suspended_bridge_is_passed_over_and_sends_nothing_when_it_wakes(desk, bridge):
    lender, session = bridge().warm(), desk.session()
    desk.machine.limit(BRIDGE_SECONDS=0.05)
    lender.process.send_signal(signal.SIGSTOP)
    assert traffic(desk, session.start) == (1, ["/brief"])
    assert lender.socket.stat().st_mtime == borrowing.SILENT
    lender.process.send_signal(signal.SIGCONT)
    lender.warm()
    desk.machine.limit()
    assert requests(desk.relay) == ["/brief"]
    assert traffic(desk, session.prompt) == (0, ["/prompt"])


@slow
@pytest.mark.parametrize("differs", ["server", "trust", "version"])
def test_a_bridge_on_another_route_is_handed_no_request(desk, bridge, server, differs):
    elsewhere = Relay(server)
    if differs == "server":
        bridge(url=elsewhere.url, CULLY_URL=elsewhere.url, CULLY_TOKEN=desk.member.token)
    elif differs == "trust":
        bridge(SSL_CERT_DIR=str(desk.repository)).warm()
    else:
        python = desk.machine.folder / "python"
        older = "from cully.remote import borrowing; borrowing._VERSION = 0; from cully.local import time_limits"
        python.write_text(python.read_text().replace("from cully.local import time_limits", older))
        bridge().warm()
        desk.machine.limit()
    assert traffic(desk, desk.session().start) == (1, ["/brief"])
    elsewhere.down()
    # That bridge's own question, about its token's projects.
    assert requests(elsewhere) == ["/status"] * (differs == "server") and desk.faults() == []


def test_where_cully_is_off_a_bridge_neither_connects_nor_lends(desk, bridge):
    diary, before = desk.machine.repository("diary", "github.com/ann/diary"), desk.relay.connections
    assert bridge(CULLY_DISABLE="1").socket is None
    assert bridge(diary).socket.exists()
    assert traffic(desk, desk.session().start) == (1, ["/brief"])
    assert traffic(desk, desk.session().start) == (1, ["/brief"])
    assert desk.relay.connections == before + 2


@slow
def test_a_hook_where_cully_is_off_sends_nothing_through_another_sessions_bridge(desk, bridge):
    bridge().warm()
    session = desk.session(folder=desk.machine.repository("diary", "github.com/ann/diary"))
    assert traffic(desk, lambda: (session.start(), session.prompt(), session.edit(), session.stop())) == (0, [])


@slow
def test_a_request_whose_bridge_dies_is_not_sent_again_and_the_next_prompt_makes_up_for_it(desk, bridge):
    note = desk.member.save(desk.project, "Refunds retry twice", next_step="Add jitter")
    lender, session = bridge().warm(), desk.session()
    session.start()
    desk.member.change(note, status="retracted", reason="It was wrong")
    desk.relay.received.clear()
    desk.relay.hanging, before = True, desk.relay.connections
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(session.prompt, "ok")
        wait_for(lambda: requests(desk.relay), "the request")
        lender.kill()
        assert answer.result() is None
    assert (desk.relay.connections, requests(desk.relay)) == (before, ["/prompt"])
    assert "the bridge that carried the call has ended" in desk.faults()[0]
    desk.relay.hanging = False
    assert note["id"] in json.dumps(session.prompt("ok"))


@slow
def test_a_silent_server_costs_a_borrowing_hook_its_deadline_and_one_request(desk, bridge):
    bridge().warm()
    session = desk.session()
    desk.relay.hanging = True
    desk.machine.limit(PROMPT_SECONDS=1)
    assert traffic(desk, session.prompt)[1] == ["/prompt"]
    assert desk.faults() == [f"The server at {desk.relay.url} did not answer in time."]


@slow
def test_with_the_server_away_the_hook_words_the_failure_and_borrows_again_once_it_is_back(desk, bridge):
    bridge().warm()
    session = desk.session()
    desk.relay.down()
    session.start()
    assert desk.faults() == [f"Cannot reach the server at {desk.relay.url} (Connection refused)."]
    desk.relay.up()
    session.prompt()
    assert traffic(desk, session.prompt) == (0, ["/prompt"])


@slow
def test_a_tool_call_that_hangs_holds_up_no_hook_and_parallel_hooks_each_get_their_own_answer(desk, bridge):
    lender, before = bridge().warm(), desk.relay.connections
    desk.relay.connect_seconds = 120
    lender.send("tools/call", name="cully_list", arguments={"project": desk.project})
    wait_for(lambda: desk.relay.connections > before, "the tool's call")
    assert traffic(desk, desk.session().start) == (0, ["/brief"])
    desk.relay.connect_seconds = 0
    projects = [f"{desk.project}-{number}" for number in range(5)]
    sessions = [desk.session(folder=desk.machine.repository(name[-1], name)) for name in projects]
    with ThreadPoolExecutor(5) as pool:
        briefs = list(pool.map(lambda session: session.start(), sessions))
    assert all(name in brief for name, brief in zip(projects, briefs, strict=True))
    assert desk.faults() == []


@slow
def test_a_start_that_meets_a_bridge_still_connecting_shares_that_connection(desk, bridge):
    desk.relay.connect_seconds = 1
    assert traffic(desk, lambda: (bridge(), desk.session().start())) == (1, ["/brief"])


@slow
def test_where_no_socket_can_be_made_the_bridge_serves_and_hooks_connect_by_themselves(desk, bridge):
    (desk.machine.cully_home / "bridges").touch()
    assert bridge().ask("tools/list")["result"]["tools"]
    assert traffic(desk, desk.session().start) == (1, ["/brief"])


@slow
def test_the_socket_takes_bad_input_and_leads_only_to_the_api_with_no_token_of_its_own(desk, bridge, monkeypatch):
    lender = bridge().warm()
    for junk in (b"\xff" * 8, b"\0\0\0\2{\n", b"\0\0\0\0", b""):
        with socket.socket(socket.AF_UNIX) as hook:
            borrowing.at_address(str(lender.socket), hook.connect)
            hook.sendall(junk)
    monkeypatch.setenv("CULLY_HOME", str(desk.machine.cully_home))
    for name in borrowing.ROUTE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    sign_in, ends = SignIn(desk.relay.url, ""), time.monotonic() + 60
    assert borrowing.borrowed(sign_in, ("GET", "/api/v1/status", None, {}), ends, lambda: None)[0] == 401
    assert borrowing.borrowed(sign_in, ("GET", "/readyz", None, {}), ends, lambda: None) is None


def test_a_reply_that_came_in_time_is_read_though_the_hooks_other_work_ran_over(monkeypatch):
    now = [0]
    monkeypatch.setattr(borrowing, "time", SimpleNamespace(monotonic=lambda: now[0]))
    hook, lender = socket.socketpair()

    def slow_work():
        borrowing.send(lender, {"status": 200, "outdated": None}, b"{}")
        now[0] = 61

    with hook, lender:
        assert borrowing._exchange(hook, ("GET", "/api/v1/status", None, {}), 60, slow_work) == (200, b"{}", None)


@slow
def test_a_stop_does_not_wait_for_its_report_and_the_next_request_does_not_overtake_it(desk):
    session = desk.session()
    session.start()
    session.edit()
    desk.relay.received.clear()
    desk.relay.connect_seconds = 120
    before, line = desk.relay.connections, desk.machine.hook_command("claude-code", "Stop")
    payload = json.dumps(session.payload("Stop", last_assistant_message="Done."))
    subprocess.run(["sh", "-c", line], input=payload.encode(), env=desk.machine.environment, capture_output=True)
    wait_for(lambda: desk.relay.connections > before, "the report's connection")
    assert requests(desk.relay) == []
    desk.relay.connect_seconds = 0
    with ThreadPoolExecutor() as pool:
        prompted = pool.submit(session.prompt, "ok")
        wait_for(lambda: desk.journal()[-1]["kind"] in ("prompt", "place", "missed"), "the prompt's hook")
        time.sleep(0.3)
        desk.relay.let_through()
        prompted.result()
    assert requests(desk.relay) == ["/sessions", "/prompt"]
    assert "told" in [entry["kind"] for entry in desk.journal()]


def test_without_a_bridge_a_hooks_requests_share_one_connection(desk):
    desk.machine.git(desk.repository, "remote", "add", "upstream", f"https://{desk.project}-upstream.git")
    connections, asked = traffic(desk, desk.session().start)
    assert connections == 1 and len(asked) > 1


class Day:
    """A warm connection under clocks that the test moves."""

    def __init__(self, relay, monkeypatch):
        self.relay, self.awake, self.slept = relay, 1_000.0, 0.0
        self.sign_in = SignIn(relay.url, "unused")
        clocks = type("Clocks", (), {"monotonic": lambda: self.awake, "time": lambda: self.awake + self.slept})
        monkeypatch.setattr(warm_connection, "time", clocks)
        monkeypatch.setattr("cully.remote.connections.time", clocks)
        self.warm = WarmConnection(lambda: self.sign_in, lambda is_open: None)
        self.warm.want()

    def wait(self, seconds):
        for _ in range(seconds):
            self.awake += 1
            self.warm.tend()

    def hook(self):
        """How many connections there have been."""
        connection = self.warm.take(self.sign_in, 60)
        assert connection.exchange(("GET", "/readyz", None, {}), 60)[0] == 200
        self.warm.give_back(self.sign_in, connection)
        return self.relay.connections

    def pings(self):
        return self.relay.received.count(b"GET /healthz")

    def hang_up(self):
        self.relay.close_connections()
        wait_for(lambda: not self.warm._idle.is_open(), "the connection's end")


@pytest.fixture
def day(server, monkeypatch):
    day = Day(Relay(server), monkeypatch)
    yield day
    day.sign_in = None
    day.wait(30)
    day.relay.down()


@slow
def test_it_is_warm_after_ten_quiet_minutes_for_three_pings_a_minute_and_rests_after_an_hour(day):
    day.wait(600)
    assert (day.pings(), day.hook()) == (30, 1)
    assert b"Authorization" not in day.relay.received
    day.wait(3_620)
    pings = day.pings()
    day.wait(600)
    assert (day.pings(), day.hook()) == (pings, 2)


def test_a_connection_from_before_a_sleep_is_not_used(day):
    day.wait(5)
    day.slept += 900
    assert day.hook() == 2


def test_a_connection_that_was_closed_while_idle_is_replaced_and_pings_come_sooner(day):
    day.wait(4 + 10)
    day.hang_up()
    day.wait(1 + 3)
    pings = day.pings()
    day.wait(30)
    assert day.pings() - pings >= 5 and day.hook() == 2
    day.hang_up()
    assert day.hook() == 3


def test_pings_end_once_the_guard_lets_nothing_out(day):
    day.wait(5)
    day.sign_in = None
    day.wait(600)
    assert (day.pings(), day.relay.connections) == (1, 1)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(head=st.lists(st.sampled_from(["", "\n", "退款", "\ud800"])), body=st.binary(), cut=st.integers(min_value=1))
def test_a_message_arrives_whole_or_not_at_all(head, body, cut):
    (one, other), ends = socket.socketpair(), time.monotonic() + 60
    with one, other:
        borrowing.send(one, head, body)
        message = other.recv(1 << 20)
        one.sendall(message + message[:-cut])
        one.shutdown(socket.SHUT_WR)
        assert borrowing.receive(other, ends) == (head, body)
        with pytest.raises(ConnectionError):
            borrowing.receive(other, ends)
