"""What Cully relies on in Mem0, seen in a process of its own, since much of it happens on import."""

import json
import subprocess
import sys

import pytest

PROGRAM = """
import json, sys, threading

connections, calls, stored = [], [], []

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        connections.append(event)
        raise OSError("no network in this test")

sys.addaudithook(refuse_network)

from cully_server.search.mem0_bridge import Mem0Bridge
from cully_server.search.scope import Scope
from mem0.memory import telemetry

def through_mem0():
    frame, names = sys._getframe(), []
    while frame := frame.f_back:
        names.append((frame.f_globals["__name__"], frame.f_code.co_qualname))
    return [name for module, name in names if module == "mem0.memory.main" and "._" not in name]

class Embedder:
    def document(self, text):
        calls.append(["document", text, through_mem0()])
        return [1.0, 0.0]

    def query(self, text):
        calls.append(["query", text, through_mem0()])
        return [0.0, 1.0]

def put(*arguments):
    calls.append(["put", arguments, through_mem0()])

def nearest(asked, vector, limit):
    calls.append(["nearest", [asked == scope, vector, limit], through_mem0()])
    return [(7, 0.9), (3, 0.5), (5, 0.01)]

def watch(frame, event, _):
    if event == "call" and frame.f_code.co_name == "generate_response":
        calls.append(["language model"])

scope = Scope(None, (2, 1))
bridge = Mem0Bridge(Embedder(), put, nearest)
sys.setprofile(watch)
bridge.add("Batched", project_id=2, job_id=11, part=0, ready=[0.6, 0.8])
bridge.add("Zebra " + "crossing", project_id=2, job_id=11, part=1)
found = bridge.search("*", scope, 3)
sys.setprofile(None)

import gc, sqlite3
for each in gc.get_objects():
    if type(each) is sqlite3.Connection:
        try:
            stored += each.iterdump()
        except sqlite3.ProgrammingError:
            pass

print(json.dumps({
    "calls": calls, "found": found, "connections": connections, "history": stored,
    "telemetry": telemetry.MEM0_TELEMETRY, "threads": threading.active_count(),
}))
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("mem0-home")
    environment = {"HOME": str(home), "TMPDIR": str(home), "MEM0_TELEMETRY": "True"}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, cwd=home, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout) | {"files": list(home.iterdir())}


def test_each_write_and_query_passes_through_mem0_once_unchanged_and_calls_no_language_model(run):
    assert run["calls"] == [
        ["put", [11, 0, [0.6, 0.8]], ["Memory.add"]],
        ["document", "Zebra crossing", ["Memory.add"]],
        ["put", [11, 1, [1.0, 0.0]], ["Memory.add"]],
        ["query", "*", ["Memory.search"]],
        ["nearest", [True, [0.0, 1.0], 3], ["Memory.search"]],
    ]


def test_mem0_keeps_our_order_and_our_faint_hits(run):
    assert run["found"] == [[0.0, 1.0], [7, 3, 5]]


def test_mem0_keeps_no_history_and_leaves_no_file(run):
    assert (run["history"], run["files"]) == ([], [])


def test_mem0_sends_no_telemetry_even_where_the_environment_asks_for_it(run):
    assert (run["telemetry"], run["connections"], run["threads"]) == (False, [], 1)
