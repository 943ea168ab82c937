"""Writes docs/reference/, the plugins and the bridge's list of tools from the code. Run it with `make docs`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer
from litestar import Litestar
from litestar.di import Provide
from litestar.openapi import OpenAPIConfig

from cully.cli.help.examples import EXAMPLES
from cully.cli.help.layout import by_job, summary
from cully.cli.help.parameters import meaning, spelling
from cully.cli.main import build_app
from cully.install.plugin_files import plugin_files
from cully.install.support import Offer, support_of
from cully.local.config import CLIENT_SETTINGS
from cully.local.tool_list import SHIPPED
from cully.session.agents import installed_agents
from cully.shared import cached, error_codes
from cully_server.base.settings import Settings
from cully_server.identity.oauth import issuer, redirects
from cully_server.web.api.routes import routers
from cully_server.web.mcp.tools import INSTRUCTIONS, TOOLS

REFERENCE = Path(__file__).with_name("reference")
TESTED_CLIENTS = Path(__file__).parents[1] / "tests" / "agents" / "package.json"
OFFERS = {
    "tools": "Tools",
    "brief": "Brief",
    "brief_after_compaction": "Brief after compaction",
    "cards_at_prompt": "Cards at a prompt",
    "cards_at_file": "Cards at a file",
    "cards_at_command": "Cards at a command",
    "evidence": "Evidence",
    "handoff_question": "Handoff question",
}
CLIENT_VARIABLES = {
    "CULLY_HOME": "The folder of the sign-in, `config.toml` and the server's data. `~/.cully` unless set.",
    "CULLY_URL": "The server to call. A server other than the saved one needs `CULLY_TOKEN` too.",
    "CULLY_TOKEN": "The token to send, in place of the saved one.",
    "CULLY_ALLOW_HTTP": "`1` lets a token or a key travel by plain HTTP to another machine. The server reads it too.",
    "CULLY_CA_FILE": "A certificate authority (PEM), in place of the saved one. `cully login` and `setup` keep a copy.",
    "CULLY_LLM_KEY": "The API key for the model's endpoint, in place of `llm_key_file`.",
    "CULLY_DEBUG": "`1` shows a failure's traceback.",
    "CULLY_DISABLE": "`1` silences the hooks and makes the bridge refuse every call, so that a session sends nothing.",
    "CULLY_TERMINAL": "Internal. `cully run` sets it, so that its panel finds the agent's session.",
    "CULLY_PROBE": "Internal. `cully setup` sets it while it tries a hook, so that the trial leaves no record.",
}
_BOUNDS = {
    "minimum": "at least {:,}",
    "exclusiveMinimum": "above {:,}",
    "maximum": "at most {:,}",
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,} items",
}
Schema = dict[str, Any]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    if not lines:
        return ""
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def kind(schema: Schema) -> str:
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(kind(choice) for choice in choices if choice.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    name = schema.get("format", schema.get("type", "any"))
    if "properties" in schema:
        name = f"`{{{', '.join(schema['properties'])}}}`"
    elif "items" in schema:
        name = f"list of {kind(schema['items'])}"
    bounds = [words.format(schema[bound]) for bound, words in _BOUNDS.items() if bound in schema]
    return f"{name} ({', '.join(bounds)})" if bounds else str(name)


def setting_kind(schema: Schema) -> str:
    return kind(schema).replace("password", "string").replace("Choice", "JSON, or a table in the file")


def default(schema: Schema) -> str:
    value = schema.get("default")
    if value in (None, "", []):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def fields(schema: Schema, heading: str) -> str:
    rows = []
    for name, field in schema["properties"].items():
        notes = ["Required." if name in schema.get("required", ()) else "", field.get("description") or ""]
        notes.append(f"Default: {default(field)}." if default(field) else "")
        rows.append([f"`{name}`", kind(field), " ".join(notes)])
    return table([heading, "Type", "Meaning"], rows)


def cli() -> Iterator[str]:
    yield "Exit codes: 0 done, 1 failed (one line with the cause, one with the fix), 2 wrong usage."
    yield from _command(typer.main.get_command(build_app()), "cully")


def _command(command: Any, name: str) -> Iterator[str]:
    shown = [parameter for parameter in command.params if not parameter.hidden]
    jobs = by_job(command, name) if hasattr(command, "commands") else {}
    yield f"## `{name}`"
    for paragraph in command.help.split("\n\n"):
        # Click's mark for a paragraph whose lines are kept.
        yield _block("text", paragraph.splitlines()[1:]) if paragraph.startswith("\b") else paragraph
    yield _block("sh", EXAMPLES[name])
    yield table(["Argument", "Meaning"], ([f"`{spelling(each)}`", meaning(each)] for each in shown))
    for job, children in jobs.items():
        rows = ([_link(f"{name} {word}"), summary(child)] for word, child in children.items())
        yield table([job, "What it does"], rows)
    for children in jobs.values():
        for word, child in children.items():
            yield from _command(child, f"{name} {word}")


def _block(language: str, lines: Iterable[str]) -> str:
    return "\n".join([f"```{language}", *lines, "```"])


def _link(command: str) -> str:
    return f"[`{command}`](#{command.replace(' ', '-')})"


def tools() -> Iterator[str]:
    yield "`/mcp` speaks streamable HTTP and takes `Authorization: Bearer <token>`. It tells each agent:"
    yield f"> {INSTRUCTIONS}"
    for name, tool in TOOLS.items():
        yield f"## `{name}`"
        yield tool.description + (" Read-only." if tool.annotations.read_only_hint else "")
        yield fields(tool.declaration().input_schema, "Argument")


def settings() -> Iterator[str]:
    yield "## Server"
    yield (
        "A flag comes first, then the variable, then `config.toml` in Cully's home. In that file a setting is "
        "its variable in lower case, without `CULLY_` and above any section: `port = 9000`."
    )
    # To the schema, a secret string is a "password".
    yield table(
        ["Variable", "Type", "Default", "Meaning"],
        (
            [f"`CULLY_{name.upper()}`", setting_kind(field), default(field), field["description"]]
            for name, field in Settings.model_json_schema()["properties"].items()
        ),
    )
    yield "## Client"
    yield "The variable comes first, then `config.toml`. `cully config` shows these, and changes them in that file."
    yield (
        "A key that is no setting, or that stands under a `[section]`, is named by `cully status` and by every "
        "command. Until it is mended, `push`, `capture_turns`, `learn` and `llm` count as off unless a variable "
        "sets them."
    )
    yield table(
        ["Setting", "Variable", "Values", "Default", "Meaning"],
        (
            [
                f"`{name}`",
                f"`CULLY_{name.upper()}`",
                kind({"enum": setting.values}) or setting.takes,
                default({"default": setting.default}),
                setting.meaning,
            ]
            for name, setting in CLIENT_SETTINGS.items()
        ),
    )
    yield "These are variables only."
    yield table(["Variable", "Meaning"], ([f"`{name}`", meaning] for name, meaning in CLIENT_VARIABLES.items()))


def http() -> Iterator[str]:
    config = OpenAPIConfig(title="Cully", version="", use_handler_docstrings=True)
    unused = {"services": Provide(lambda: None, sync_to_thread=False)}
    document = Litestar(routers(), dependencies=unused, openapi_config=config, logging_config=None).openapi_schema
    openapi = document.to_schema()
    yield "`/api/v1` takes `Authorization: Bearer <token>`. A server has its OpenAPI at `/schema/openapi.json`."
    yield (
        "Timestamps are in UTC. So are days, unless the header `Cully-Time-Zone` names your zone, such as "
        "`Pacific/Honolulu` or `-10:00`."
    )
    yield (
        "A save or an edit can carry an `Idempotency-Key` header, here and at `/mcp`. A call that repeats your key "
        "and summary, or your key and edit, changes nothing. It has the first call's status, with the note as it "
        "stands now, or 409 if that was erased. A key is remembered for at least a year."
    )
    yield (
        f"A program that keeps copies of notes can list up to {cached.MOST_CACHED_NOTES} of them in the header "
        f"`{cached.CACHED_HEADER}` of any call, as `id.revision` with commas. The reply's `{cached.OUTDATED_HEADER}` "
        "names those that were withdrawn, erased or edited, or that the caller may not see. "
        f"Put `{cached.STEP}` after a handoff to ask about its step too, and the reply has `id{cached.STEP}` once "
        "that step is history."
    )
    errors: dict[int, str] = {}
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            replies = {int(status): reply for status, reply in operation["responses"].items()}
            errors |= {status: reply["description"] for status, reply in replies.items() if status >= 400}
            answers = [_answer(status, reply) for status, reply in sorted(replies.items()) if status < 400]
            yield f"## `{method.upper()} {path}`"
            yield f"{operation['description']} Answers {' or '.join(answers)}."
            query = {each["name"]: each["schema"] for each in operation.get("parameters", ()) if each["in"] == "query"}
            yield fields({"properties": query}, "Parameter")
            if "requestBody" in operation:
                yield fields(operation["requestBody"]["content"]["application/json"]["schema"], "Field")
    yield from _oauth()
    yield "## Errors"
    yield (
        "Each is an RFC 9457 problem document. Its `detail` and `hint` may be reworded, so match on its `code`. "
        "Its `request_id` is also in the server's log, and in the header `X-Request-Id`."
    )
    yield table(["Status", "Meaning"], ([str(status), meaning] for status, meaning in sorted(errors.items())))
    yield table(["Code", "Meaning"], ([f"`{code}`", meaning] for code, meaning in error_codes.MEANINGS.items()))
    yield "## Replies"
    shapes = sorted(openapi["components"]["schemas"].items())
    yield table(["Name", "Fields"], ([name, ", ".join(map(_member, of["properties"].items()))] for name, of in shapes))


def _oauth() -> Iterator[str]:
    yield "## OAuth for MCP clients"
    yield (
        f"These routes are outside `/api/v1`. There is one scope, `{issuer.SCOPE}`, and an access token works only at "
        "`/mcp`. A client that runs in a web page is not supported."
    )
    yield table(
        ["Route", "Standard"],
        [
            [f"`GET {issuer.RESOURCE_METADATA}`", "RFC 9728"],
            ["`GET /.well-known/oauth-authorization-server`", "RFC 8414"],
            ["`POST /register`", "RFC 7591. A client may instead give a metadata document's HTTPS address as its id."],
            ["`GET /authorize`", "RFC 7636 with S256, RFC 8707 and RFC 9207"],
            ["`POST /token`", "RFC 6749, for `authorization_code` and `refresh_token`"],
            ["`POST /revoke`", "RFC 7009"],
        ],
    )
    yield (
        f"A client may have {redirects.MOST_REDIRECTS} redirects. A request must match one exactly, except for a "
        "loopback port. Errors have OAuth's own form and codes, such as `invalid_client`, `invalid_grant`, "
        "`invalid_redirect_uri`, `invalid_target`, `invalid_token` and `temporarily_unavailable`."
    )


def _member(named: tuple[str, Schema]) -> str:
    name, schema = named
    return f"`{name}` ({kind(schema)})" if "$ref" in schema.get("items", schema) else f"`{name}`"


def _answer(status: int, reply: Schema) -> str:
    shapes = [kind(media["schema"]) for media in reply.get("content", {}).values() if "$ref" in media.get("schema", {})]
    return f"{status} ({shapes[0]})" if shapes else str(status)


def agents() -> Iterator[str]:
    versions = json.loads(TESTED_CLIENTS.read_text(encoding="utf-8"))["dependencies"]
    rows, details = [], []
    for agent in installed_agents():
        support = support_of(agent.name)
        offers: list[Offer] = [getattr(support, name) for name in OFFERS]
        version = f"`{support.package}` {versions[support.package]}"
        rows.append([agent.title, *(offer.word for offer in offers), version])
        places = " and ".join(f"`{place}`" for place in support.files)
        facts = [f"`cully setup --agent {agent.name}` writes to {places}.", *(offer.why for offer in offers)]
        facts = [fact for fact in dict.fromkeys([*facts, *support.remarks]) if fact]
        details += [f"## {agent.title}", "\n".join(f"- {fact}" for fact in facts)]
    yield "The tests run each of these versions on Linux, with a scripted model. Each agent's limits follow the table."
    yield table(["Agent", *OFFERS.values(), "Version run"], rows)
    yield from details


def pages() -> dict[str, str]:
    titles = {cli: "Command line", tools: "MCP tools", settings: "Settings", http: "HTTP API"}
    titles[agents] = "What each agent gets"
    notice = "<!-- Written by `make docs` from the code. -->"
    return {
        f"{page.__name__}.md": "\n\n".join(filter(None, [f"# {title}", notice, *page()])) + "\n"
        for page, title in titles.items()
    }


def shipped_tools() -> str:
    declared = [tool.declaration().model_dump(mode="json", by_alias=True, exclude_none=True) for tool in TOOLS.values()]
    return json.dumps({"instructions": INSTRUCTIONS, "tools": declared}, indent=1) + "\n"


if __name__ == "__main__":
    Path(SHIPPED).write_text(shipped_tools(), encoding="utf-8")
    for name, text in plugin_files().items():
        path = REFERENCE.parents[1] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    REFERENCE.mkdir(exist_ok=True)
    for file_name, text in pages().items():
        (REFERENCE / file_name).write_text(text, encoding="utf-8")
