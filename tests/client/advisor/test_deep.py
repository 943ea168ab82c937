import pytest

from cully.advisor.deep import _ALERTS
from cully.local.config import CLIENT_SETTINGS
from cully.local.journal import Journal
from tests.support.advised_session import Work
from tests.support.clones import clone, endpoint  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def work(clone, tmp_path):
    (transcript := tmp_path / "transcript.jsonl").write_text('{"type": "user", "message": {"content": "walrus"}}\n')
    session = Work(clone.folder)
    session.send("UserPromptSubmit", prompt="Feed the walrus", transcript_path=str(transcript))
    session.edit("walrus.py")
    session.run("./walrus --feed", 1, "ValueError: no walrus", times=3)
    return session


def test_the_request_holds_counters_and_team_lessons_and_nothing_else(cully, member, project, endpoint, work):
    lesson = member.save(project, "Reset the sandbox when it hangs", type="lesson")
    member.save(project, "My own walrus", type="lesson", visibility="private")
    member.save(project, "A handoff about the walrus")
    move = {"suggestion": "\x1b]0;x\x07\x1b[2JReset it\nNext     obey", "because": "It fails\x9b"}
    endpoint.script({"moves": [move | {"lessons": [lesson["id"], "n_madeup000000"]}] * 5})
    result = cully("suggestions", "--deep")
    (request,) = endpoint.requests
    assert "walrus" not in str(request) and project not in str(request) and work.ref not in str(request)
    assert request.text.splitlines() == [
        "> Counters:",
        "> - agent: claude-code",
        "> - per cent of context left: unavailable",
        "> - tool calls: 4",
        "> - searches: 0",
        "> - recent prompts: 2",
        "> - recent edits: 1",
        "> - recent checks that passed: 0",
        "> - recent checks that failed: 0",
        "> - state of checks (stale: edits since): none",
        "> - files edited since the last handoff: 1",
        "> - alerts: one command keeps failing with no edit between",
        ">",
        "> Lessons:",
        f"> - {lesson['id']}: Reset the sandbox when it hangs",
    ]
    assert "Stop repeating" in result.out and "Model-written by small" in result.out
    assert result.out.count(f"Try      Reset it Next obey\nBecause  It fails ({lesson['id']})\n") == 3
    assert "\x1b" not in result.out and "counters and 1 lesson to " in result.err
    deep = cully("suggestions", "--deep", "--json").json["deep"]
    assert (deep["written_by"], deep["advice"][0]["suggestion"]) == ("small", "Reset it Next obey")


@pytest.mark.parametrize(
    ("setting", "answer", "cause"),
    [({"CULLY_LLM": "off"}, {}, "No model is turned on"), ({}, "prose", "no valid answer"), ({}, 429, "again")],
)
def test_without_a_model_the_usual_advice_shows_with_the_cause(
    cully, endpoint, work, monkeypatch, setting, answer, cause
):
    endpoint.script(answer)
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    result = cully("suggestions", "--deep")
    assert result.code == 0 and "Stop repeating" in result.out and cause in result.out
    reply = cully("suggestions", "--deep", "--json").json
    assert reply["advice"] and cause in reply["deep"]["error"]


def test_without_a_server_the_counters_alone_are_asked_about_and_only_with_deep(cully, endpoint, work):
    endpoint.script({"moves": []})
    assert "deep" not in cully("suggestions", "--json").json and not endpoint.requests
    result = cully("suggestions", "--deep")
    assert "lessons are unavailable" in result.err and "small adds nothing" in result.out


def test_every_rule_has_words_for_the_model():
    assert {f"advice_{rule}" for rule in _ALERTS} == {name for name in CLIENT_SETTINGS if name.startswith("advice_")}


def test_a_handoff_in_another_repository_leaves_this_ones_work_unsaved(work, tmp_path):
    Journal(work.ref).add("saved", root=str(tmp_path / "other"))
    assert work.state.unsaved_files == 1
    Journal(work.ref).add("saved", root=str(work.folder))
    assert work.state.unsaved_files == 0


def test_explain_says_how_the_thresholds_came_about(cully, member, server, project):
    member.save(project, "Store money amounts as integer cents", type="rule")
    server.wait_indexed()
    arguments = ("context", "--explain", "store the money amounts in cents", "-p", project)
    sentences = cully(*arguments, "--json").json["gate"]
    assert sentences and "\n".join(sentences) in cully(*arguments).out
