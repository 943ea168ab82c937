import pytest

from harness.machines import Machine
from harness.sessions import Session
from tests.support.transcripts import Transcript


@pytest.fixture
def machine(tmp_path, ana):
    machine = Machine(tmp_path)
    machine.login(ana)
    machine.setup("claude-code")
    return machine


@pytest.fixture
def shop(machine, project):
    folder = machine.repository("shop", project)
    machine.cully("enable", cwd=folder)
    return folder


def talk(machine, folder, words):
    session = Session(machine, "claude-code", folder)
    transcript = Transcript(machine.home, folder)
    transcript.session = session.id
    session.start()
    session.prompt(words)
    session.edit("secret_plan.py")
    return transcript.user(words)


def to_be_mined(machine):
    return machine.cully("learn", "--dry-run", "--from-start").stdout


@pytest.mark.parametrize("how", ["variable", "repository", "signed out"])
def test_a_session_that_ran_while_cully_was_off_is_never_mined_or_reported(machine, shop, ana, how):
    if how == "variable":
        machine.environment["CULLY_DISABLE"] = "1"
    else:
        machine.cully("disable" if how == "repository" else "logout", cwd=shop)
    off = talk(machine, shop, "Never mention the merger")
    machine.environment.pop("CULLY_DISABLE", None)
    if how == "signed out":
        machine.login(ana.server.add_member())
    machine.cully("enable", cwd=shop)
    machine.environment |= {"CULLY_LLM": "openai", "CULLY_LLM_URL": ana.server.url, "CULLY_LLM_MODEL": "small"}
    deep = machine.cully("suggestions", "--deep", cwd=shop, check=False)
    assert "Sending" not in deep.stderr and ("was off" in deep.stdout + deep.stderr or "No agent" in deep.stdout)
    assert "secret_plan.py" not in Session(machine, "claude-code", shop).start()

    fork = Transcript(machine.home, shop)
    fork.raw(off.path.read_bytes().replace(off.session.encode(), fork.session.encode()))
    talk(machine, shop, "Never use npm")
    mined = to_be_mined(machine)
    assert "Never use npm" in mined and "merger" not in mined
    assert "secret_plan.py" in Session(machine, "claude-code", shop).start()


def test_a_folder_of_repositories_marks_only_the_one_that_is_off(machine, shop, project):
    diary = machine.repository("diary", f"{project}-diary")
    session = Session(machine, "claude-code", machine.home)
    session.start()
    session.edit("diary/monday.md")
    session.edit("shop/cart.py")
    session.prompt()
    machine.cully("enable", cwd=diary)
    assert "monday.md" not in Session(machine, "claude-code", diary).start()
    assert "cart.py" in Session(machine, "claude-code", shop).start()


def test_work_after_enabling_counts_in_a_session_that_began_before(machine, shop):
    machine.cully("disable", cwd=shop)
    session = Session(machine, "claude-code", shop)
    session.start()
    session.edit("before.py")
    machine.cully("enable", cwd=shop)
    session.prompt()
    session.edit("after.py")
    brief = Session(machine, "claude-code", shop).start()
    assert "after.py" in brief and "before.py" not in brief
