"""Runs the scenarios of the MCP conformance suite that mean something for a server with tools of its own.

The suite cannot send a token, and Cully cannot run without one. So it calls a relay on loopback, which adds
a scratch server's token and passes all else on as it came, Host and Origin too.
"""

import http.client
import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.servers import Server

SCENARIOS = ("server-initialize", "ping", "tools-list", "dns-rebinding-protection")
# The suite asks for these without looking at the capabilities. The right answer is "method not found".
NOT_ADVERTISED = ("resources-list", "prompts-list")
METHOD_NOT_FOUND = "-32601"
_FRAMING = ("connection", "content-length", "transfer-encoding")


@contextmanager
def relay(server: Server) -> Iterator[str]:
    class Forward(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() not in _FRAMING}
            with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as upstream:
                upstream.request(self.command, "/mcp", body, headers | server.admin.headers)
                reply = upstream.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name.lower() not in _FRAMING:
                        self.send_header(name, value)
                self.end_headers()
                while data := reply.read1():
                    self.wfile.write(data)

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}/mcp"
        finally:
            listener.shutdown()


def checks_of(scenario: str, programs: Path, url: str, folder: Path) -> list[dict]:
    command = [programs / "node", programs / "conformance", "server", "--url", url, "--scenario", scenario]
    done = subprocess.run([*command, "--output-dir", folder], capture_output=True, text=True, timeout=120)
    written = list(folder.rglob("checks.json"))
    if not written:
        sys.exit(f"The suite gave no result for {scenario}:\n{done.stdout}{done.stderr}")
    return [check for check in json.loads(written[0].read_text()) if check["status"] != "INFO"]


def main() -> int:
    programs, wrong = Path(sys.argv[1]).resolve(), 0
    with tempfile.TemporaryDirectory(prefix="cully-conformance-") as name:
        folder = Path(name)
        server = Server(folder / "home")
        try:
            with relay(server.launch().wait_serving()) as url:
                for scenario in (*SCENARIOS, *NOT_ADVERTISED):
                    checks = checks_of(scenario, programs, url, folder / scenario)
                    faults = [
                        check.get("errorMessage", check["id"]) for check in checks if check["status"] != "SUCCESS"
                    ]
                    if scenario in NOT_ADVERTISED:
                        right = bool(faults) and all(METHOD_NOT_FOUND in fault for fault in faults)
                        verdict = "fails, as it should: not advertised" if right else "UNEXPECTED"
                    else:
                        right = bool(checks) and not faults
                        verdict = "passes" if right else "FAILS"
                    wrong += not right
                    print(f"{scenario}: {len(checks) - len(faults)} of {len(checks)}, {verdict}", *faults, sep="\n  ")
        finally:
            server.stop()
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
