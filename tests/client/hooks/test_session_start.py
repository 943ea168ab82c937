import os
import time
from datetime import timedelta

from harness.servers import note_ids

AGENTS = ("claude-code", "codex", "cursor")


def test_every_agent_gets_the_brief_at_the_start_and_after_compaction(desk, ben):
    assert "\n" not in desk.session().start()
    ben.save(desk.project, "Refunds retry once", next_step="Add jitter", people=[desk.member.name])
    for agent in AGENTS:
        session = desk.session(agent)
        assert "> next: Add jitter" in session.start() == session.start("compact")
    assert desk.faults() == []


def test_a_worktree_a_subfolder_and_a_second_clone_are_one_project(desk):
    note = desk.member.save(desk.project, "Shared")
    desk.machine.git(desk.repository, "worktree", "add", "--quiet", "../tree")
    (desk.repository / "src").mkdir()
    clone = desk.machine.repository("other", f"git@{desk.project.replace('/', ':', 1)}.git", commit=False)
    for folder in (desk.machine.home / "tree", desk.repository / "src", clone):
        assert note_ids(desk.session(folder=folder).start()) == [note["id"]]


def test_a_repository_without_a_remote_works_once_it_is_enabled_and_needs_no_git(desk):
    folder = desk.machine.repository("scratch", commit=False)
    assert desk.session(folder=folder).start() is None
    desk.machine.cully("enable", cwd=folder)
    desk.machine.cully("log", "A local note", cwd=folder)
    (desk.machine.home / "bin").mkdir()
    (desk.machine.home / "bin/sh").symlink_to("/bin/sh")
    desk.machine.environment["PATH"] = str(desk.machine.home / "bin")
    assert "A local note" in desk.session(folder=folder).start()


def test_a_slow_or_absent_server_gives_the_cached_brief_with_its_age(desk):
    desk.member.save(desk.project, "Cached handoff")
    fresh = desk.session().start()
    (cached,) = desk.machine.cully_home.glob("servers/*/*/briefs/*")
    os.utime(cached, (0, time.time() - 3.5 * 3600))
    desk.relay.hanging = True
    desk.machine.limit(NETWORK_SECONDS=0.2)
    slow = desk.session().start()
    desk.machine.limit()
    desk.relay.down()
    assert slow == desk.session().start()
    assert slow.endswith(fresh) and "cached, 3 hours old" in slow
    assert "did not answer in time" in desk.faults()[0] and "Cannot reach" in desk.faults()[1]


def test_an_absent_server_is_not_reported_as_an_empty_project(desk):
    desk.relay.down()
    assert "did not answer, so there is no brief" in desk.session().start()


def test_an_expired_sign_in_names_the_command_that_mends_it(server, desk):
    server.sql("DELETE FROM tokens USING members m WHERE member_id = m.id AND m.name = $1", desk.member.name)
    assert f"cully login {desk.relay.url}" in desk.session().start()


def test_enablement_cache_and_queue_never_carry_over_to_another_server_at_the_same_address(desk, fresh_server):
    desk.member.save(desk.project, "For the first server")
    desk.session().start()
    desk.relay.down()
    desk.session().save_failed(project=desk.project, summary="Queued for the first")
    desk.relay.target = fresh_server
    desk.relay.up()
    desk.machine.cully("login", desk.relay.url, "--token-stdin", stdin=fresh_server.admin.token)
    assert desk.session().start() is None
    desk.machine.cully("enable", cwd=desk.repository)
    desk.relay.hanging = True
    desk.machine.limit(NETWORK_SECONDS=0.2)
    assert "first" not in desk.session().start()
    desk.machine.limit()
    desk.relay.hanging = False
    desk.session().start()
    assert fresh_server.admin.found(desk.project) == []


def test_cursors_event_through_claude_codes_entry_does_nothing(desk):
    cursor = desk.session("cursor")
    cursor.edit()
    for event, fields in (("SessionStart", {}), ("Stop", {"status": "completed", "loop_count": 0})):
        assert desk.machine.hook("claude-code", event, cursor.payload(event, **fields)).stdout == ""
    assert desk.relay.received == b""
    assert cursor.start() and cursor.stop()
    assert desk.faults() == []


def test_the_brief_says_when_a_sign_in_is_due_and_when_it_has_ended(server, desk):
    desk.member.save(desk.project, "Still here")
    signed_in = "UPDATE members SET issuer = 'https://id.example', subject = name, signed_in_at = now() - $2::interval"
    for days, expected in ((1, None), (27.5, "ends in 2 days. Run `cully login`"), (31, "Run `cully login http")):
        server.sql(f"{signed_in} WHERE name = $1", desk.member.name, timedelta(days=days))
        brief = desk.session().start()
        assert (expected in brief) if expected else ("cully login" not in brief)
        assert ("Still here" in brief) == (days < 30)
