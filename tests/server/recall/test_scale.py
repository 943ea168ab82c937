import asyncio

import asyncpg
import pytest

from cully_server.search import clusters
from harness.servers import wait_for
from tests.support.crowds import Crowd


@pytest.fixture(scope="module")
def crowd(new_module_server):
    return Crowd(new_module_server().start())


@pytest.mark.slow
def test_five_notes_are_all_found_among_twenty_thousand_nearer_ones_in_other_projects(crowd):
    assert crowd.small_project_among_nearer_ones() == 5


@pytest.mark.slow
def test_a_large_project_gets_clusters_that_find_what_an_exact_scan_would(crowd):
    assert crowd.recall_in_a_large_project() >= 0.98
    # For all ten searches, and so by the plan that is kept after five.
    used = "SELECT FROM pg_stat_user_indexes WHERE starts_with(indexrelname, 'note_clusters_') AND idx_scan >= 10"
    crowd.wait_until(used)


@pytest.mark.slow
def test_anothers_private_notes_do_not_crowd_out_the_nominees(crowd):
    member = crowd.server.add_member()
    crowd.fill("crowded", 1_600, spread=1.0)
    crowd.fill("crowded", 400, spread=0.1, private=True)
    crowd.wait_for_clusters("crowded")
    found = member.context("crowded", crowd.QUERY, mode="semantic", limit=5)["notes"]
    assert [note["visibility"] for note in found] == ["team"] * 5


@pytest.mark.slow
def test_common_terms_still_score_when_only_the_rare_ones_nominate(crowd):
    admin = crowd.server.admin
    common = "alpha bravo charlie delta echo foxtrot golf hotel india juliet"
    admin.import_notes("wordy", [{"summary": f"{common} n{n}", "type": "fact"} for n in range(1_000)])
    both = admin.save("wordy", "zebra golf hotel india juliet", date="2020-01-01")
    admin.save("wordy", "zebra quokka")
    decision = admin.save("wordy", "juliet", type="decision")
    admin.import_notes("wordy", [{"summary": f"filler{n}"} for n in range(500)])
    crowd.server.sql("DELETE FROM index_jobs")
    assert admin.found("wordy", f"zebra {common}", mode="text", type="work")[0] == both["id"]
    assert both["id"] in admin.found("wordy", f"zebra {common}", mode="text", limit=5)
    assert admin.found("wordy", common, mode="text", type="decision") == [decision["id"]]


@pytest.mark.slow
def test_a_search_of_all_projects_uses_the_shared_clusters_and_keeps_to_what_the_caller_may_see(crowd):
    query = "The coffee machine leaks on Mondays"
    centres, member = [crowd.really_embedded(query)[1]], crowd.server.add_member()
    if not crowd.server.sql("SELECT FROM term_totals HAVING sum(notes) >= 10000"):
        crowd.fill("bulk", 10_000, spread=3)
    own, _ = crowd.fill("kitchen", 4, spread=0.8, centres=centres)
    crowd.fill("kitchen", 50, spread=0.2, centres=centres, private=True)
    shared = "pg_stat_user_indexes JOIN pg_index USING (indexrelid) WHERE indexrelname ~ '^note_clusters_0_'"
    crowd.wait_until(f"SELECT FROM {shared} AND indisvalid")
    found = member.found(None, query, mode="semantic", limit=5, all_projects=True)
    assert sorted(found[1:]) == sorted(own)
    crowd.wait_until(f"SELECT FROM {shared} AND idx_scan > 0")


@pytest.mark.slow
def test_clusters_are_made_from_embedded_notes_and_anew_when_those_have_grown(crowd):
    server = crowd.server
    crowd.fill("growing", clusters.LARGE_NOTES, spread=1.0)
    ((project_id,),) = server.sql("SELECT id FROM projects WHERE name = 'growing'")

    def made_from():
        query = "SELECT relname FROM pg_class WHERE starts_with(relname, $1)"
        return [int(name.rpartition("_")[2]) for (name,) in server.sql(query, f"note_clusters_{project_id}_")]

    async def wanted():
        connection = await asyncpg.connect(server.direct_url)
        try:
            return [each.project_id for each, _ in await clusters.wanted(connection, crowd.model)]
        finally:
            await connection.close()

    crowd.wait_for_clusters("growing")
    server.sql(
        """INSERT INTO index_jobs (note_seq, project_id, backlog, run_at)
           SELECT seq, project_id, true, 'infinity' FROM notes WHERE project_id = $1 LIMIT 1""",
        project_id,
    )
    crowd.fill("growing", clusters.LARGE_NOTES, spread=1.0, private=True)
    assert project_id not in asyncio.run(wanted()) and made_from() == [1_500]
    server.sql("DELETE FROM index_jobs WHERE project_id = $1", project_id)
    wait_for(lambda: made_from() == [3_000], "the new clusters, and the end of the old")


@pytest.mark.slow
def test_a_prompt_weighs_a_decision_from_behind_hundreds_of_nearer_handoffs(crowd):
    admin, prompt = crowd.server.admin, "Why were buyers billed double?"
    handoffs, _ = crowd.fill("billing", 300, spread=0.1, centres=[crowd.really_embedded(prompt)[1]])
    # So that they only stand in the way, and take none of the places that are explained.
    crowd.server.sql("UPDATE notes SET status = 'retracted' WHERE id = ANY($1)", handoffs)
    decision = admin.save("billing", "Customers get charged twice when a payment is retried", type="decision")
    crowd.server.wait_indexed()
    weighed = admin.call("POST", "/explain", json={"project": "billing", "query": prompt})["weighed"]
    assert [each["note"]["id"] for each in weighed] == [decision["id"]]


@pytest.mark.slow
def test_a_models_name_stays_text_in_a_statement(crowd):
    for model in ("it's", "ends\\", "\\' OR true --"):
        rows = clusters.rows_of(clusters.Clusters(clusters.SHARED, False, "", 0), model)
        named = "unnest(ARRAY[$1, 'other']) model, (SELECT false AS imported) shelf"
        assert [found for (found,) in crowd.server.sql(f"SELECT model FROM {named} WHERE {rows}", model)] == [model]
