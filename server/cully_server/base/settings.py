"""The server's settings: a flag, else a `CULLY_*` variable, else `config.toml`, else the default."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    PrivateAttr,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from cully.llm.options import ModelOptions, ProviderName
from cully.local.config import CLIENT_SETTINGS, config_path, read_config
from cully.local.home import home_path
from cully.local.stray_keys import keys_in
from cully.shared.addresses import is_exposed, plain_http_allowed
from cully.shared.errors import CullyError
from cully_server.base import addresses
from cully_server.base.inputs import AnyCase
from cully_server.base.mem0_settings import Choice, EmbedderChoice, RerankerChoice
from cully_server.base.provider_settings import Domains, Issuer, Names

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


def _endpoint(address: str) -> str:
    address = address.strip()
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"\s", address):
        raise ValueError("give an address such as http://localhost:11434/v1")
    if re.search("[@?#]", address):
        raise ValueError("leave out any password or query; a key belongs in embedder_key")
    return address.rstrip("/").removesuffix("/embeddings")


def _header_safe(key: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", bare := key.get_secret_value().strip()):
        raise ValueError("it is empty, or holds spaces or characters that no key has")
    return SecretStr(bare)


def _revealed(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None


def _as_on_the_client(name: str, meaning: str = "") -> Any:
    setting = CLIENT_SETTINGS[name]
    return Field(setting.default, description=meaning or setting.meaning)


class Settings(BaseSettings):
    # The client's settings share the prefix and the file.
    model_config = SettingsConfigDict(env_prefix="CULLY_", env_ignore_empty=True, extra="ignore")

    host: str = Field("127.0.0.1", min_length=1, description="The address to listen on.")
    port: int = Field(8765, ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    public_url: Annotated[str, AfterValidator(addresses.public_url)] | None = Field(
        None,
        description="The address that the team uses, with no path. It is in every link, and other hosts and origins "
        "are refused, except loopback's. Without it, a server that listens beyond loopback answers to any "
        "name.",
    )
    trusted_proxies: Annotated[str, BeforeValidator(addresses.proxies)] = Field(
        "", description="The addresses or networks, with commas, whose `X-Forwarded-For` and `-Proto` are believed."
    )
    tls_cert: FilePath | None = Field(
        None, description="A PEM certificate chain, to serve HTTPS directly. A renewed one takes a restart."
    )
    tls_key: FilePath | None = Field(None, description="Its PEM private key, without a passphrase.")
    sign_in_here: bool = Field(True, description="Whether a first start signs this machine in. Off in the image.")
    first_link: bool = Field(
        False, description="Whether a first start with no public address prints a one-time link for the admin instead."
    )
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default_factory=lambda: Path(home_path("server")),
        description="The embedded database and the server's log. `server` in Cully's home unless set.",
    )
    database_url: SecretStr | None = Field(
        None,
        description="A PostgreSQL 15+ with pgvector 0.8+, used instead of the embedded one. It is read as `psql` "
        "reads it, with `~/.pg_service.conf`, the `PG*` variables and `~/.pgpass`. In a password, write "
        "`/` as `%2F`, `@` as `%40` and `%` as `%25`. A parameter that Cully cannot honour is named and "
        "refused. A proxy that ends TLS needs `channel_binding=disable`.",
    )
    pool_size: int = Field(
        10,
        ge=2,
        le=500,
        description="The most database connections for one server. It opens one more for monitors, and stays below a "
        "role's connection limit.",
    )
    pool_timeout: float = Field(
        5.0, gt=0, description="Seconds that a call waits for a database connection. It then gets 503."
    )
    statement_timeout: float = Field(
        30.0, gt=0, description="Seconds that one SQL statement may take. The call then gets 503."
    )
    client_timeout: float = Field(
        30.0,
        gt=0,
        description="Seconds that a client may take to send a request's head or body, or to go on reading. Behind the "
        "stack's Caddy, keep it above 5.",
    )
    most_calls: int = Field(200, ge=1, description="Calls in flight on one server. Further ones get 503 at once.")
    calls_per_minute: int = Field(30_000, ge=1, description="The rate limit for each token, on each server.")
    failed_sign_ins_per_minute: int = Field(
        120,
        ge=1,
        description="Wrong tokens, links, invitations and codes from one address, over all replicas. Valid ones from "
        "that address still pass.",
    )
    sign_in_calls_per_minute: int = Field(
        1_200, ge=1, description="Calls to the console, sign-in pages and OAuth from one address, on each server."
    )
    sign_in_days: float = Field(
        30, gt=0, le=3_650, description="A provider's member must sign in this often, or all their tokens stop."
    )
    mcp_oauth: bool = Field(
        True,
        description="Whether MCP clients can sign in by OAuth. It needs HTTPS, or loopback. A client may redirect "
        "only to HTTPS, to loopback or to a known editor. After a change of the public address, every client "
        "signs in again.",
    )
    mcp_client_documents: bool = Field(
        True,
        description="Whether an MCP client may identify itself by a metadata document, which the server fetches. It "
        "fetches only from public addresses, with no proxy, and only as a sign-in begins, so withdrawing "
        "a document ends no access.",
    )
    access_token_seconds: int = Field(
        3_600,
        ge=1,
        le=86_400,
        description="How long an OAuth access token lasts. A refresh token works once. A repeat within 60 seconds "
        "gets the same answer, and a later one ends the client's access.",
    )
    oidc_issuer: Issuer | None = Field(None, description="The company's OpenID provider, by its issuer URL.")
    oidc_client_id: str = Field("", description="The id of Cully's client at the provider.")
    oidc_client_secret: Annotated[SecretStr, AfterValidator(_header_safe)] | None = Field(
        None, description="That client's secret, unless it is a public client."
    )
    oidc_name: str | None = Field(None, description="The provider's name on the sign-in page. Its host unless set.")
    oidc_scopes: Names = Field((), description="Scopes to ask for beside `openid`, `email` and `profile`.")
    oidc_domains: Domains = Field(
        (),
        description="People with a verified address at these domains may sign in. A domain does not cover its "
        "subdomains. With no domains and no groups, only members who have linked an account can use the "
        "provider.",
    )
    oidc_domain_role: Annotated[Literal["member", "viewer"], AnyCase] = Field(
        "member",
        description="The role of someone who is let in by domain alone. With no group settings, it sets only a new "
        "member's role.",
    )
    oidc_admin_groups: Names = Field(
        (),
        description="The provider's groups, with commas, whose people are admins. Letter case counts. A name that "
        "starts with `/` covers its subgroups, except those that are listed for another role.",
    )
    oidc_member_groups: Names = Field((), description="Likewise for members.")
    oidc_viewer_groups: Names = Field((), description="Likewise for viewers.")
    oidc_groups_claim: str = Field(
        "groups",
        min_length=1,
        description="The claim that lists a person's groups. Dots lead into a nested claim. If the ID token lacks "
        "it, Cully asks the user info endpoint.",
    )
    oidc_timeout: float = Field(
        10.0,
        gt=0,
        le=60,
        description="Seconds that a step of a sign-in waits for the provider. The sign-in then gets 424.",
    )
    audit_days: int = Field(730, ge=1, le=36_500, description="Days that the audit log's entries are kept.")
    activity_days: int = Field(90, ge=1, le=36_500, description="Days that sessions' rows are kept. Notes always are.")
    embedder: EmbedderChoice = Field(
        None,
        description="One of Mem0's embedders, by its `provider` and `config`. Note text and queries go to it. "
        "Dimensions are measured, so `embedding_dims` only asks for shorter vectors. The clients of "
        "`gemini`, `vertexai` and `aws_bedrock` keep their own rules on time limits, redirects and plain "
        "HTTP.",
    )
    embedder_model: str = Field(
        DEFAULT_MODEL,
        min_length=1,
        description="The embedding model: a Hugging Face name or a folder with ONNX files, or the endpoint's model. "
        "An ONNX model needs `tokenizer.json` at its root, and dense layers outside the ONNX file are not "
        "applied.",
    )
    embedder_file: str | None = Field(
        None, description="The model's ONNX file, at its root or under `onnx/`. `model.onnx` unless set."
    )
    embedder_pooling: Annotated[Literal["mean", "cls", "max", "last"], AnyCase] | None = Field(
        None,
        description="How an ONNX model's tokens become one vector. Unless set, as the model says, else `mean`. Many "
        "exports do not say, so set it where the model's documentation asks for `cls`.",
    )
    embedder_query_prefix: str = Field("", description="Put before each query, for a model that was trained so.")
    embedder_document_prefix: str = Field("", description="Put before each note's text, likewise.")
    embedder_url: Annotated[str, AfterValidator(_endpoint)] | None = Field(
        None,
        description="An OpenAI-compatible API that embeds instead. Note text and queries are sent to it. Redirects "
        "are not followed.",
    )
    embedder_key: Annotated[SecretStr, AfterValidator(_header_safe)] | None = Field(
        None,
        description="The endpoint's API key, if it needs one. It is not sent by plain HTTP to another machine without "
        "`CULLY_ALLOW_HTTP=1`.",
    )
    embedder_timeout: float = Field(30.0, gt=0, le=600, description="Seconds to wait for the endpoint's answer.")
    reranker: RerankerChoice = Field(
        None,
        description="One of Mem0's rerankers, likewise. A search's query and its best notes go to it. It serves "
        "searches in `auto` mode, but not pushes, briefs or the gateway. Only its scores are used, so "
        "`top_k` has no effect. `llm_reranker` makes one call for each note.",
    )
    reranker_key: Annotated[SecretStr, AfterValidator(_header_safe)] | None = Field(
        None, description="The reranker's API key, unless its `config` has one."
    )
    reranker_candidates: int = Field(
        20,
        ge=2,
        le=50,
        description="How many of a search's best notes it is given. It gets the first 1,000 characters of each.",
    )
    reranker_timeout: float = Field(
        3.0, gt=0, le=20, description="Seconds that a search waits for the reranker before it keeps its own order."
    )
    semantic_timeout: float = Field(
        3.0, gt=0, description="Seconds that a search waits for semantic recall before it answers by text."
    )
    consolidate: bool = Field(False, description="Whether episodic notes may be sent to the model, for consolidation.")
    consolidate_hours: float = Field(
        0,
        ge=0,
        le=8_760,
        description="Hours between the timer's consolidations of team notes; 0 is no timer. "
        "It covers restricted projects too, and runs at the start if it is due. Its facts get the author of their "
        "group's latest note. It tries a failing group once a day, and gives up after three invalid results.",
    )
    llm: ProviderName = _as_on_the_client("llm", "The provider of the model for consolidation.")
    llm_model: str | None = _as_on_the_client("llm_model")
    llm_strong_model: str | None = _as_on_the_client("llm_strong_model")
    llm_url: str | None = _as_on_the_client("llm_url")
    llm_key_file: str | None = _as_on_the_client("llm_key_file")
    llm_daily_calls: int = _as_on_the_client("llm_daily_calls")
    llm_daily_dollars: float = _as_on_the_client("llm_daily_dollars")
    llm_timeout: float = _as_on_the_client("llm_timeout")
    llm_input_price: float | None = _as_on_the_client("llm_input_price")
    llm_output_price: float | None = _as_on_the_client("llm_output_price")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field(
        "info", description="The least severe log line that is written."
    )

    _flags: dict[str, Any] | None = PrivateAttr(None)

    def anew(self) -> "Settings":
        """With `config.toml` as it stands."""
        return self if self._flags is None else load_settings(**self._flags)

    @property
    def chosen_embedder(self) -> Choice | None:
        """`embedder_url` is short for Mem0's `openai` at that address."""
        choice = self.embedder
        if self.embedder_url:
            choice = Choice(provider="openai", config={"openai_base_url": self.embedder_url})
        model = self.embedder_model if self.embedder_url or "embedder_model" in self.model_fields_set else None
        return choice and choice.with_defaults(model=model, api_key=_revealed(self.embedder_key))

    @property
    def chosen_reranker(self) -> Choice | None:
        return self.reranker and self.reranker.with_defaults(api_key=_revealed(self.reranker_key))

    @property
    def model_options(self) -> ModelOptions:
        named = {name.removeprefix("llm_"): value for name, value in self if name.startswith("llm_")}
        return ModelOptions(provider=self.llm, **named)

    @field_validator(*(name for name in CLIENT_SETTINGS if name.startswith("llm")), mode="before", check_fields=False)
    @classmethod
    def _read_as_the_client_does(cls, given: object, field: ValidationInfo) -> str | None:
        setting = CLIENT_SETTINGS[str(field.field_name)]
        if (value := setting.read(str(given).strip())) is None:
            raise ValueError(f"give {setting.takes}")
        return value or None

    @field_validator("embedder_key")
    @classmethod
    def _is_not_exposed(cls, key: SecretStr | None, others: ValidationInfo) -> SecretStr | None:
        if key and is_exposed(others.data.get("embedder_url") or "") and not plain_http_allowed():
            raise ValueError("embedder_url is plain HTTP to another machine; use https://, or set CULLY_ALLOW_HTTP=1")
        return key

    @field_validator("embedder_key", "reranker_key")
    @classmethod
    def _is_not_exposed_by_mem0(cls, key: SecretStr | None, others: ValidationInfo) -> SecretStr | None:
        if key and (choice := others.data.get(str(others.field_name).removesuffix("_key"))):
            choice.must_not_expose_a_key(has_key=True)
        return key

    @field_validator("embedder_url")
    @classmethod
    def _is_the_only_embedder(cls, url: str | None, others: ValidationInfo) -> str | None:
        if url and others.data.get("embedder"):
            raise ValueError("set either embedder or embedder_url")
        return url

    @field_validator("oidc_client_id")
    @classmethod
    def _goes_with_an_issuer(cls, client_id: str, others: ValidationInfo) -> str:
        if bool(client_id.strip()) != bool(others.data.get("oidc_issuer")):
            raise ValueError("set both oidc_issuer and oidc_client_id, or neither")
        return client_id.strip()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _checked_config())


def _checked_config() -> dict[str, object]:
    """Unknown names may be the client's. But a misspelt `database_url` would quietly start an empty database."""
    config = read_config()
    known = Settings.model_fields
    for table, key in keys_in(config):
        if table and key.lower() in known:
            raise CullyError(
                f"`{key}` is under [{table}] in {config_path()}, where it has no effect.",
                "Move it to the top of the file, above every [section].",
            )
    for name in config:
        if name not in known and (near := get_close_matches(name, known, n=1, cutoff=0.85)):
            raise CullyError(f"`{name}` in {config_path()} is not a setting.", f"Did you mean `{near[0]}`?")
    return config


def load_settings(**flags: Any) -> Settings:
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise CullyError(
            f"The setting {name} is wrong: {fault['msg'].removeprefix('Value error, ')}.",
            f"Correct its flag, CULLY_{name.upper()}, or `{name}` in {config_path()}.",
        ) from None
    settings._flags = flags
    return settings
