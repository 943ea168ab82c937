import json
import re
import sys
from pathlib import Path

import pytest

from harness.load import MCP_HEADERS, tool_call

MEGABYTE = 2**20
MOST_GROWTH = 30 * MEGABYTE
INTERFACES = ["/api/v1/context", "/mcp"]


@pytest.fixture(scope="module")
def quiet(new_module_server, tmp_path_factory):
    """A server of its own and without a model, so that nothing else moves its memory."""
    folder = tmp_path_factory.mktemp("server")
    return new_module_server(embedder_model=folder / "none").start()


@pytest.fixture
def send(quiet):
    """Afterwards the server must still answer, and its peak memory must have stayed under the cap."""
    process = Path(f"/proc/{quiet.process.pid}")

    def memory(field):
        return int(re.search(rf"{field}:\s*(\d+)", (process / "status").read_text())[1]) * 1024

    def post(interface, content):
        headers = MCP_HEADERS | {"Content-Type": "application/json"}
        return quiet.admin.http.post(quiet.url + interface, content=content, headers=headers)

    # Only Linux tells another process's peak.
    before = memory("VmHWM") if sys.platform == "linux" else None
    yield post
    assert quiet.admin.http.get("/status").status_code == 200
    if before:
        assert memory("VmHWM") - before < MOST_GROWTH


def search(interface, query_json):
    arguments = {"project": "shop", "query": "QUERY"}
    body = tool_call("cully_context", arguments) if interface == "/mcp" else arguments
    return json.dumps(body).replace('"QUERY"', query_json).encode()


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("chunked", [False, True], ids=["with a length", "chunked"])
def test_a_body_of_100_megabytes_is_refused(send, interface, chunked):
    body = search(interface, '"FILL"').replace(b"FILL", b"x" * (100 * MEGABYTE))
    pieces = (body[start : start + MEGABYTE] for start in range(0, len(body), MEGABYTE))
    reply = send(interface, pieces if chunked else body)
    assert reply.status_code == 413
    assert "limit of 1 MB" in reply.json()["detail"]


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")], ids=["lists", "objects"])
def test_json_nested_ten_thousand_deep_is_refused(send, interface, opening, closing):
    reply = send(interface, search(interface, opening * 10_000 + "1" + closing * 10_000))
    assert reply.status_code == 400
    assert ("Parse error" if interface == "/mcp" else "nested too deeply") in reply.text


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_query_of_ten_thousand_words_is_refused(send, interface):
    reply = send(interface, search(interface, json.dumps(" ".join(f"word{n}" for n in range(10_000)))))
    assert reply.json()["result"]["isError"] if interface == "/mcp" else reply.status_code == 400
    assert "the limit is 2,000" in reply.text
