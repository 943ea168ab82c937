"""Writers that save through both interfaces while processes die, and the audit of what they were promised."""

import itertools
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import httpx2
import psutil

from cully.remote.queue import usable_call_id
from cully.remote.transport import CALL_ID_HEADER
from harness.servers import Member, wait_for

MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
# So many fit in one reply, so that no note can hide behind a better match.
_NOTES_A_PROJECT = 5
_RETRY_SECONDS = 0.1


def tool_call(tool, arguments):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


def living(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def postmaster(data_dir):
    return psutil.Process(int((data_dir / "postgres" / "postmaster.pid").read_text().split()[0]))


def readiness(server):
    return httpx2.get(f"{server.url}/readyz", timeout=60, verify=False, trust_env=False).status_code


@dataclass(frozen=True)
class Promise:
    id: str
    project: str
    summary: str


class Load:
    """Each writer sends a note again, to the next server, until it is acknowledged, as a client would.

    `answers` counts calls by interface and outcome: saved, unavailable, cut, or the text of anything else.
    """

    def __init__(self, servers, token, *, writers=4, pause=0.0):
        self.servers = list(servers)
        self.promises = []
        self.answers = Counter()
        self.in_flight = 0
        self.rush = threading.Event()
        self._token, self._writers, self._pause = token, writers, pause
        self._numbers = itertools.count()
        self._stopping = threading.Event()
        self._counting = threading.Lock()

    def __enter__(self):
        self._threads = ThreadPoolExecutor(self._writers)
        self._writing = [self._threads.submit(self._write, place) for place in range(self._writers)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self.rush.set()
        self._threads.shutdown()
        for each in self._writing:
            each.result()

    def wait_for_more(self, count):
        goal = len(self.promises) + count
        wait_for(lambda: len(self.promises) >= goal, f"{count} more notes")

    def withdraw(self, server):
        self.servers = [each for each in self.servers if each is not server]

    def admit(self, server):
        self.servers = [*self.servers, server]

    def surprises(self):
        return {key: count for key, count in self.answers.items() if key[1] not in ("saved", "unavailable", "cut")}

    def _write(self, place):
        interface = ("api", "mcp")[place % 2]
        turns = itertools.count(place)
        headers = {"Authorization": f"Bearer {self._token}"}
        with httpx2.Client(headers=headers, timeout=60, verify=False, trust_env=False) as http:
            while not self._stopping.is_set():
                number = next(self._numbers)
                project, summary = f"load-{number // _NOTES_A_PROJECT}", f"Refunded the payment for order{number}"
                # As a client does: the id says that this is the same call again, whatever was saved in between.
                http.headers[CALL_ID_HEADER] = usable_call_id()
                while not (
                    note_id := self._send(http, interface, next(turns), {"project": project, "summary": summary})
                ):
                    if self._stopping.wait(_RETRY_SECONDS):
                        return
                self.promises.append(Promise(note_id, project, summary))
                self.rush.wait(self._pause)

    def _send(self, http, interface, turn, note):
        if not (servers := self.servers):
            return None
        with self._counting:
            self.in_flight += 1
        try:
            outcome, note_id = _save(http, servers[turn % len(servers)].url, interface, note)
        except httpx2.TimeoutException:
            outcome, note_id = "no answer", None
        except httpx2.TransportError:
            outcome, note_id = "cut", None
        with self._counting:
            self.in_flight -= 1
            self.answers[interface, outcome] += 1
        return note_id

    def lost(self, server):
        stored = {tuple(row) for row in server.sql("SELECT id, summary FROM notes")}
        return [promise for promise in self.promises if (promise.id, promise.summary) not in stored]

    def doubled(self, server):
        return [summary for (summary,) in server.sql("SELECT summary FROM notes GROUP BY 1 HAVING count(*) > 1")]

    def unsearchable(self, server):
        """The notes that a search by text, or one by meaning alone, misses once the backlog has drained."""
        server.wait_ready().wait_indexed()
        reader = Member(server, None, self._token)
        found = Counter()
        for project in {promise.project for promise in self.promises}:
            for mode, query in (("text", "refunded"), ("semantic", "gave a buyer their money back")):
                reply = reader.context(project, query, mode=mode, limit=_NOTES_A_PROJECT)
                found.update(note["id"] for note in reply["notes"] if reply["mode"] == mode)
        return [promise for promise in self.promises if found[promise.id] != 2]


def _save(http, url, interface, note):
    if interface == "api":
        reply = http.post(f"{url}/api/v1/notes", json=note)
    else:
        reply = http.post(f"{url}/mcp", json=tool_call("cully_log", note), headers=MCP_HEADERS)
    if reply.status_code == 503:
        return "unavailable", None
    if not reply.is_success:
        return f"HTTP {reply.status_code}", None
    if interface == "api":
        return "saved", reply.json()["id"]
    result = reply.json()["result"]
    text = result["content"][0]["text"]
    if result.get("isError"):
        return "unavailable" if "database is not answering" in text else text.partition(".")[0], None
    return "saved", re.search(r"n_[a-z0-9]{12}", text)[0]
