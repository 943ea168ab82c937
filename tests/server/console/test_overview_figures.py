"""What Overview's figures count."""

import re

from harness.hook_calls import Session


def figure(browser, label):
    return int(re.search(rf"{label}</\w+><\w+[^>]*>([\d,]+)", browser.last.text)[1].replace(",", ""))


def test_a_card_that_every_session_got_fills_both_bars_alike(server, ana, project, browser_of):
    server.promote(ana)
    ana.save(project, "p" * 70, type="rule", pinned=True)
    # Bound to the project, so that no global card of another test counts.
    token = ana.call("POST", "/tokens", json={"kind": "person", "projects": [project]})["token"]
    bound = type(ana)(server, ana.name, token)
    for _ in range(3):
        Session(bound, project).brief()
    browser = browser_of(bound)
    browser.read(f"/?project={project}")
    assert figure(browser, "Tokens of cards given") == figure(browser, "Every card in every session") == 3 * 20
    assert figure(browser, "Tokens given") > 3 * 20  # only this one has the frames


def test_a_retracted_handoff_is_not_counted(ana, project, anas):
    first, second = (Session(ana, project, agent, branch="tax") for agent in ("codex", "cursor"))
    first.brief()
    first.save("Began the tax", next_step="Go on")
    second.brief()
    wrong = second.save("Finished the wrong thing", next_step="Merge")
    anas.read(f"/?project={project}")
    assert (figure(anas, "Handoffs"), figure(anas, "Continuations")) == (2, 1)
    ana.change(wrong, status="retracted", reason="Wrong branch")
    assert "Finished the wrong thing" not in anas.read(f"/?project={project}")
    assert (figure(anas, "Handoffs"), figure(anas, "Continuations")) == (1, 0)
