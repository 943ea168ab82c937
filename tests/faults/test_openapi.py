import subprocess
import sys
from pathlib import Path

import pytest

from harness.servers import clean_environment

pytestmark = pytest.mark.slow

# That valid input is accepted is no check here: a schema cannot say which projects and notes exist.
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_generated_calls_get_no_server_error_and_only_answers_that_the_schema_describes(start_server, tmp_path):
    server = start_server(embedder_model=tmp_path / "none")
    note = server.admin.save("shop", "Retry refunds once", checks=[{"command": "pytest", "result": "passed"}])
    member = server.add_member()
    token = server.admin.call("POST", "/tokens", json={})
    # Without a real id, the routes of one note would seldom get past their first check. A generated token id or
    # member's name could be the caller's own, and every later call would then be a 401.
    (tmp_path / "schemathesis.toml").write_text(
        f"""[phases.coverage]
unexpected-methods = []

[[operations]]
include-path-regex = "/members/"
parameters = {{ "path.name" = "{member.name}" }}

[[operations]]
include-path-regex = "/tokens/"
parameters = {{ "path.id" = "{token["id"]}" }}

[[operations]]
include-path-regex = "/notes/"
exclude-method = "DELETE"
parameters = {{ "path.id" = "{note["id"]}" }}
"""
    )
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/schema/openapi.json"),
        *("--url", server.url, "--header", f"Authorization: Bearer {server.admin.token}", "--max-redirects=0"),
        *(f"--checks={CHECKS}", "--phases=coverage,fuzzing", "--max-examples=5", "--seed=1", "--no-color"),
        *("--generation-database=none", "--suppress-health-check=all"),
    ]
    environment = clean_environment(NO_PROXY="*", no_proxy="*")
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    for route, status in (("POST /api/v1/notes", 201), ("PATCH /api/v1/notes/{id}", 200), ("GET /api/v1/export", 200)):
        assert server.output().count(f'"route": "{route}", "status": {status}') > 1
    assert '"route": "DELETE /api/v1/tokens/{id}", "status": 204' in server.output()
    assert server.admin.call("GET", "/status")["caller"]["role"] == "admin"
    assert "unexpected_error" not in server.output()
