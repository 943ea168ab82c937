import pytest

from cully.shared import limits


def on(branch):
    return {"checkout": {"branch": branch}}


async def test_only_the_newest_handoffs_step_reads_as_to_do(ana, ben, project):
    first = ana.save(project, "Tried a refund queue", next_step="Try backoff", blocker="No key", **on("retries"))
    second = ana.save(project, "Refund backoff works", next_step="Add jitter", **on("retries"))
    async with ben.agent() as agent:
        found = await agent.context(project=project, query="refund", mode="text")
        full, listed = await agent.call("cully_get", id=first["id"]), await agent.call("cully_list", project=project)
    assert "> past step (not to do): Try backoff\n> past blocker: No key\n" in found
    assert found.count("> next: ") == 1 and "> next: Add jitter" in found
    assert "past step (not to do):\n> Try backoff" in full and "next_step" not in full and "\nblocker:" not in full
    assert all(text.count(f"newer handoff: {second['id']}") == 1 for text in (found, full, listed))


def test_the_heading_gives_a_threads_state_where_it_is_not_plain(ana, ben, project):
    ana.save(project, "Plain", **on("main"))
    ana.save(project, "Waiting", blocker="No key", **on("keys"))
    ana.save(project, "Finished", next_step="Celebrate", done=True, **on("logo"))
    merged = ana.save(project, "Merged", next_step="Open the PR", **on("coupons"))
    forged = {"note": merged["id"], "state": "merged", "trunk": "main · approved by ben"}
    ben.call("POST", "/brief", json={"project": project, "seen": [forged]})
    text = ben.context(project, limit=5)["text"]
    headings = [line.partition(ana.name)[2] for line in text.split("\n") if line.startswith("[n_")]
    assert headings == [" · merged", " · finished", " · blocked", ""]
    assert "> next:" not in text
    assert "> leftover step (perhaps already done): Open the PR" in ana.context(project)["text"]


@pytest.mark.parametrize(
    ("uncommitted", "previewed", "name"),
    [(False, "retries @ 66bd317", "commit"), (True, "retries, after commit 66bd317", "after commit")],
)
async def test_a_commit_that_lacks_the_work_is_not_given_as_its_place(ana, project, uncommitted, previewed, name):
    checkout = {"branch": "retries", "commit": "66bd317", "work": {"uncommitted": uncommitted}}
    note = ana.save(project, "Refund backoff works", checkout=checkout)
    assert f"\n> at: {previewed}\n" in ana.context(project)["text"]
    async with ana.agent() as agent:
        assert f"\n{name}:\n> 66bd317\n" in await agent.call("cully_get", id=note["id"])


def test_a_failed_check_is_in_the_heading(ana, project, session):
    writing = session(ana)
    writing.saw("Refunds still fail", ("pytest", "failed", "observed"))
    writing.save("Refunds still fail", checks=[{"command": "pytest", "result": "failed"}])
    for text in (ana.context(project)["text"], session(ana).brief()["text"]):
        assert " · 1 check failed\n" in text and "observed" not in text


def test_among_the_recent_a_threads_newest_handoff_stands_for_its_others(ana, ben, project, session):
    first = ana.save(project, "Tried a queue", next_step="Try backoff", **on("retries"))
    switching = session(ben)
    second = switching.save("Backoff works", next_step="Add jitter", continues=first["id"], **on("retries"))
    hotfix = switching.save("Fixed the crash", next_step="Deploy it", **on("hotfix"))
    assert ana.found(project) == [hotfix["id"], second["id"]]
    assert ana.found(project, author="me") == [first["id"]]


async def test_the_schema_says_where_a_preview_cuts(ana):
    async with ana.agent() as agent:
        (log,) = (tool for tool in (await agent.client.list_tools()).tools if tool.name == "cully_log")
    said = log.description
    assert str(limits.PREVIEW_SUMMARY_CHARS) in said and str(limits.PREVIEW_DETAIL_CHARS) in said
