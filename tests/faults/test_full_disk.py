"""A full disk is named, loses no note, and needs no restart."""

import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness.machines import Machine, log_through_the_bridge
from harness.servers import CULLY, wait_for
from tests.server.oauth.clients import HTTP

pytestmark = pytest.mark.slow

SHOP = "github.com/acme/shop"
FULL = "disk of Cully's database is full"
# What PostgreSQL raises when a table cannot grow, for the notes and for any new table.
FILL = [
    "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
    "CREATE TRIGGER no_room BEFORE INSERT ON notes EXECUTE FUNCTION no_room()",
    "CREATE FUNCTION no_table() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
    "CREATE EVENT TRIGGER no_table ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS') EXECUTE FUNCTION no_table()",
]


def signed_in(server, folder):
    machine = Machine(folder)
    machine.login(server.admin)
    return machine


def assert_all_name_the_disk(server, machine):
    saving = machine.cully("log", "Written on a full disk", "-p", SHOP, check=False)
    assert FULL in saving.stderr and "queued" in saving.stderr
    ready = HTTP.get(f"{server.url}/readyz")
    assert (ready.status_code, FULL in ready.text) == (503, True)
    assert FULL in machine.cully("status", check=False).stdout


def assert_it_recovers(server, machine):
    wait_for(lambda: HTTP.get(f"{server.url}/readyz").is_success, "the server to notice the room")
    assert FULL not in machine.cully("status", check=False).stdout
    assert len(server.admin.found(SHOP, "written on a full disk", mode="text")) == 1


def test_an_outside_database_that_is_full_is_named_and_still_read(fresh_server, tmp_path):
    machine, earlier = signed_in(fresh_server, tmp_path), fresh_server.admin.save(SHOP, "Saved in time")
    for statement in FILL:
        fresh_server.sql(statement)
    assert_all_name_the_disk(fresh_server, machine)
    machine.cully("enable", cwd=(shop := machine.repository("shop", SHOP)))
    told = log_through_the_bridge(machine, shop, project=SHOP, summary="An agent's handoff")
    assert FULL in told and "queued" in told
    assert fresh_server.admin.found(SHOP, "saved in time", mode="text") == [earlier["id"]]
    fresh_server.sql("DROP FUNCTION no_room, no_table CASCADE")
    assert_it_recovers(fresh_server, machine)
    assert len(fresh_server.admin.found(SHOP, "agent's handoff", mode="text")) == 1
    assert not fresh_server.sql("SELECT FROM pg_tables WHERE tablename LIKE 'cully_trial%'")


def test_the_embedded_database_outlives_a_real_full_disk_that_holds_the_log_too(new_server, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a small disk of its own takes Linux, and the right to mount")
    server = new_server(embedded=True)
    disk, script = server.home / "server", tmp_path / "on-a-small-disk"
    disk.mkdir()
    place = shlex.quote(str(disk))
    steps = f'mount -t tmpfs -o size=128m,mode=700 small {place} && exec {shlex.quote(CULLY)} "$@" 2>{place}/errors'
    script.write_text(f'#!/bin/sh\nexec unshare --mount sh -c {shlex.quote(steps)} sh "$@"\n')
    script.chmod(0o700)
    server.command = str(script)
    machine = signed_in(server.start(), tmp_path / "machine")
    filler = Path(f"/proc/{server.process.pid}/root{disk}/filler")
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        for _ in range(129):
            file.write(bytes(2**20))

    def refusal():
        reply = server.admin.http.post("/notes", json={"project": "other", "summary": os.urandom(3000).hex(" ", 3)})
        return None if reply.is_success else reply.text

    # Small notes fit into the pages that are there, for a while.
    for _ in range(40):
        assert FULL in wait_for(refusal, "a refusal")
    assert_all_name_the_disk(server, machine)
    filler.unlink()
    assert_it_recovers(server, machine)
