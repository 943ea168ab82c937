"""What the advisor needs to know of Codex."""

from cully.session.agents import Controls
from cully_codex.transcript import context_left

CONTROLS = Controls(
    compact="/compact",
    delegate="a subagent (ask Codex to spawn one)",
    review="/review",
    mcp="/mcp",
    missing={
        "tool failures": "Codex fires no hook for a tool or an MCP call that fails.",
        "cost": "Codex does not tell its hooks.",
        "rate limits": "Codex does not tell its hooks.",
    },
)
NO_CONTEXT = "The end of Codex's transcript has no token count."


def read_usage(transcript: str | None) -> dict[str, int | None]:
    return {"context_left": context_left(transcript) if transcript else None}
