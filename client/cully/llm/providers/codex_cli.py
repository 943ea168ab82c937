"""The user's own Codex, for its sign-in and its provider alone."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from cully.llm.keys import OPENAI
from cully.llm.provider import OPENAI_MODELS, REASONING_TOKENS, Question, Reply
from cully.llm.providers.program import ADDED_TOKENS, Program, Scratch

# Codex takes no limit on an answer, so only that of OpenAI's models holds.
_LONGEST_ANSWER_TOKENS = 128_000
# Codex has no switch for all tools. Its `--ignore-user-config` would also drop the user's choice of provider.
_FEATURES_OFF = """
    apps browser_use code_mode code_mode_only computer_use current_time_reminder goals hooks image_generation memories
    multi_agent multi_agent_v2 plugins request_permissions_tool send_message_to_user_async shell_snapshot shell_tool
    sleep_tool token_budget tool_suggest unbounded_connection_retries unified_exec view_image
"""
_SETTINGS: dict[str, object] = {
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "web_search": "disabled",
    "notify": [],
    "developer_instructions": "",
    "model_reasoning_effort": "low",
    "project_doc_max_bytes": 0,
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    **{f"features.{name}": False for name in _FEATURES_OFF.split()},
}
# The other tools come with a model's entry in Codex's catalogue, so it is given an entry that has none.
_PLAIN_MODEL = {
    "display_name": "Cully",
    "base_instructions": "",
    "shell_type": "disabled",
    "experimental_supported_tools": [],
    "supported_reasoning_levels": [{"effort": "low", "description": ""}],
    "supported_in_api": True,
    "support_verbosity": False,
    "truncation_policy": {"mode": "tokens", "limit": 10_000},
    "visibility": "list",
    "priority": 1,
}


class CodexCli(Program):
    # The strong model's longest answer would cost more than the usual cap for a day.
    name, vendor, usual_models = "codex", OPENAI, (OPENAI_MODELS[0], OPENAI_MODELS[0])
    sign_in_fix = "Run `codex login`."

    def worst_case(self, model: str, question: Question) -> float:
        """Codex asks again after a call of a tool, until the budget is spent. One request may come on top of that."""
        return self._prices.cost(model, 0, _budget(question)) + self._prices.cost(
            model, 2 * _budget(question), _LONGEST_ANSWER_TOKENS
        )

    def _ask(self, scratch: Scratch, model: str, question: Question) -> Reply:
        settings = _SETTINGS | {
            "model": model,
            "features.rollout_budget.enabled": True,
            "features.rollout_budget.limit_tokens": _budget(question),
            "features.rollout_budget.reminder_at_remaining_tokens": [],
            "model_catalog_json": scratch.file("models.json", json.dumps({"models": [_PLAIN_MODEL | {"slug": model}]})),
            "model_instructions_file": scratch.file("instructions.txt", question.instructions),
        }
        flags = [*_flags(settings), "-c", self._without_servers(scratch)]
        ended = self._run(
            scratch, ["exec", "--ephemeral", "--skip-git-repo-check", "--json", *flags, "-"], question.data
        )
        text = ""
        for event in ended.objects():
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                    text = said
                case {"type": "turn.completed", "usage": {"input_tokens": read, "output_tokens": written}}:
                    return Reply(text, self._prices.reported_cost(model, read, written))
                case {"type": "turn.failed", "error": {"message": str(words)}}:
                    raise self._failed(_status_in(words), words)
        raise self._broken(ended)

    def _without_servers(self, scratch: Scratch) -> str:
        """An empty table would be merged with the user's, so each MCP server is switched off by name."""
        ended = self._run(scratch, ["mcp", "list", "--json", *_flags(_SETTINGS)])
        try:
            names = [server["name"] for server in json.loads(ended.output)]
        except (ValueError, TypeError, KeyError):
            raise self._broken(ended) from None
        return "mcp_servers={" + ",".join(f"{_toml(name)}={{enabled=false}}" for name in names) + "}"


def _budget(question: Question) -> int:
    """The tokens, read and written, of one ordinary request. Codex adds the user's own instructions to it."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    own = sum(file.stat().st_size for file in home.glob("AGENTS*.md") if file.is_file())
    return question.most_input_tokens + ADDED_TOKENS + own + question.max_tokens + REASONING_TOKENS


def _flags(settings: Mapping[str, object]) -> list[str]:
    return [word for name, value in settings.items() for word in ("-c", f"{name}={_toml(value)}")]


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _status_in(words: str) -> int | None:
    if found := re.search(r"\bstatus\W{1,3}([45]\d\d)\b", words):
        return int(found[1])
    # Codex words some failures itself, and passes on the body of a 400.
    for pattern, status in ((r"^\s*\{", 400), ("high demand|at capacity", 503), ("usage limit", 429)):
        if re.search(pattern, words):
            return status
    return None
