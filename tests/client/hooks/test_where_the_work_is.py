"""Two members' machines, with real git, hooks and a server, and one repository between them."""

import json

import pytest

from harness.relay import Relay
from tests.support.desks import Desk
from tests.support.hosted import Clone, code, host

STEP = "Open the PR"
ELSEWHERE = "On branch coupons, not in your checkout."


@pytest.fixture
def writer(desk, tmp_path):
    host(desk.machine, tmp_path / "hosted", desk.project)
    clone = Clone(desk.machine, desk.repository)
    clone.write("cart.py", code("cart"))
    clone.commit()
    clone.push()
    clone.branch("coupons")
    clone.add("cart.py", code("coupon"))
    return clone


@pytest.fixture
def other(server, ben, project, tmp_path, installation):
    made = Desk(tmp_path / "other", ben, project, Relay(server), installation)
    yield made
    made.relay.down()


@pytest.fixture
def reader(other, writer, tmp_path):
    host(other.machine, tmp_path / "hosted", other.project)
    clone = Clone(other.machine, other.repository)
    clone.git("fetch")
    clone.git("switch", "--force-create", "main", "origin/main")
    return clone


@pytest.fixture
def note(desk, writer, reader):
    """Saved by an agent before its work is committed and pushed."""
    session = desk.session()
    session.edit("cart.py")
    arguments = session.rewritten("cully_log", project=desk.project, summary="Coupons apply", next_step=STEP)
    saved = desk.member.call("POST", "/notes", json=arguments)
    writer.commit()
    writer.push()
    return saved


def bridge(desk, tool, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    reply = desk.machine.cully("mcp", cwd=desk.repository, stdin=json.dumps(call) + "\n").stdout.splitlines()[0]
    result = json.loads(reply)["result"]
    assert "_meta" not in result
    return result["content"][0]["text"]


def thread(desk, note):
    return desk.member.call("GET", f"/notes/{note['id']}")["thread"]


def briefs_asked(desk):
    return desk.relay.received.count(b"POST /api/v1/brief ")


def test_a_teammate_on_main_is_told_everywhere_that_the_work_is_on_its_branch(other, reader, note):
    def cully(*arguments, folder=other.repository):
        return other.machine.cully(*arguments, cwd=folder).stdout

    assert f"\n{ELSEWHERE}\n> " in cully("context") and f"Where          {ELSEWHERE}" in cully("get", note["id"])
    assert "\ton coupons, not here\t" in cully("list")
    for tool in ("cully_context", "cully_list"):
        assert ELSEWHERE in bridge(other, tool, project=other.project)
    assert ELSEWHERE in bridge(other, "cully_get", id=note["id"])
    elsewhere = other.machine.repository("another", "example.com/another/project")
    assert "your checkout" not in cully("context", "-p", other.project, folder=elsewhere)


def test_the_brief_and_the_cached_brief_are_labelled_by_the_checkout_as_it_is(other, writer, reader, note):
    reader.branch("coupons")
    assert ELSEWHERE in other.session().start()
    other.relay.down()
    reader.git("pull", "origin", "coupons")
    cached = other.session().start()
    assert "This brief is cached" in cached and "On branch coupons, in your checkout." in cached and STEP in cached
    writer.squash("coupons")
    reader.git("fetch")
    cached = other.session().start()
    assert "Merged into main, in your checkout." in cached and STEP not in cached


def test_a_squash_ends_the_step_for_others_and_its_revert_is_told_until_it_is_back(desk, other, writer, reader, note):
    other.session().start()
    assert (briefs_asked(other), thread(other, note)["state"]) == (1, "open")
    squashed = writer.squash("coupons")
    reader.git("pull", "--prune")
    assert STEP not in other.session().start()
    assert (briefs_asked(other), thread(other, note)["merged_into"]) == (3, "main")
    opened = bridge(other, "cully_get", id=note["id"])
    assert "Merged into main, in your checkout." in opened and opened.lower().count("merged") == 1

    writer.git("revert", "--no-edit", squashed)
    writer.push()
    other.session().start()
    assert (briefs_asked(other), thread(other, note)["reverted"]) == (4, False)
    desk.session().start()
    assert thread(other, note)["reverted"] and "Merged into main, then reverted" in bridge(other, "cully_list")

    reader.git("pull")
    writer.git("revert", "--no-edit", "HEAD")
    writer.push()
    desk.session().start()
    other.session().start()
    assert not thread(other, note)["reverted"] and "reverted" not in bridge(other, "cully_list")
    assert desk.faults() == other.faults() == []


@pytest.mark.parametrize("command", ["threads", "brief"])
def test_the_board_and_the_printed_brief_find_a_merge_too(other, writer, reader, note, command):
    assert STEP in other.machine.cully("threads", cwd=other.repository).stdout
    writer.squash("coupons")
    reader.git("fetch")
    assert STEP not in other.machine.cully(command, cwd=other.repository).stdout
    assert thread(other, note)["state"] == "merged"


def test_a_viewers_board_has_no_step_of_work_that_they_see_merged(server, other, writer, reader, note):
    server.admin.call("PATCH", f"/members/{other.member.name}", json={"role": "viewer"})
    writer.squash("coupons")
    reader.git("fetch")
    board, whole = (other.machine.cully("threads", *more, cwd=other.repository).stdout for more in ([], ["--all"]))
    assert board == "" and whole.startswith("Merged (1)") and STEP not in whole
    assert thread(other, note)["state"] == "open"


@pytest.mark.parametrize("contact", ["start", "prompt"])
def test_on_a_slow_link_the_step_is_dropped_and_the_merge_goes_with_the_next_contact(
    other, writer, reader, note, contact
):
    writer.squash("coupons")
    reader.git("pull")
    reader.branch("coupons")
    other.machine.limit(NETWORK_SECONDS=3)
    other.relay.connect_seconds = 1.6
    session = other.session()
    brief = session.start()
    assert "Coupons apply" in brief and "Merged into main, in your checkout." in brief and STEP not in brief
    assert (briefs_asked(other), thread(other, note)["state"]) == (1, "open")
    other.relay.connect_seconds = 0
    getattr(session, contact)()
    assert thread(other, note)["state"] == "merged" and briefs_asked(other) == 1 + (contact == "start")


def test_a_note_is_placed_alike_by_a_hook_the_command_the_bridge_and_the_queue(desk, writer):
    writer.git("remote", "rename", "origin", "upstream")
    writer.git("remote", "add", "origin", f"https://{desk.project}-fork.git")
    session = desk.session()
    session.edit("cart.py")
    desk.member.call("POST", "/notes", json=session.rewritten("cully_log", project=desk.project, summary="Hook"))
    desk.machine.cully("log", "Command", cwd=desk.repository)
    bridge(desk, "cully_log", project=desk.project, summary="Bridge", checkout={"branch": "made-up"})
    desk.relay.down()
    assert "queued" in bridge(desk, "cully_log", project=desk.project, summary="Queued by the bridge")
    session.save_failed(project=desk.project, summary="Queued by a hook")
    writer.git("switch", "--discard-changes", "main")
    desk.relay.up()
    desk.machine.cully("list", cwd=desk.repository)
    names = ("branch", "commit", "remote", "on_trunk", "files", "work")
    first, *others = ({name: note[name] for name in names} for note in desk.notes())
    assert others == [first] * 4
    assert [first[name] for name in ("branch", "remote", "on_trunk")] == ["coupons", f"{desk.project}-fork", False]
    assert len(first["work"]["added"]["cart.py"]) == 24 and b"coupon step" not in desk.relay.received


def test_a_hotfix_gets_its_own_failing_check_and_not_that_of_the_branch_before_it(desk, writer):
    def added_checks(summary):
        arguments = session.rewritten("cully_log", project=desk.project, summary=summary)
        saved = desk.member.call("POST", "/notes", json=arguments)
        session.saved(**arguments)
        return [check["command"] for check in saved["checks"]]

    session = desk.session()
    session.edit("cart.py")
    session.run("pytest", 1)
    assert added_checks("Coupons") == ["pytest"]
    writer.commit()
    writer.git("switch", "--create", "hotfix", "main")
    session.run("mypy", 1)
    writer.write("pay.py", code("pay"))
    session.edit("pay.py")
    assert added_checks("Hotfix") == ["mypy"]


def test_the_command_sends_nothing_of_a_checkout_that_is_not_enabled_or_is_another_projects(desk, writer):
    desk.machine.cully("log", "Of another project", "-p", f"{desk.project}-api", cwd=desk.repository)
    desk.machine.cully("disable", cwd=desk.repository)
    desk.machine.cully("log", "Switched off", cwd=desk.repository)
    assert [note["branch"] for note in (*desk.notes(), *desk.notes(f"{desk.project}-api"))] == [None, None]


def test_a_report_names_the_sessions_folder_and_a_trunk_of_the_projects_own(desk, writer):
    writer.write(".cully.toml", 'trunks = ["coupons"]\n')
    writer.write("services/billing/app.py", "")
    desk.session(folder=desk.repository / "services/billing").start()
    sent = json.JSONDecoder().raw_decode(desk.relay.received.rpartition(b"\r\n\r\n")[2].decode())[0]["session"]
    assert (sent["folder"], sent["on_trunk"]) == ("services/billing", True)
