import json
from datetime import UTC, datetime, timedelta

from rich.cells import cell_len

DELIVERIES = "SELECT FROM deliveries d JOIN members m ON m.id = d.member_id WHERE m.name = $1"


def on(branch):
    return {"checkout": {"branch": branch}}


def cully(desk, *arguments, **options):
    return desk.machine.cully(*arguments, cwd=desk.repository, **options)


def test_brief_prints_what_a_session_is_told_and_uses_nothing_up(server, desk, ben):
    desk.machine.git(desk.repository, "switch", "--quiet", "-c", "retries")
    ben.save(desk.project, "Backoff works", next_step="Add jitter", **on("retries"))
    ben.change(desk.member.save(desk.project, "Began a logo", next_step="Draw it", **on("logo")), status="resolved")
    printed = cully(desk, "brief").stdout
    assert "> next: Add jitter" in printed and f"closed by {ben.name}" in printed
    assert not server.sql(DELIVERIES, desk.member.name)
    assert not list(desk.machine.cully_home.glob("sessions/*"))
    assert printed == desk.session().start() + "\n"

    interrupted = desk.session()
    interrupted.start()
    interrupted.prompt("Add jitter to the refund retries in app.py")
    interrupted.edit()
    printed = cully(desk, "brief").stdout
    assert "request: Add jitter to the refund" in printed and "closed by" not in printed
    assert printed == desk.session().start() + "\n"

    elsewhere = desk.machine.cully("brief", cwd=desk.machine.repository("diary", "github.com/else/diary"), check=False)
    assert elsewhere.returncode == 1 and "cully enable" in elsewhere.stderr


def test_the_board_has_the_blocked_first_in_eighty_columns_and_no_finished_thread(desk, ben):
    project, month_ago = desk.project, (datetime.now(UTC) - timedelta(days=30)).isoformat()
    ben.save(project, "Drafted them", task="Write the terms", blocker="Waits for legal", **on("terms"))
    ben.save(project, "Tried a queue", task="Retry refunds " * 9, next_step="Try backoff", **on("retries"))
    ben.save(project, "Backoff works", next_step="Add jitter to every retry. " * 9, **on("retries"))
    ben.save(project, "修复了用户身份验证" * 9, next_step="身" * 200, **on("x" * 150))
    ben.save(project, "Began a logo", next_step="Draw it", date=month_ago, **on("logo"))
    ben.save(project, "Fixed a typo", **on("main"))
    merged = ben.save(project, "Coupons apply", next_step="Open the PR", **on("coupons"))
    seen = [{"note": merged["id"], "state": "merged", "trunk": "main"}]
    ben.call("POST", "/brief", json={"project": project, "seen": seen})

    board = cully(desk, "threads").stdout
    assert [line for line in board.split("\n") if line[:1].isalpha()] == [
        "Blocked (1)",
        "Open (2)",
        "Idle for 14 days or more (1)",
    ]
    assert max(map(cell_len, board.split("\n"))) <= 80
    assert "    blocker: Waits for legal\n" in board and "retries · 2 handoffs\n    next: Add jitter" in board
    assert not any(words in board for words in ("Try backoff", "typo", "Coupons"))
    everything = cully(desk, "threads", "--all").stdout
    assert "coupons · merged into main" in everything and "Fixed a typo" in everything
    assert "Open the PR" not in everything
    listed = json.loads(cully(desk, "threads", "--json").stdout)["threads"]
    assert [thread["state"] for thread in listed] == ["blocked", "open", "open", "idle"]
    assert "No unfinished threads" in cully(desk, "threads", "--person", "me").stderr


def test_get_and_list_show_an_earlier_step_as_history(desk):
    first = desk.member.save(desk.project, "Tried a queue", next_step="Try backoff", **on("retries"))
    second = desk.member.save(desk.project, "Backoff works", next_step="Add jitter", blocker="No key", **on("retries"))
    earlier = cully(desk, "get", first["id"]).stdout
    assert "Past step      (not to do) Try backoff" in earlier and f"newer handoff: {second['id']}" in earlier
    assert "Next step      Add jitter" in cully(desk, "get", second["id"]).stdout
    types = [line.split("\t")[2] for line in cully(desk, "list").stdout.splitlines()]
    assert types == ["work, blocked", "work, earlier"]


def test_the_board_says_when_a_thread_is_overdue(desk, ben):
    ben.save(desk.project, "Began the terms", next_step="Ask legal", due="2020-01-31", **on("terms"))
    assert "overdue since 2020-01-31" in cully(desk, "threads").stdout
