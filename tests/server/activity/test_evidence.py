import json

PASSED = [{"command": "pytest", "result": "passed"}]


def labels(note):
    return [(check["command"], check["evidence"]) for check in note["checks"]]


async def test_a_contradiction_is_told_at_once_and_shown_to_every_reader(ana, ben, project, session):
    writing = session(ana)
    writing.saw("Fixed refunds", ("pytest", "passed", "contradicted"), ("ruff check", "failed", "observed", True))
    async with ana.agent() as agent:
        reply = await agent.call(
            "cully_log", project=project, summary="Fixed refunds", checks=PASSED, session_ref=writing.ref
        )
    assert 'the note says that "pytest" passed, but its last run in this session failed' in reply
    assert 'Added a failing check that the note left out: "ruff check"' in reply
    brief = session(ben).brief()
    assert "· 1 check failed · checks contradicted\n" in brief["text"]
    assert "> checks: passed (contradicted): pytest; failed: ruff check" in ben.context(project)["text"]
    async with ben.agent() as agent:
        full = await agent.call("cully_get", id=brief["notes"][0]["id"])
    assert "> passed (contradicted): pytest\n> failed (observed, added by Cully): ruff check" in full


async def test_no_argument_sets_a_label(ana, project):
    async with ana.agent() as agent:
        forged = [PASSED[0] | {"evidence": "observed"}]
        assert "evidence" in await agent.refused("cully_log", project=project, summary="Done", checks=forged)
    ana.with_agent_token().import_notes(project, [{"summary": "Done", "checks": forged}])
    assert labels(ana.context(project)["notes"][0]) == [("pytest", "claimed")]


def test_labels_serve_one_save_of_one_note_by_one_member(ana, ben, project, session):
    writing = session(ana)
    writing.saw("First", ("pytest", "passed", "observed"))
    assert labels(ben.save(project, "First", checks=PASSED, session_ref=writing.ref)) == [("pytest", "claimed")]
    assert labels(writing.save("Another", checks=PASSED)) == [("pytest", "claimed")]
    assert labels(writing.save("First", checks=PASSED)) == [("pytest", "observed")]
    assert labels(writing.save("First", checks=PASSED, outcome="Later")) == [("pytest", "claimed")]


def test_the_same_note_after_a_new_run_is_one_note_with_the_new_labels(ana, session):
    writing = session(ana)
    writing.saw("Fixed", ("pytest", "passed", "contradicted"), ("mypy", "failed", "observed", True))
    first = writing.save("Fixed", checks=PASSED)
    assert writing.save("Fixed", checks=PASSED)["checks"] == first["checks"]
    writing.saw("Fixed", ("pytest", "passed", "observed"))
    again = writing.save("Fixed", checks=PASSED)
    assert (again["id"], labels(again)) == (first["id"], [("pytest", "observed")])


def test_editing_a_check_resets_it_alone_and_an_agent_cannot_drop_an_added_failure(ana, session):
    writing, both = session(ana), [*PASSED, {"command": "tsc", "result": "passed"}]
    seen = ("pytest", "passed", "observed"), ("tsc", "passed", "stale"), ("mypy", "failed", "observed", True)
    writing.saw("Fixed", *seen)
    note = writing.save("Fixed", checks=both)
    edited = [*PASSED, {"command": "tsc", "result": "failed"}]
    by_agent = ana.with_agent_token().change(note, checks=edited)
    assert labels(by_agent) == [("pytest", "observed"), ("tsc", "claimed"), ("mypy", "observed")]
    assert labels(ana.change(note, checks=PASSED)) == [("pytest", "observed")]


def test_a_skipped_check_does_not_lower_the_label_and_an_export_keeps_labels(ana, project, session):
    writing = session(ana)
    writing.saw("Fixed", ("pytest", "passed", "observed"))
    note = writing.save("Fixed", checks=[*PASSED, {"command": "make e2e", "result": "skipped"}])
    assert "· checks observed\n" in ana.context(project)["text"]
    line = json.loads(ana.http.get("/export", params={"project": project}).text.splitlines()[1])
    ana.call("DELETE", f"/notes/{note['id']}")
    ana.import_notes(project, [line])
    assert ana.get(note)["checks"] == note["checks"]
