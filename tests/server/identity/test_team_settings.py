from datetime import datetime, timedelta

import pytest

from cully.shared.text import estimated_tokens


@pytest.fixture
def change(server):
    """Each worker has its own server and runs one test at a time, so the defaults need only be put back."""
    defaults = server.admin.call("GET", "/settings")
    yield lambda **values: server.admin.call("PATCH", "/settings", json=values)
    assert server.admin.call("PATCH", "/settings", json=dict.fromkeys(defaults)) == defaults


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"push_tokens": 701}, "`push_tokens` should be less than or equal to 700"),
        ({"brief_tokens": 10}, "`brief_tokens` should be greater"),
        ({"push_tokens": True}, "`push_tokens`: give a number"),
        ({"push_threshold": "NaN"}, "`push_threshold`"),
        ({"working_hours": "a day"}, "`working_hours`"),
        ({"activity_days": 7.5}, "`activity_days`"),
        ({"push_token": 100}, "Did you mean `push_tokens`?"),
    ],
)
def test_one_bad_value_is_named_and_changes_nothing(server, bad, said):
    before = server.admin.call("GET", "/settings")
    reply = server.admin.http.patch("/settings", json={"review_days": 9} | bad)
    assert reply.status_code == 400 and said in reply.text
    assert server.admin.call("GET", "/settings") == before


def test_members_read_them_and_only_an_admin_in_person_changes_them(server, ana, change):
    for caller in (ana, server.admin.with_agent_token()):
        assert caller.http.patch("/settings", json={"review_days": 9}).status_code == 403
    change(push_tokens=300)
    change(activity_days="14")
    settings = ana.call("GET", "/settings")
    assert (settings["review_days"], settings["push_tokens"], settings["activity_days"]) == (30, 300, 14)
    assert server.admin.http.patch("/settings", json=[1]).status_code == 400


def test_the_audit_log_has_each_real_change_once(server, change):
    admin = server.add_member("admin")
    for values in ({"review_days": 9, "push_tokens": 700}, {"review_days": 9}, {"review_days": None}):
        admin.call("PATCH", "/settings", json=values)
    entries = server.admin.call("GET", "/audit", params={"action": "setting"})["entries"]
    assert [(entry["target"], entry["detail"]) for entry in entries if entry["actor"] == admin.name] == [
        ("review_days", "9 to 30"),
        ("review_days", "30 to 9"),
    ]


def test_a_change_is_in_force_at_the_next_call(server, ana, project, change):
    rule = "Store money amounts as integer cents"
    ana.save(project, rule, type="rule")
    for number in range(6):
        long = f"Step {number} of a long piece of work. " * 6
        ana.save(project, long, next_step=long, blocker=long, outcome=long, source=long)
    server.wait_indexed()

    def pushed():
        return ana.call("POST", "/explain", json={"project": project, "query": "money in orders, in cents?"})["text"]

    def brief_tokens():
        return estimated_tokens(ana.call("POST", "/brief", json={"project": project})["text"])

    assert rule in pushed() and brief_tokens() > 700
    change(push_tokens=0, brief_tokens=700, working_hours=2)
    assert pushed() == "" and brief_tokens() <= 700
    note = ana.save(project, "Scratch", kind="working")
    assert datetime.fromisoformat(note["valid_until"]) - datetime.fromisoformat(note["date"]) == timedelta(hours=2)
    change(push_tokens=None, push_threshold=0.5)
    assert pushed() == ""
    change(push_threshold=None)
    assert rule in pushed()
