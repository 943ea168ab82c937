"""What the advisor needs to know of Cursor, from Cursor's documentation."""

from cully.session.agents import Controls

CONTROLS = Controls(
    compact="",
    delegate="a subagent",
    review="a verifier subagent or Agent Review",
    mcp="Cursor's MCP settings",
    missing=dict.fromkeys(("cost", "rate limits"), "Cursor does not tell its hooks."),
)
NO_CONTEXT = "Cursor tells of it only as it begins to summarise."


def read_usage(transcript: str | None) -> dict[str, int | None]:
    return {}
