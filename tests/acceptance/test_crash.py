import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import psutil
import pytest

from harness.load import living
from harness.servers import note_ids, wait_for

WRITERS = 16


@pytest.mark.slow
def test_every_acknowledged_note_survives_sigkill_and_becomes_searchable(start_server):
    server = start_server(embedded=True)
    writers = [server.add_member() for _ in range(WRITERS)]
    acknowledged = []

    def write(writer):
        with suppress(httpx2.TransportError):
            for number in itertools.count():
                # Three notes a project fit in one reply, so no note can hide behind a better match.
                project = f"{writer.name}-{number // 3}"
                acknowledged.append(writer.save(project, f"Refunded the customer's payment for order{number}"))

    with ThreadPoolExecutor(WRITERS) as threads:
        writing = [threads.submit(write, writer) for writer in writers]
        try:
            wait_for(lambda: len(acknowledged) >= 100 or any(each.done() for each in writing), "the writers")
            children = psutil.Process(server.process.pid).children(recursive=True)
            assert "postgres" in [child.name() for child in living(children)]
            assert not any(each.done() for each in writing)
        finally:
            server.kill()
    for each in writing:
        each.result()
    wait_for(lambda: not living(children), "PostgreSQL to follow its server")

    reader = server.start().add_member()
    for note in acknowledged:
        assert reader.get(note)["summary"] == note["summary"]
        assert note["id"] in reader.found(note["project"], note["summary"].split()[-1], mode="text")
    server.wait_indexed()
    for note in acknowledged:
        reply = reader.context(note["project"], "gave a buyer their money back", mode="semantic")
        assert reply["mode"] == "semantic"
        assert note["id"] in [found["id"] for found in reply["notes"]]


async def test_the_same_mcp_client_works_across_a_restart(fresh_server, project):
    member = fresh_server.add_member()
    async with member.agent() as current, member.agent(mode="legacy") as with_handshake:
        saved = await current.log(project=project, summary="Retry refunds once")
        assert note_ids(await with_handshake.context(project=project)) == [saved]
        fresh_server.stop()
        fresh_server.start()
        for agent in (current, with_handshake):
            assert note_ids(await agent.context(project=project, query="refunds")) == [saved]
