def test_a_retraction_is_told_once_to_each_session_that_was_given_the_note(ana, ben, project, session):
    note = ana.save(project, "The cache is safe to delete")
    briefed, searched, untouched = session(ben), session(ben), session(ben)
    briefed.brief()
    ben.context(project, "cache", session_ref=searched.ref)
    retracted = ana.change(note, status="retracted", reason="It holds the signing keys")
    assert "It had reached 2 sessions; each that is still running is told at its next prompt." in retracted["notices"]
    told = briefed.prompt(cached=[note["id"]])
    assert "Retracted as wrong" in told["text"]
    assert "> reason: It holds the signing keys" in told["text"]
    assert told["withdrawn"] == [note["id"]]
    assert briefed.prompt()["text"] == untouched.prompt()["text"] == ""
    assert ana.call("GET", f"/notes/{note['id']}/reach") == {"sessions": 2, "members": 1, "told": 1}
    assert ben.http.get(f"/notes/{note['id']}/reach").status_code == 403


async def test_the_next_tool_call_brings_the_successor_but_not_to_the_session_that_wrote_it(ana, ben, project, session):
    old = ana.save(project, "Use Redis")
    reading, writing = session(ben), session(ana)
    async with ben.agent() as reader, ana.agent() as writer:
        await reader.call("cully_get", id=old["id"], session_ref=reading.ref)
        await writer.call("cully_list", project=project, session_ref=writing.ref)
        saved = await writer.call(
            "cully_log", project=project, summary="Use PostgreSQL", supersedes=old["id"], session_ref=writing.ref
        )
        assert "no longer hold" not in saved
        first = await reader.call("cully_list", project=project, type="fact", session_ref=reading.ref)
        assert f"{old['id']} was replaced by:" in first
        assert "> Use PostgreSQL" in first
    assert reading.prompt()["text"] == writing.prompt()["text"] == ""


def test_a_reply_that_never_arrived_is_told_again(ana, project, session):
    note, reading = ana.save(project, "Wrong"), session(ana)
    reading.brief()
    ana.change(note, status="retracted", reason="No")
    assert note["id"] in reading.prompt(call=7)["text"]
    assert note["id"] in reading.prompt(call=8, missed=[7])["text"]
    assert reading.prompt(call=9, missed=[7])["text"] == ""


def test_a_note_that_became_private_is_not_told(ana, ben, project, session):
    note, reading = ana.save(project, "Shared by mistake"), session(ben)
    reading.brief()
    ana.change(note, visibility="private", status="retracted", reason="A private reason")
    reply = reading.prompt(cached=[note["id"]])
    assert (reply["text"], reply["withdrawn"]) == ("", [note["id"]])
    assert ana.call("GET", f"/notes/{note['id']}/reach")["told"] == 0


async def test_many_retractions_are_bounded_and_all_named(ana, project, session):
    notes, reading = [ana.save(project, f"Claim {n} " + "word " * 900) for n in range(12)], session(ana)
    async with ana.agent() as agent:
        await agent.call("cully_list", project=project, session_ref=reading.ref)
    for note in notes:
        ana.change(note, status="retracted", reason="wrong " * 80)
    text = reading.prompt()["text"]
    assert len(text) < 3_000
    assert all(note["id"] in text for note in notes)


def test_a_delivery_keeps_no_query(server, ana, project, session):
    ana.save(project, "Refunds retry once")
    assert ana.found(project, "refunds zebrafish", session_ref=session(ana).ref)
    assert server.tables_holding("zebrafish") == []


def test_an_erasure_is_told_once_and_by_id_alone(server, ana, ben, project, session):
    wrong, leaked = ana.save(project, "Wombats keep the cache"), ana.save(project, "Quokkas hold the keys")
    hidden, reading = ana.save(project, "Shared by mistake"), session(ben)
    reading.brief()
    ana.change(wrong, status="retracted", reason="They never did")
    ana.change(hidden, visibility="private")
    for note in (wrong, leaked, hidden):
        ana.call("DELETE", f"/notes/{note['id']}")
    told = reading.prompt(call=7)["text"]
    assert f"do not rely on them or repeat them: {', '.join(sorted([wrong['id'], leaked['id']]))}." in told
    assert "Wombats" not in told and server.tables_holding("Quokkas hold") == []
    assert reading.prompt(call=8, missed=[7])["text"] == told
    assert reading.prompt()["text"] == session(ben).prompt()["text"] == ""
