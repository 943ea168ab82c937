"""What the advisor needs to know of Claude Code: its controls, and its status line's payload."""

from cully.advisor.usage import number
from cully.session.agents import Controls
from cully.session.events import BadPayload, field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.session.events import Payload

CONTROLS = Controls(
    compact="/context to see what fills it, and /compact",
    delegate="a subagent (ask for the Explore agent)",
    review="a verifier subagent or /review",
    mcp="/mcp",
    missing={},
)
NO_CONTEXT = "Only the status line is told of it: after the first reply, and never under `claude -p`."


def read_usage(transcript: str | None) -> "Payload":
    """The transcript has token counts, but not the base that Claude Code's own percentage has."""
    return {}


def read_status(payload: object) -> "tuple[str, Payload]":
    """The session's id, and its usage."""
    if not isinstance(payload, dict):
        raise BadPayload("it is not a JSON object")
    used = number(_object(payload, "context_window").get("used_percentage"), 100)
    windows = _object(payload, "rate_limits")
    rates = [number(_object(windows, name).get("used_percentage")) for name in windows]
    model = _object(payload, "model").get("display_name")
    return field(payload, "session_id", str), {
        "model": model if isinstance(model, str) else None,
        "context_left": None if used is None else 100 - round(used),
        "cost": number(_object(payload, "cost").get("total_cost_usd")),
        "rate_limit": max((round(rate) for rate in rates if rate is not None), default=None),
    }


def _object(payload: "Payload", name: str) -> "Payload":
    value = payload.get(name)
    return value if isinstance(value, dict) else {}
