import pytest

from cully.gen.draft import render
from cully.local.credentials import SignIn, save_sign_in
from harness.relay import Relay

SUMMARY = "Run `make test` before a commit"


def card(summary=SUMMARY, evidence=("Makefile",), paths=(), repeats=0):
    return {
        "repeats": repeats,
        "type": "rule",
        "summary": summary,
        "why": "",
        "paths": list(paths),
        "evidence": list(evidence),
    }


def answer(*cards):
    return {"overview": "A shop.", "cards": list(cards)}


@pytest.fixture
def head(clone, endpoint):
    endpoint.script(answer(card()))
    return clone.commit("Start", {"Makefile": "test:\n\tpytest\n", "src/tax.py": "", "AGENTS.md": "Mine"})


def stored(member, project):
    return member.call("GET", "/notes", params={"project": project, "status": "all"})["notes"]


def test_cards_with_real_evidence_become_candidates_and_a_draft(cully, member, project, clone, endpoint, head):
    cited = card(evidence=[head, "Makefile", "0badc0de"], paths=["src/*.py", "lib/**", "!src"])
    # The last file exists, but the model was not shown it.
    unfounded = [card(f"Use rule {n}", claims) for n, claims in enumerate([[], ["0badc0de"], ["src/tax.py"]])]
    endpoint.script(answer(cited, cited, card("\x1b[31m "), *unfounded))
    result = cully("gen")
    (note,) = stored(member, project)
    assert (note["status"], note["written_by"], note["paths"]) == ("candidate", "small", ["src/*.py"])
    assert note["source"] == f"cully gen, from {head}, Makefile"
    assert endpoint.url in result.err and "1 new candidate" in result.out and "Dropped 5 cards" in result.out
    text = (clone.folder / "AGENTS.draft.md").read_text()
    assert "Model-written by small" in text and f"- {SUMMARY}\n" in text and "Use rule" not in text
    assert clone.git("status", "--short") == "?? AGENTS.draft.md"


def test_a_dry_run_shows_the_very_request_and_does_nothing(cully, member, project, clone, endpoint, head):
    member.save(project, "Keep money in cents", type="rule")
    member.save(project, "My private habit", type="rule", visibility="private")
    shown = cully("gen", "--dry-run").out
    assert not endpoint.requests and not clone.git("status", "--short") and len(stored(member, project)) == 2
    cully("gen")
    (request,) = endpoint.requests
    assert shown == f"{request.instructions}\n\n{request.text}\n"
    assert "Keep money in cents" in shown and "private habit" not in shown


def test_a_dry_run_needs_no_model_or_server_and_a_real_run_says_what_is_missing(
    cully, head, monkeypatch, server, sign_in, ana
):
    monkeypatch.setenv("CULLY_LLM", "off")
    preview = cully("gen", "--dry-run", "--json").json
    assert preview["destination"] is None and "target test: pytest" in preview["text"]
    sign_in(server, ana)
    assert "No model is turned on" in cully("gen").failure


def test_later_runs_double_no_card_and_overwrite_no_draft(cully, member, project, clone, endpoint, head):
    first, again = cully("gen", "--json").json, cully("gen", "--json").json
    assert (len(endpoint.requests), again["draft"], again["cards"][0]["new"]) == (1, first["draft"], False)
    (clone.folder / "AGENTS.draft.md").write_text("Edited")
    (clone.folder / "AGENTS.draft-2.md").symlink_to("target")
    clone.commit("Go on", {})
    endpoint.script(answer(card("Always run `make test` before a commit."), card("Keep code under src", ["src"])))
    later = cully("gen", "--json").json
    assert [each["new"] for each in later["cards"]] == [False, True] and len(stored(member, project)) == 2
    assert later["draft"].endswith("AGENTS.draft-3.md") and not (clone.folder / "target").exists()
    assert (clone.folder / "AGENTS.draft.md").read_text() == "Edited"


def test_a_card_that_was_turned_down_comes_back_in_no_words(cully, member, project, clone, endpoint, head):
    member.call("POST", f"/review/{cully('gen', '--json').json['cards'][0]['id']}", json={"verdict": "reject"})
    clone.commit("Go on", {})
    endpoint.script(answer(card("The suite must be green first", repeats=1)))
    assert "0 new candidates" in cully("gen", "--out", "next.md").out
    assert f"Card 1: {SUMMARY}" in endpoint.requests[1].text and len(stored(member, project)) == 1
    assert "## Rules" not in (clone.folder / "next.md").read_text()


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("Makefile", "overwrites nothing"),
        ("dangling", "overwrites nothing"),
        ("linked/draft.md", "symbolic link"),
        ("missing/draft.md", "not a folder"),
        ("src/Claude.MD", "could load"),
        (".claude/rules/draft.md", "could load"),
    ],
)
def test_a_bad_place_for_the_draft_is_refused_before_the_call(cully, member, clone, endpoint, head, out, cause):
    (clone.folder / "dangling").symlink_to("target")
    (clone.folder / "linked").symlink_to("src")
    assert cause in cully("gen", "--out", out).failure and not endpoint.requests


def test_nothing_is_asked_outside_git_before_a_commit_or_for_a_viewer(
    cully, server, sign_in, clone, endpoint, tmp_path, monkeypatch
):
    sign_in(server, server.add_member("viewer"))
    assert "no commits yet" in cully("gen").failure
    clone.commit("Start", {"a.py": ""})
    assert "viewer" in cully("gen").failure
    monkeypatch.chdir(tmp_path)
    assert "not in a git repository" in cully("gen").failure and not endpoint.requests


def test_an_answer_outlives_an_outage_of_the_server(cully, server, ana, project, clone, endpoint, head):
    relay = Relay(server)
    save_sign_in(SignIn(relay.url, ana.token))
    endpoint.script(lambda _: (relay.down(), answer(card()))[1])
    failed = cully("gen")
    assert (
        failed.code == 1 and "are kept in" in failed.err and SUMMARY in (clone.folder / "AGENTS.draft.md").read_text()
    )
    relay.up()
    clone.commit("Go on", {})
    assert cully("gen", "--json").json["cards"][0]["new"]
    assert len(endpoint.requests) == len(stored(ana, project)) == 1
    relay.down()
    assert relay.url in cully("gen").failure and len(endpoint.requests) == 1


def test_a_models_words_are_no_markup_in_the_draft():
    text = render("# ![x](y) <!-- hide --> @secrets.env `a<b`\n## More", [], "small", "0" * 40)
    assert text.endswith("\n\\# !\\[x](y) \\<!-- hide --> \\@secrets.env `a<b` ## More\n")
