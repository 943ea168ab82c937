import tomllib

import pytest

from cully.local.config import client_setting


@pytest.fixture
def file(cully_home):
    cully_home.mkdir(exist_ok=True)
    return cully_home / "config.toml"


def test_a_setting_is_shown_with_its_source_changed_and_unset(cully, cully_home):
    def shown():
        return cully("config", "--json").json["settings"]["stop_prompt"]

    assert shown() == {"value": "on", "source": "default"}
    assert cully("config", "Stop-Prompt", "OFF").out == "stop_prompt is off.\n"
    assert shown() == {"value": "off", "source": "file"}
    assert cully("config", "stop_prompt").out == "off\n"
    assert cully_home.stat().st_mode & 0o077 == (cully_home / "config.toml").stat().st_mode & 0o077 == 0
    cully("config", "stop_prompt", "--unset")
    assert shown() == {"value": "on", "source": "default"}


def test_the_listing_names_the_file_and_none_of_the_servers_secrets(cully, file):
    file.write_text('database_url = "postgresql://cully:' + 'hunter2@db/cully"\n')
    listing = cully("config").out
    assert str(file) in listing and "stop_prompt" in listing and "hunter2" not in listing


def test_comments_letter_case_line_ends_and_links_are_kept(cully, file, tmp_path):
    original = b'\xef\xbb\xbf# Mine\r\nSTOP_PROMPT = "on"  # for now\r\n\r\nport = 9000\r\n'
    (tmp_path / "dotfile").write_bytes(original)
    file.symlink_to(tmp_path / "dotfile")
    cully("config", "stop_prompt", "off")
    assert file.is_symlink()
    assert file.read_bytes() == original.replace(b'"on"', b'"off"')


def test_a_new_setting_goes_above_any_section(cully, file):
    file.write_text("[mine]\nkey = 1\n")
    cully("config", "stop_prompt", "off")
    assert tomllib.loads(file.read_text()) == {"stop_prompt": "off", "mine": {"key": 1}}


def test_a_variable_that_overrides_the_change_is_named(cully, monkeypatch):
    monkeypatch.setenv("CULLY_STOP_PROMPT", "on")
    assert "CULLY_STOP_PROMPT" in cully("config", "stop_prompt", "off").err


def test_a_wrong_value_in_the_file_is_mended_by_the_command_that_its_error_names(cully, file):
    file.write_text('stop_prompt = "sometimes"\n')
    assert "`cully config stop_prompt on`" in cully("config").failure
    assert cully("config", "stop_prompt", "on").code == 0
    assert client_setting("stop_prompt") == "on"


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("port = 1\n", ("stop_promt", "off"), "stop_prompt"),
        ("port = 1\n", ("stop_prompt", "maybe"), "on, off"),
        ("port = 1\nhost = \n", ("stop_prompt", "off"), "line 2"),
    ],
)
def test_bad_input_leaves_the_file_as_it_was(cully, file, text, arguments, words):
    file.write_text(text)
    assert words in cully("config", *arguments).failure
    assert file.read_text() == text


@pytest.mark.parametrize("arguments", [(), ("stop_prompt", "off")])
def test_unset_takes_a_name_alone(cully, arguments):
    assert cully("config", "--unset", *arguments).code == 2
