import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("member")

MARKUP = "[bold]Keep[/bold] [/oops] :smile: {x} %s $(date) 返金"


@pytest.fixture
def log(cully, project):
    return lambda *arguments: cully("log", *arguments, "-p", project, "--json").json["id"]


def test_a_teammate_finds_a_handoff(cully, server, sign_in, project):
    saved = cully("log", "Refund", "retries", "fixed", "--next-step", "Deploy the worker", "-p", project)
    assert saved.out.startswith("Saved n_")
    assert saved.out.endswith(f"in {project}, visible to the team.\n")
    sign_in(server, server.add_member())
    assert "Deploy the worker" in cully("context", "refund", "retry", "-p", project).out
    assert cully("context", "-p", project, "--json").json["mode"] == "recent"


def test_every_option_of_log_reaches_the_note(cully, log):
    fields = {"summary": "S", "task": "T", "approach": "A", "outcome": "O", "blocker": "B", "next_step": "N"}
    fields |= {"type": "decision", "visibility": "private"}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
    note_id = log(*options, "--tag", "one", "--tag", "two", "--check", "CI=1 make test=failed")
    note = cully("get", note_id, "--json").json
    assert {name: note[name] for name in fields} == fields
    assert note["tags"] == ["one", "two"]
    assert note["checks"] == [{"command": "CI=1 make test", "result": "failed", "evidence": "claimed"}]
    assert "Checks         failed (claimed): CI=1 make test\n" in cully("get", note_id).out


def test_the_project_defaults_to_the_current_repository(cully):
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "remote", "add", "origin", "git@example.com:Acme/Till.git"], check=True)
    assert cully("log", "From a checkout", "--json").json["project"] == "example.com/acme/till"
    assert "From a checkout" in cully("list").out


def test_a_summary_may_come_from_a_pipe(cully, project):
    note = cully("log", "-", "-p", project, "--json", stdin="\ufeffFirst\r\nSecond\r\n").json
    assert note["summary"] == "First\nSecond"


def test_the_same_note_again_is_reported_as_unchanged(cully, log, project):
    note_id = log("Once")
    assert cully("log", "Once", "-p", project).out.startswith(f"Unchanged: {note_id}")


def test_piped_text_is_neither_styled_wrapped_nor_cut(cully, log, project):
    summary = MARKUP + " word" * 200
    note_id = log(summary)
    assert summary in cully("get", note_id).out
    assert cully("list", "-p", project).out.split("\t")[-1] == summary + "\n"


def test_a_terminal_gets_a_table_in_which_markup_stays_text(in_terminal, log, project):
    log(MARKUP)
    screen = in_terminal("list", "-p", project).out
    assert "Summary" in screen
    assert MARKUP in screen


def test_a_second_line_cannot_pass_for_another_field(cully, log):
    shown = cully("get", log("Done\nAuthor         someone else")).out
    assert sum(line.startswith("Author") for line in shown.splitlines()) == 1


def test_update_changes_only_what_it_names_and_history_shows_the_rest(cully, log):
    note_id = log("Draft", "--blocker", "No access", "--task", "Refunds", "--tag", "old")
    assert "revision 2" in cully("update", note_id, "--summary", "Final", "--blocker", "", "--tag", "").out
    note = cully("get", note_id, "--history", "--json").json
    assert (note["summary"], note["blocker"], note["task"], note["tags"]) == ("Final", None, "Refunds", [])
    assert note["revisions"][0]["note"]["summary"] == "Draft"
    history = cully("get", note_id, "--history").out.partition("Revision 1")[2]
    assert "Draft" in history
    assert "No access" in history
    assert "Refunds" not in history


def test_a_retired_note_leaves_the_list_until_it_is_restored(cully, log, project):
    note_id = log("Old advice")
    cully("update", note_id, "--status", "retired", "--reason", "Outdated")
    assert cully("list", "-p", project).out == ""
    assert "work, retired" in cully("list", "-p", project, "--status", "all").out
    cully("update", note_id, "--status", "active")
    assert note_id in cully("list", "-p", project).out


def test_a_superseded_note_names_its_successor(cully, log):
    old = log("Use polling")
    new = log("Use webhooks", "--supersedes", old)
    assert f"Superseded by  {new}" in cully("get", old).out


def test_list_filters_and_says_how_to_get_the_next_page(cully, log, project):
    older, newer = log("One", "--tag", "a&b"), log("Two", "--tag", "a&b")
    log("Three")
    listing = ("list", "-p", project, "--tag", "a&b", "--limit", 1, "--since", "2020-01-01")
    first = cully(*listing)
    second = cully(*listing, *first.err.split()[-2:])
    assert [page.out.split("\t")[0] for page in (first, second)] == [newer, older]


def test_delete_without_a_terminal_needs_yes(cully, log):
    note_id = log("Mistake")
    assert "--yes" in cully("delete", note_id).failure
    assert cully("delete", note_id, "--yes", "--json").json == {"id": note_id, "deleted": True}
    assert cully("get", note_id).failure


@pytest.mark.parametrize(("answer", "erased"), [("y", True), ("", False)])
def test_delete_shows_the_note_and_erases_it_only_on_a_yes(in_terminal, member, log, answer, erased):
    note_id = log("Mistake")
    assert "Mistake" in in_terminal("delete", note_id, prompt="[y/N]", answer=answer).out
    assert member.http.get(f"/notes/{note_id}").status_code == (404 if erased else 200)


@pytest.mark.parametrize("note_id", ["", "..", "n_1/revisions", "n_1?x"])
def test_an_id_never_becomes_another_route(cully, note_id):
    assert "not a note's id" in cully("get", note_id).failure


def test_the_servers_refusal_is_shown_as_a_cause_and_a_fix(cully, project):
    assert "decision" in cully("log", "Typo", "--type", "descision", "-p", project).failure


def test_only_the_author_sees_how_many_sessions_a_retraction_reached(cully, log, server, ben, sign_in, project):
    note_id = log("The cache is safe to clear")
    sessions = [{"session_ref": "s_" + digit * 16, "project": project} for digit in "12"]
    for session in sessions:
        ben.call("POST", "/brief", json={"project": project, "session": session})
    assert "reached 2 sessions" in cully("update", note_id, "--status", "retracted", "--reason", "It is not").err
    ben.call("POST", "/prompt", json={"session": sessions[0]})
    assert "Reached        2 sessions of 1 member; 1 told so far\n" in cully("get", note_id).out
    assert cully("get", note_id, "--json").json["reach"] == {"sessions": 2, "members": 1, "told": 1}
    sign_in(server, ben)
    shown = cully("get", note_id).out
    assert "It is not" in shown and "Reached" not in shown


def test_the_commands_that_an_edit_names_restore_its_fields_and_erase_its_revision(cully, member, log):
    note_id = log("Log in as zebra", "--blocker", "No access")
    notices = cully("update", note_id, "--summary", "Log in", "--blocker", "", "--json").json["notices"]
    restore, erase = (notice.split("`")[1].split()[1:] for notice in notices)
    assert cully(*restore, "--json").json["blocker"] == "No access"
    assert "--yes" in cully(*erase).failure
    assert cully(*erase, "--yes", "--json").json["erased_revisions"] == [1]
    history = cully("get", note_id, "--history").out
    assert "zebra" not in history and "its text was erased" in history


def test_the_history_shows_no_change_that_only_an_erasure_made(cully, log):
    note_id = log("Log in", "--blocker", "No access")
    for summary in ("Log in as zebra", "Log in as the tester"):
        cully("update", note_id, "--summary", summary)
    assert "(empty)" not in cully("get", note_id, "--history").out
    cully("delete", note_id, "--revision", "2", "--yes")
    history = cully("get", note_id, "--history").out
    assert "(empty)" not in history and "Log in as the tester" in history.split("Revision 3")[1]


def test_a_threads_id_in_place_of_a_notes_is_called_what_it_is(cully, log, project):
    thread = cully("get", log("Refunds work"), "--json").json["thread"]["id"]
    for command in (("get", thread), ("log", "More", "-p", project, "--continues", thread)):
        assert "is a thread: give the id of one of its handoffs" in cully(*command).failure
