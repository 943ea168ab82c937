import json
import re

import pytest

from cully.llm.worker import only_worker
from cully.remote.api import Api
from cully.shared.errors import Unreachable
from tests.support.model_endpoint import HANG

PNPM = "Install packages with pnpm"


def found(summary=PNPM, excerpts=(1,), repeats=0, reason="", kind="rule"):
    finding = {"excerpts": list(excerpts), "repeats": repeats, "type": kind, "summary": summary, "reason": reason}
    return {"findings": [finding]}


def candidates(member, project):
    return member.call("GET", "/notes", params={"project": project, "status": "candidate"})["notes"]


def test_a_finding_is_a_marked_candidate_and_a_paraphrase_adds_a_sighting(desk, cully, model, ben, project):
    desk.session().ran("npm install").user("No, use pnpm")
    model.script(found(reason="The lock file is pnpm's."), found("Keep away from npm", excerpts=(1, 2, 3), repeats=1))

    first = cully("learn")
    desk.session().user("Never npm").user("Never ever npm")
    desk.session().user("We use pnpm")
    second = cully("learn")

    (card,) = candidates(ben, project)
    assert (card["summary"], card["written_by"], card["approved_by"], card["sightings"]) == (PNPM, "small", None, 3)
    assert card["source"] == "cully learn, from a claude-code transcript"
    assert f"Card 1: {PNPM}" in model.requests[1].text
    assert "Sending 1 masked excerpt" in first.err
    assert "127.0.0.1" in first.err
    assert f"{card['id']}  {PNPM} (rule, known, 3 sightings)" in second.out


def test_a_card_in_force_gets_the_sighting_and_a_rejected_one_stays_away(desk, cully, model, ana, project):
    kept, rejected = ana.save(project, PNPM, type="rule"), ana.save(project, "Squash every merge", type="rule")
    ana.call("PATCH", f"/notes/{rejected['id']}", json={"status": "retired"})
    desk.session().user("Always install packages by pnpm")
    model.script({"findings": found("x", repeats=1)["findings"] + found("y", repeats=2)["findings"]})

    cully("learn")

    assert (ana.get(kept)["sightings"], ana.get(rejected)["status"], candidates(ana, project)) == (2, "retired", [])


def test_the_team_sees_no_quotation(desk, cully, model, ana, ben, project):
    said = "Never deploy on a Friday, because last time I spent my whole weekend rolling it back alone"
    desk.session().user(said)
    model.script({"findings": found(said)["findings"] + found("Ship early in the week", reason=said)["findings"]})

    assert "private, as it quotes the transcript" in cully("learn").out

    assert [(card["summary"], card["approach"]) for card in candidates(ben, project)] == [
        ("Ship early in the week", None)
    ]
    assert len(candidates(ana, project)) == 2


def test_a_finding_without_a_source_or_words_is_dropped(desk, cully, model):
    desk.session().user("Always pnpm")
    model.script({"findings": found(excerpts=(0, 9))["findings"] + found(" … ")["findings"]})

    report = cully("learn", "--json").json

    assert (report["cards"], report["dropped"]) == ([], 2)


@pytest.mark.parametrize(
    ("answer", "settings"),
    [
        ("not JSON", {}),
        (429, {}),
        (401, {}),
        (HANG, {"CULLY_LLM_TIMEOUT": "1"}),
        (found(), {"CULLY_LLM_DAILY_CALLS": "0"}),
    ],
    ids=["malformed", "429", "halt", "timeout", "cap"],
)
def test_a_failure_loses_no_job(answer, settings, desk, cully, model, monkeypatch, ana, project):
    desk.session().user("Always pnpm")
    model.script(answer)
    with monkeypatch.context() as changed:
        for name, value in settings.items():
            changed.setenv(name, value)
        failed = cully("learn")
    assert (failed.code, "fault of its own" in failed.err) == (1, False)
    assert "Kept for the next run: 1 excerpt." in failed.out

    model.script(found())
    assert cully("learn").code == 0
    assert [card["summary"] for card in candidates(ana, project)] == [PNPM]


def test_no_cap_passes_the_cap(desk, cully, model, monkeypatch):
    monkeypatch.setenv("CULLY_LLM_DAILY_CALLS", "0")
    desk.session().user("Always pnpm")

    assert cully("learn", "--no-cap", "--json").json["mined"] == 1


def test_an_answer_outlasts_a_lost_reply_and_is_counted_once(desk, cully, model, monkeypatch, ana, project):
    desk.session().user("Always pnpm")
    model.script(found())
    send = Api.send

    def lose_the_reply(api, call, **options):
        reply = send(api, call, **options)
        if call.method == "POST":
            raise Unreachable("The connection broke off.")
        return reply

    with monkeypatch.context() as changed:
        changed.setattr(Api, "send", lose_the_reply)
        assert "Kept for the next run: 1 finding." in cully("learn").out

    assert cully("learn", "--json").json["unsaved"] == 0
    assert ([card["sightings"] for card in candidates(ana, project)], len(model.requests)) == ([1], 1)


def test_one_bad_excerpt_ends_up_alone_and_set_aside(desk, cully, model):
    session = desk.session()
    for number in range(10):
        session.user(f"Always {number or 'POISON'}")
    model.script(lambda request: "no" if "POISON" in request.text else {"findings": []})

    reports = [json.loads(cully("learn", "--json").out) for _ in range(4)]

    assert [(report["mined"], report["set_aside"]) for report in reports] == [(2, 0), (6, 0), (1, 1), (0, 1)]
    model.script({"findings": []})
    assert cully("learn", "--from-start", "--json").json["mined"] == 1


def test_projects_are_never_mixed_and_a_disabled_one_sends_nothing(desk, cully, model, monkeypatch, project):
    for name in ("BANK", "BLOG"):
        desk.enable(f"{project}-{name}".lower())
        desk.session(desk.repository(name, f"{project}-{name}")).user(f"Always {name}")
    desk.session().user("Always SHOP")
    monkeypatch.setenv("CULLY_LLM_DAILY_CALLS", "0")
    cully("learn")
    desk.enable(f"{project}-bank", on=False)

    cully("learn", "--no-cap")

    assert sorted(re.findall(r"Always (\w+)", request.text) for request in model.requests) == [["BLOG"], ["SHOP"]]


def test_style_needs_a_repeat_and_is_paid_for_once(desk, cully, model, ana, project):
    desk.session().agent("Done").user("Too many comments")
    cully("learn")
    desk.session().agent("Done").user("Don't comment the obvious")
    model.script({"findings": found("Comment sparingly", (1, 2))["findings"] + found("Said once")["findings"]})

    for _ in range(2):
        cully("learn", "--style")

    (card,) = candidates(ana, project)
    assert (card["type"], card["summary"], card["sightings"]) == ("style", "Comment sparingly", 2)
    assert len(model.requests) == 2


def test_a_dry_run_sends_and_saves_nothing(desk, cully, model, cully_home):
    desk.session().user("Always pnpm")

    assert "User: Always pnpm" in cully("learn", "--dry-run").out
    assert (model.requests, list(cully_home.rglob("learning.sqlite"))) == ([], [])


def test_without_a_model_it_says_how_to_turn_one_on(desk, cully):
    assert "cully config llm" in cully("learn").failure


def test_a_second_run_is_refused(desk, cully, model):
    with only_worker():
        assert "Another run" in cully("learn").failure


def test_a_candidate_says_when_it_applies_and_quotes_nobody_there(desk, cully, model, ana, project):
    said = "Never ship on a Friday afternoon, because the customer in Lisbon is always watching the dashboards"
    desk.session().user(said)
    answer = found()
    answer["findings"][0]["when"] = ["Add a package", said, "npm install\nfails"]
    model.script(answer)
    assert cully("learn").code == 0
    assert [card["task"] for card in candidates(ana, project)] == ["Add a package\nnpm install fails"]


def test_turning_the_model_off_during_a_run_lets_no_further_call_go(desk, cully, model, cully_home, monkeypatch):
    monkeypatch.delenv("CULLY_LLM")
    cully("config", "llm", "openai")
    desk.session().user("Never use npm")
    model.script(lambda _: (cully_home / "config.toml").write_text('llm = "off"') and "No JSON")

    assert "settings changed" in cully("learn").err

    assert len(model.requests) == 1 and "Never use npm" in cully("learn", "--dry-run").out


def test_excerpts_wait_while_the_projects_file_has_a_stray_key(desk, cully, model):
    (desk.shop / ".cully.toml").write_text("learn = false")
    desk.session().user("Never use npm")
    cully("learn")
    assert not model.requests
    (desk.shop / ".cully.toml").unlink()
    cully("learn")
    assert len(model.requests) == 1
