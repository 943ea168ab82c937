import asyncio
from datetime import timedelta

from cully_server.identity import token_store
from cully_server.identity.project_lookup import ProjectLookup
from harness.postgres import connected


def test_a_call_asks_for_its_project_once_and_the_end_of_a_name_stays_a_name_of_its_own(server, ana, project):
    ana.save(project, "Refunds retry twice")
    ((token_id,),) = server.sql(
        "SELECT t.id FROM tokens t JOIN members m ON m.id = member_id WHERE m.name = $1", ana.name
    )
    short, statements = project.rpartition("/")[2], []

    async def look_up(connection):
        lookup = ProjectLookup((await token_store.by_id(connection, token_id, timedelta())).caller)
        with connection.query_logger(statements.append):
            assert await lookup.among_sessions(connection, project) == project
            await asyncio.sleep(0)  # the logger is called from the loop
            first = len(statements)
            assert (await lookup.find(connection, project)).name == project
            assert await lookup.within_reach(connection, project) == project
            await asyncio.sleep(0)
        assert len(statements) == first > 0
        assert (await lookup.find(connection, short)).name == project
        assert await lookup.among_sessions(connection, short) == short

    connected(server.direct_url, look_up)
