"""What only an agent's status line is told: model, context, cost and rate limits. Kept for the other displays."""

import json
import time

from cully.advisor.rules import HIGH_COST, HIGH_RATE_LIMIT
from cully.local.home import home_path, write_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def number(value: object, most: float = 1e12) -> float | None:
    """None for anything but a number from 0 to `most`."""
    return value if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= most else None


def kept_usage(ref: str) -> "dict[str, Any]":
    try:
        with open(_path(ref), "rb") as file:
            return dict(json.loads(file.read()))
    except (OSError, ValueError, TypeError):
        return {}


def keep_usage(ref: str, usage: "dict[str, Any]") -> "dict[str, Any]":
    """Answers it with `costly_since`. A full disk costs only the other displays their figures."""
    before = kept_usage(ref)
    if (usage["cost"] or 0) >= HIGH_COST or (usage["rate_limit"] or 0) >= HIGH_RATE_LIMIT:
        usage = usage | {"costly_since": before.get("costly_since") or time.time()}
    if usage != before:
        try:
            write_private(_path(ref), json.dumps(usage), durable=False)
        except OSError:
            return usage
    return usage


def _path(ref: str) -> str:
    return home_path("usage", f"{ref}.json")
