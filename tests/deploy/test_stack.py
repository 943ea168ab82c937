"""The image's steps and the compose services as plain processes on loopback, with the real Caddy."""

import json
import re
import shutil
import signal
import socket
import ssl
import stat
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from cully_server.host.postgres.supervisor import EmbeddedPostgres
from harness.machines import Machine
from harness.postgres import sql
from harness.servers import Agent, note_ids, wait_for
from tests.deploy.image import Image
from tests.support.programs import program

pytestmark = pytest.mark.slow

# Not Caddy's own address, so that the log shows whose address Cully believed.
TEAMMATE_ADDRESS = "127.0.0.2"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Stack:
    """Differs from the containers only in addresses, in folders, and in taking Caddy's own certificates."""

    def __init__(self, folder, clone, postgres_url):
        self.folder, self.clone, self.postgres_url = folder, clone, postgres_url
        self.caddy = program("caddy")
        port, http_port, https_port = free_ports(3)
        options = ["local_certs", "default_bind 127.0.0.1", f"http_port {http_port}", f"https_port {https_port}"]
        clone.stack("up", "localhost")
        clone.set(
            STACK_DOMAIN=f"localhost:{https_port}",
            STACK_CADDY_OPTIONS="\n".join(options),
            CULLY_HOST="127.0.0.1",
            CULLY_PORT=port,
            CULLY_TRUSTED_PROXIES="127.0.0.1",
        )
        self.services = clone.config()["services"]
        self.url = f"https://localhost:{https_port}"
        self.authority = folder / "data" / "caddy" / "pki" / "authorities" / "local" / "root.crt"
        self.image = Image(folder / "image").build()
        self.empty_the_database()

    def empty_the_database(self):
        variables = self.services["db"]["environment"]
        user, name = variables["POSTGRES_USER"], variables["POSTGRES_DB"]
        sql(self.postgres_url, f"DROP DATABASE {name} WITH (FORCE)")
        sql(self.postgres_url, f"DROP ROLE IF EXISTS {user}")
        sql(self.postgres_url, f"CREATE ROLE {user} LOGIN SUPERUSER")
        sql(self.postgres_url, f"CREATE DATABASE {name} OWNER {user}")
        # Offline, so that only a model in the image can load.
        self.environment = self.image.environment | self.services["cully"]["environment"] | {"HF_HUB_OFFLINE": "1"}
        url = self.environment["CULLY_DATABASE_URL"].replace("@db:5432/", "@/")
        self.environment["CULLY_DATABASE_URL"] = f"{url}?{urlsplit(self.postgres_url).query}"
        self.environment["HOME"] = str(self.image.workdir)
        self.clone.provide(self.environment, self.image.command("ENTRYPOINT"))

    def take_caddys_place(self):
        """Sets Cully to serve HTTPS itself, on Caddy's port and with Caddy's certificate."""
        issued = self.folder / "data" / "caddy" / "certificates" / "local" / "localhost"
        self.clone.set(
            CULLY_PORT=urlsplit(self.url).port,
            CULLY_TLS_CERT=issued / "localhost.crt",
            CULLY_TLS_KEY=issued / "localhost.key",
        )
        self.services = self.clone.config()["services"]

    def is_healthy(self):
        check = subprocess.run(self.image.command("HEALTHCHECK"), env=self.environment, capture_output=True)
        return check.returncode == 0

    def log(self, service):
        return (self.folder / f"{service}.log").read_text()

    def client_options(self):
        return {"verify": ssl.create_default_context(cafile=self.authority), "local_address": TEAMMATE_ADDRESS}

    def get(self, path, **options):
        with httpx2.Client(transport=httpx2.HTTPTransport(**self.client_options()), timeout=60) as http:
            return http.get(self.url + path, **options)

    def running_cully(self):
        command = self.image.command("ENTRYPOINT") + self.image.command("CMD")
        return self._running("cully", command, self.environment, self.is_healthy)

    def running_caddy(self):
        variables = self.services["caddy"]["environment"]
        environment = variables | {
            "STACK_UPSTREAM": variables["STACK_UPSTREAM"].replace("cully:", "127.0.0.1:"),
            "HOME": str(self.folder),
            "XDG_DATA_HOME": str(self.folder / "data"),
        }
        (mount,) = (volume for volume in self.services["caddy"]["volumes"] if volume["target"] == "/etc/caddy")
        arguments = ["--config", f"{mount['source']}/Caddyfile", "--adapter", "caddyfile"]
        adapted = subprocess.run([self.caddy, "adapt", *arguments], env=environment, capture_output=True, text=True)
        assert adapted.returncode == 0, adapted.stderr
        assert_stays_on_this_machine(json.loads(adapted.stdout))

        def answers():
            with suppress(OSError, httpx2.TransportError):
                return self.get("/healthz")

        return self._running("caddy", [self.caddy, "run", *arguments], environment, answers)

    @contextmanager
    def _running(self, service, command, environment, is_ready):
        with (self.folder / f"{service}.log").open("ab") as log:
            process = subprocess.Popen(command, env=environment, cwd=self.image.workdir, stdout=log, stderr=log)
        try:
            # A health check is a whole process, so a tight loop of them would slow the start.
            wait_for(lambda: time.sleep(0.4) or process.poll() is not None or is_ready(), service)
            assert process.poll() is None, self.log(service)
            yield
            process.send_signal(signal.Signals[self.image.declared["STOPSIGNAL"]])
            assert process.wait(60) == 0, self.log(service)
        finally:
            process.kill()
            process.wait()


def assert_stays_on_this_machine(config):
    assert config["admin"]["disabled"]
    assert config["apps"]["pki"]["certificate_authorities"]["local"]["install_trust"] is False
    policies = config["apps"]["tls"]["automation"]["policies"]
    assert {issuer["module"] for policy in policies for issuer in policy["issuers"]} == {"internal"}
    servers = config["apps"]["http"]["servers"].values()
    assert all(address.startswith("127.0.0.1:") for server in servers for address in server["listen"])


@pytest.fixture
def stack(clone, tmp_path):
    with EmbeddedPostgres(tmp_path / "postgres") as postgres:
        yield Stack(tmp_path, clone, postgres.url.replace("/cully?", "/postgres?"))
    shutil.rmtree(tmp_path / "image")


def sign_in(stack, name, url, token):
    machine = Machine(stack.folder / name)
    machine.cully("login", url, "--ca-file", stack.authority, "--token-stdin", stdin=token)
    return machine


async def find_by_meaning(stack, token):
    def indexed():
        return stack.get("/api/v1/status", headers=headers).json()["pending_index"] == 0

    headers = {"Authorization": f"Bearer {token}", "X-Forwarded-For": "203.0.113.9"}
    wait_for(indexed, "the indexer")
    transport = httpx2.AsyncHTTPTransport(**stack.client_options())
    async with (
        httpx2.AsyncClient(transport=transport, headers=headers, timeout=60) as http,
        Client(streamable_http_client(f"{stack.url}/mcp", http_client=http)) as client,
    ):
        query = "gave a buyer their money back"
        return note_ids(await Agent(client).context(project="shop", query=query, mode="semantic"))


# One test, because the image takes most of its time and each worker would build its own.
async def test_a_clone_leads_to_a_teammate_who_finds_a_note_over_https_and_again_after_a_restore(stack, clone):
    assert not stack.is_healthy()
    with stack.running_caddy():
        with stack.running_cully():
            url, admin_token = re.search(r"cully login (\S+)\n.*(cully_\S+)", clone.stack("sign-in"), re.S).groups()
            assert url == stack.url
            lead = sign_in(stack, "lead", url, admin_token)
            note = json.loads(lead.cully("log", "Refunded the customer's payment", "--project=shop", "--json").stdout)
            added = lead.cully("admin", "member", "add", "teammate", "--share=shop", "--json")
            token = json.loads(added.stdout)["token"]

            teammate = sign_in(stack, "teammate", url, token)
            assert await find_by_meaning(stack, teammate.cully("token").stdout.strip()) == [note["id"]]
            assert stack.get("/api/v1/status").status_code == 401

            clone.stack("backup", "team.backup")
            assert stat.S_IMODE((clone.folder / "team.backup").stat().st_mode) == 0o600

        assert not stack.is_healthy()
        assert stack.get("/api/v1/notes?tag=refunded", headers={"Authorization": f"Bearer {token}"}).status_code == 502

    stack.take_caddys_place()
    stack.empty_the_database()
    clone.stack("restore", "team.backup")
    with stack.running_cully():
        assert stack.get("/api/v1/status", headers={"Authorization": f"Bearer {token}"}).status_code == 503
        clone.stack("admit", "--yes")
        assert await find_by_meaning(stack, token) == [note["id"]]

    lines = [json.loads(line) for line in stack.log("cully").splitlines() if line.startswith("{")]
    assert {line["client"] for line in lines if "client" in line} - {"127.0.0.1"} == {TEAMMATE_ADDRESS}
    assert "Made the first admin, admin." in stack.log("cully")
    assert '"status":502' in stack.log("caddy")
    logs = (stack.log("cully") + stack.log("caddy")).lower()
    for private in (admin_token, token, stack.services["db"]["environment"]["POSTGRES_PASSWORD"], "refunded"):
        assert private.lower() not in logs
