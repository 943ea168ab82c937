import json
import re


def queued(desk):
    return sorted(desk.machine.cully_home.glob("servers/*/*/queue/*.json"))


def call_ids(desk):
    return re.findall(r"(?i)idempotency-key: (\S+)", desk.relay.received.decode())


def test_each_queued_call_is_sent_in_order_under_its_own_id(desk):
    session = desk.session()
    desk.relay.down()
    for number, colour in (1, "green"), (2, "red"), (2, "red"), (3, "green"):
        session.save_failed(f"toolu_{number}", project=desk.project, summary=f"CI is {colour}")
    entry = json.loads(queued(desk)[0].read_text())
    del entry["call_id"]
    queued(desk)[0].with_name("1-0123456789abcdef.json").write_text(json.dumps(entry))
    desk.relay.up()
    desk.machine.cully("list", cwd=desk.repository)
    assert call_ids(desk) == ["1-0123456789abcdef", "toolu_1", "toolu_2", "toolu_3"]
