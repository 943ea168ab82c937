import json

import pytest

from cully.shared.cached import MOST_CACHED_NOTES


def cache(desk):
    return "".join(path.read_text() for path in desk.machine.cully_home.glob("servers/*/*/briefs/*"))


def elsewhere(desk):
    folder = desk.machine.repository("api", f"{desk.project}-api")
    desk.machine.cully("enable", cwd=folder)
    return desk.session(folder=folder)


CALLS = {
    "a start elsewhere": lambda desk: elsewhere(desk).start(),
    "a prompt elsewhere": lambda desk: elsewhere(desk).prompt(),
    "a call": lambda desk: desk.session().before("cully_log", project=desk.project, summary="Done"),
    "a command": lambda desk: desk.machine.cully("list", "--project=other", check=False),
    "a command that fails": lambda desk: desk.machine.cully("get", "n_000000000000", check=False),
    "status": lambda desk: desk.machine.cully("status", check=False),
}


@pytest.mark.parametrize("client", CALLS)
def test_any_call_takes_withdrawn_and_edited_notes_out_of_the_cache(desk, ben, client):
    words = ("Erased", "Retracted", "Hidden", "Reworded", "Kept")
    erased, retracted, hidden, reworded, _ = (ben.save(desk.project, f"{word} advice") for word in words)
    desk.session().start()
    assert all(f"{word} advice" in cache(desk) for word in words)
    ben.call("DELETE", f"/notes/{erased['id']}")
    ben.change(retracted, status="retracted", reason="Wrong")
    ben.change(hidden, visibility="private")
    ben.change(reworded, summary="Other words")
    CALLS[client](desk)
    assert [word for word in words if f"{word} advice" in cache(desk)] == ["Kept"]


@pytest.mark.parametrize("client", ["a call", "a command", "status"])
def test_a_disabled_readers_cache_goes_whole(desk, server, client):
    desk.member.save(desk.project, "Team plans")
    desk.session().start()
    assert "Team plans" in cache(desk)
    server.admin.call("PATCH", f"/members/{desk.member.name}", json={"disabled": True})
    CALLS[client](desk)
    assert cache(desk) == ""


def test_a_reader_who_loses_the_project_keeps_neither_its_notes_nor_their_count(desk, server, ben):
    ben.save(desk.project, "Team plans")
    ben.save(desk.project, "Ask legal", type="action")
    desk.session().start()
    assert "Team plans" in cache(desk) and "1 action" in cache(desk)
    server.admin.call("POST", "/projects/restrict", json={"project": desk.project, "members": [ben.name]})
    CALLS["a command"](desk)
    assert "Team plans" not in cache(desk) and "action" not in cache(desk)


def test_no_brief_is_kept_that_a_call_has_no_room_to_check(desk):
    desk.member.save(desk.project, "Team plans")
    desk.session().start()
    (own,) = desk.machine.cully_home.glob("servers/*/*/briefs/*")
    notes = [{"id": f"n_{number:012}"} for number in range(MOST_CACHED_NOTES + 1)]
    own.with_name("crowded").write_text(
        json.dumps({"parts": [{"kind": "own", "lines": ["Unchecked"]}], "notes": notes})
    )
    CALLS["a command"](desk)
    assert "Team plans" in cache(desk) and "Unchecked" not in cache(desk)


def test_a_brief_that_was_cached_as_text_is_replaced(desk):
    desk.member.save(desk.project, "Team plans")
    desk.session().start()
    (own,) = desk.machine.cully_home.glob("servers/*/*/briefs/*")
    for path in (own, own.with_name("other")):
        path.write_text(json.dumps({"text": "Unchecked", "notes": []}))
    assert "Team plans" in desk.session().start()
    assert "Team plans" in cache(desk) and "Unchecked" not in cache(desk)


def test_signing_out_empties_the_cache(desk):
    desk.member.save(desk.project, "Team plans")
    desk.session().start()
    assert "Team plans" in cache(desk)
    desk.machine.cully("logout", "--keep-token")
    assert cache(desk) == ""


def test_the_cached_brief_follows_the_branch(desk, ben):
    def start_on(branch):
        desk.machine.git(desk.repository, "switch", "--quiet", "-C", branch)
        return desk.session().start()

    for branch in ("retries", "hotfix"):
        ben.save(desk.project, f"Work on {branch}", next_step=f"Finish {branch}", checkout={"branch": branch})
        start_on(branch)
    desk.relay.down()
    back, new = start_on("retries"), start_on("new")
    assert "The work on this branch" in back and "next: Finish retries" in back and "Finish hotfix" not in back
    assert "Cached on another branch" in new and "Work on hotfix" in new and "this branch" not in new


def test_a_step_that_a_later_handoff_has_ended_leaves_the_cache(desk):
    desk.member.save(desk.project, "Began the export", task="Export", next_step="Stream the rows")
    assert "next: Stream the rows" in desk.session().start()
    desk.machine.cully("log", "They are streamed", "--task", "Export", "--next", "Zip them", cwd=desk.repository)
    desk.relay.down()
    cached = desk.session().start()
    assert "Began the export" in cached and "has since moved on" in cached and "Stream the rows" not in cached
