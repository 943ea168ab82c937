import pytest

from cully.local.config import CLIENT_SETTINGS, SERVER_SETTINGS, client_setting
from cully.local.git.checkout import check_project_keys, folder_project
from cully.shared.errors import CullyError
from cully_server.base.settings import Settings

ERROR = "Exit code 1\nValueError: the okapi table is locked"


def test_the_client_knows_every_setting_of_the_server():
    assert set(SERVER_SETTINGS.split()) == Settings.model_fields.keys() - CLIENT_SETTINGS.keys()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[client]\npush = "off"', "`push` is under [client]"),
        ('[[client.hooks]]\nPush = "off"', "`Push` is under [client.hooks]"),
        ('psuh = "off"', "Did you mean `push`"),
        ('\ufeffCULLY_PUSH = "off"\r\n', "Did you mean `push`"),
        ('capture-turns = "off"', "Did you mean `capture_turns`"),
        ('llm.url = "http://user:hunter2@localhost"', "Write it as `llm_url`"),
        ('push = "off"\nPUSH = "on"', "`PUSH` is set twice"),
        ("send_prompts = false", "`send_prompts`"),
    ],
)
def test_a_stray_key_is_named_and_stops_each_setting_that_sends(cully_home, text, words):
    cully_home.mkdir()
    (cully_home / "config.toml").write_bytes(text.encode())
    for name in ("push", "capture_turns", "learn", "llm"):
        with pytest.raises(CullyError) as raised:
            client_setting(name)
        assert words in str(raised.value) and "hunter2" not in str(raised.value)
    assert client_setting("stop_prompt") == "on"


@pytest.mark.parametrize("text", ['projcet = "shop"', '[cully]\nproject = "shop"', '[project]\nname = "shop"'])
def test_a_misplaced_project_name_never_falls_back_to_the_remote(tmp_path, text):
    (tmp_path / ".cully.toml").write_text(text)
    with pytest.raises(CullyError, match=r"\.cully\.toml"):
        folder_project(str(tmp_path))


def test_a_misspelt_list_of_checks_is_named_and_the_project_stands(tmp_path):
    (tmp_path / ".cully.toml").write_text('project = "shop"\ncheck = ["just verify"]')
    assert folder_project(str(tmp_path)) == "shop"
    with pytest.raises(CullyError, match="`check` in"):
        check_project_keys(str(tmp_path))


@pytest.mark.parametrize(("name", "text"), [("config.toml", 'psuh = "off"'), ("../shop/.cully.toml", 'push = "off"')])
def test_until_it_is_mended_commands_name_it_and_hooks_send_nothing_optional(desk, name, text):
    file, key = desk.machine.cully_home / name, f"`{text.split()[0]}`"

    def work():
        session = desk.session()
        assert session.start()
        session.prompt("explain the zebra ledger")
        for _ in range(3):
            session.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": "./go"}, error=ERROR)
        session.stop("The walrus module rounds each refund twice, so the totals drift. " * 9)
        return [word for word in (b"zebra", b"okapi", b"walrus") if word in desk.relay.received]

    (desk.machine.cully_home / "config.toml").write_text('capture_turns = "on"\n')
    before = file.read_text() if file.exists() else ""
    file.write_text(before + text)
    assert work() == []
    status = desk.machine.cully("status", cwd=desk.repository, check=False)
    assert status.returncode == 1 and key in status.stdout
    assert key in desk.machine.cully("list", cwd=desk.repository).stderr
    file.write_text(before)
    assert work() == [b"zebra", b"okapi", b"walrus"]
