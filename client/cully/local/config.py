"""Reads `config.toml` in Cully's home, which holds the client's and the server's settings."""

import os

from cully.local.home import home_path
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PROVIDERS = ("off", "auto", "anthropic", "openai", "claude", "codex")


class Setting:
    """One word of `values`, of which the first is the default."""

    def __init__(self, meaning: str, values: tuple[str, ...] = ("on", "off")) -> None:
        self.meaning = meaning
        self.values = values
        self.default = values[0]
        self.takes = f"one of: {', '.join(values)}"

    def read(self, given: str) -> str | None:
        """The value in its one spelling, or None for a wrong one."""
        word = _SWITCH_WORDS.get(given.lower(), given.lower())
        return word if word in self.values else None


class Text(Setting):
    def __init__(self, meaning: str, takes: str, default: str = "") -> None:
        self.meaning = meaning
        self.values = ()
        self.default = default
        self.takes = takes

    def read(self, given: str) -> str | None:
        return given if given.isprintable() and not given.startswith("-") else None


class Address(Text):
    def read(self, given: str) -> str | None:
        from urllib.parse import urlsplit

        try:
            parts = urlsplit(given)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if given and not (usable and given.isprintable() and set(given).isdisjoint(" @?#\\")):
            return None
        return given.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")


class File(Text):
    def read(self, given: str) -> str | None:
        from cully.shared.masking import mask_secrets

        # A key that was pasted in place of its file's name would be shown wherever the name is.
        if not given.isprintable() or given.startswith("sk-") or mask_secrets(given)[1]:
            return None
        return given and os.path.expanduser(given)


class Number(Text):
    def __init__(self, meaning: str, default: str, least: int, most: int, *, whole: bool = False) -> None:
        super().__init__(meaning, f"a {'whole ' if whole else ''}number from {least} to {most}", default)
        self.least, self.most, self.whole = least, most, whole

    def read(self, given: str) -> str | None:
        if given == self.default:
            return given
        try:
            number = float(given.removeprefix("$"))
        except ValueError:
            return None
        if not self.least <= number <= self.most or (self.whole and not number.is_integer()):
            return None
        return f"{number:.12g}"


CLIENT_SETTINGS = {
    "stop_prompt": Setting("Whether the agents that allow it are asked for a handoff after unsaved work."),
    "push": Setting("Whether a masked part of a prompt or an error may go to the server, to find what to push."),
    **{
        f"advice_{rule}": Setting(f"Whether the advisor speaks of {subject}.")
        for rule, subject in (
            ("tools", "a failing tool or a missing command"),
            ("repeats", "a command that fails again and again"),
            ("context", "a context that is nearly full"),
            ("loops", "a loop of edits and whole-suite runs"),
            ("searches", "broad searches and repeated reads"),
            ("checks", "edits with no check since"),
            ("cost", "high cost on routine work"),
        )
    },
    "capture_turns": Setting(
        "Whether the agent's final reply of each turn goes to the server, masked, as a private note.", ("off", "on")
    ),
    "learn": Setting("Whether a session that ends or goes idle is mined for cards, by the model.", ("off", "on")),
    "llm": Setting("The provider of the model for `learn`, `gen` and `suggestions --deep`.", PROVIDERS),
    "llm_model": Text("The model. Unless set, a small one of the provider's.", "a model's name"),
    "llm_strong_model": Text("The model for the one retry after an invalid answer.", "a model's name"),
    "llm_url": Address(
        "The endpoint, in place of Anthropic's or OpenAI's own.",
        "an address such as http://localhost:11434/v1, with no password or query",
    ),
    "llm_key_file": File("A file that holds the endpoint's API key.", "the path of a file with the key in it"),
    "llm_daily_calls": Number("The most calls to the model in a UTC day.", "40", 0, 1_000_000, whole=True),
    "llm_daily_dollars": Number("The most US dollars in a UTC day, by Cully's estimate.", "0.50", 0, 1_000_000),
    "llm_timeout": Number("Seconds that one call to the model may take.", "120", 1, 3_600),
    "llm_input_price": Number("Dollars for a million input tokens, in place of the estimate.", "", 0, 10_000),
    "llm_output_price": Number("Likewise for output tokens.", "", 0, 10_000),
}
# The server's own, which share the file. A client may be installed without the server.
SERVER_SETTINGS = """
    host port public_url trusted_proxies tls_cert tls_key sign_in_here data_dir database_url pool_size pool_timeout
    statement_timeout client_timeout most_calls calls_per_minute failed_sign_ins_per_minute sign_in_calls_per_minute
    sign_in_days mcp_oauth access_token_seconds oidc_issuer oidc_client_id oidc_client_secret oidc_name oidc_scopes
    oidc_domains oidc_domain_role oidc_admin_groups oidc_member_groups oidc_viewer_groups oidc_groups_claim
    oidc_timeout audit_days activity_days embedder_model embedder_file embedder_pooling embedder_query_prefix
    embedder_document_prefix embedder_url embedder_key embedder_timeout semantic_timeout consolidate consolidate_hours
    log_level first_link mcp_client_documents embedder reranker reranker_key reranker_candidates reranker_timeout
"""
_SWITCH_WORDS = {"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off"}


def hooks_disabled() -> bool:
    return os.environ.get("CULLY_DISABLE", "").strip().lower() not in ("", "0", "false", "no", "off")


def client_setting(name: str) -> str:
    """From `CULLY_<NAME>`, else the file, else the default."""
    # A stray key may have been meant to stop some sending, or to turn it elsewhere.
    stays_local = name == "stop_prompt" or name.startswith("advice_")
    return setting_as_written(name) if stays_local else _setting(name, checked_config)


def setting_as_written(name: str) -> str:
    """Whatever else the file holds."""
    return _setting(name, read_config)


def _setting(name: str, read: "Callable[[], dict[str, object]]") -> str:
    given = os.environ.get(f"CULLY_{name.upper()}") or read().get(name)
    return CLIENT_SETTINGS[name].default if given is None else checked_value(name, given)


def checked_value(name: str, given: object) -> str:
    setting = CLIENT_SETTINGS[name]
    value = setting.read(str(given).strip())
    if value is None:
        raise CullyError(
            f"The setting {name} is not {setting.takes}.",
            f"Run `cully config {name} {setting.default or '--unset'}`, or correct CULLY_{name.upper()}.",
        )
    return value


def config_path() -> str:
    return home_path("config.toml")


def read_config() -> dict[str, object]:
    return _in_lower_case(_read())


def checked_config() -> dict[str, object]:
    """Raises `StrayKey` if any key has no effect."""
    if not (settings := _read()):
        return {}
    from cully.local.stray_keys import stray_keys

    for stray in stray_keys(config_path(), settings, [*CLIENT_SETTINGS, *SERVER_SETTINGS.split()]):
        raise stray
    return _in_lower_case(settings)


def _in_lower_case(settings: dict[str, object]) -> dict[str, object]:
    return {name.lower(): value for name, value in settings.items()}


def _read() -> dict[str, object]:
    path = config_path()
    try:
        with open(path, encoding="utf-8-sig") as file:
            import tomllib  # slow to import, and most homes have no such file

            return tomllib.loads(file.read())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise CullyError(f"{path} cannot be read: {error}.", "Save it as valid TOML in UTF-8, or remove it.") from error
