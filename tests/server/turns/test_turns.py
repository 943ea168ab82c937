from concurrent.futures import ThreadPoolExecutor

import pytest

from cully.shared import limits

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
REPLY = "The export now streams its rows.\r\n\r\nIt held every invoice in memory, which the zeppelin worker lacks."
SESSION = "s_" + "a" * 16


def send(member, project, reply=REPLY, **fields):
    return member.call("POST", "/turns", json={"project": project, "reply": reply, **fields})


def brief(member, project):
    return member.call("POST", "/brief", json={"project": project})


def test_a_turn_is_its_authors_private_episodic_note(ana, ben, project):
    kept = send(ana, project, prompt="Why does the export die?", model="small-1", source="gateway")
    note = ana.get(kept)
    assert (kept["kept"], note["visibility"], note["kind"], note["status"]) == (True, "private", "episodic", "active")
    assert (note["summary"], note["task"]) == ("The export now streams its rows.", "Why does the export die?")
    assert (note["written_by"], note["source"]) == ("small-1", "gateway")
    assert ana.found(project, "zeppelin", mode="text") == ana.found(project) == [kept["id"]]
    assert ben.http.get(f"/notes/{kept['id']}").status_code == 404


@pytest.mark.parametrize(("prompt", "reply"), [("hi", "Hello! How can I help you today?"), ("Read it. " * 20, " ")])
def test_a_turn_that_says_too_little_is_not_kept(ana, project, prompt, reply):
    assert send(ana, project, reply, prompt=prompt) == {"kept": False, "id": None, "reason": "too_short", "notices": []}
    assert project not in str(ana.call("GET", "/projects"))


def test_a_turn_that_is_sent_many_times_at_once_is_kept_once_for_each_member(ana, ben, project):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda reply: send(ana, project, reply), [REPLY, REPLY.replace("\r", "")] * 3))
    assert sorted(str(answer["reason"]) for answer in answers) == ["None"] + ["duplicate"] * 5
    assert len({answer["id"] for answer in answers}) == 1
    assert send(ben, project)["kept"]


def test_a_long_turn_keeps_both_ends_and_no_part_of_a_secret_at_a_cut(server, ana, project):
    for shift in range(0, 45, 11):
        text = f"Start{'.' * shift} " + f"{KEY} " * 2_000 + "The end."
        note = ana.get(send(ana, project, text, prompt=text))
        assert len(note["outcome"]) <= limits.TURN_REPLY_CHARS and len(note["task"]) <= limits.TURN_PROMPT_CHARS
        assert note["outcome"].startswith("Start") and note["outcome"].endswith("The end.")
        assert "a1B2" not in str(note) and "G7h8" not in str(note)
    refused = ana.http.post("/turns", json={"project": project, "reply": "x" * (limits.TURN_CHARS + 1)})
    assert refused.status_code == 400 and "200,000" in refused.text


def test_a_stream_of_turns_hides_no_handoff_and_counts_as_none(server, ana, ben, project):
    handoffs = [ben.save(project, f"Step {n} of the import is done")["id"] for n in range(4)]
    handoffs.append(ana.save(project, "Fixed the export", session_ref=SESSION)["id"])
    before = ana.call("GET", "/stats", params={"project": project})["handoffs"]
    turns = [send(ana, project, f"{n}. {REPLY}", session_ref=SESSION)["id"] for n in range(7)]
    assert [note["id"] for note in brief(ana, project)["notes"]] == handoffs[::-1]
    assert ana.found(project, limit=3) == [turns[-1], handoffs[-1], handoffs[-2]]
    assert ana.call("GET", "/stats", params={"project": project})["handoffs"] == before
    later = send(ana, project, f"In another session. {REPLY}")
    assert [note["id"] for note in brief(ana, project)["notes"]] == [later["id"], *handoffs[::-1]]


def test_someone_with_turns_alone_starts_with_the_last_one(ana, ben, project):
    handoff = ben.save(project, "The import is done")
    last = [send(ana, project, f"{n}. {REPLY}") for n in range(2)][-1]
    assert [note["id"] for note in brief(ana, project)["notes"]] == [last["id"], handoff["id"]]
    assert "turn" not in brief(ben, project)["text"]


def test_a_turn_that_repeats_a_note_ranks_after_it(server, ana, project):
    note = ana.save(project, "The staging database listens on port 6543, behind the connection pooler", type="fact")
    prompt = "Which port does the staging database listen on?"
    reply = "The staging database listens on port 6543. It sits behind the connection pooler, so use that port."
    turn = ana.call("POST", "/turns", json={"project": project, "prompt": prompt, "reply": reply})
    server.wait_indexed()
    assert ana.found(project, prompt) == [note["id"], turn["id"]]
