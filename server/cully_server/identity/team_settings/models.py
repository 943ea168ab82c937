from typing import Any

from pydantic import Field, field_validator

from cully.shared import limits
from cully_server.base.inputs import Input, a_number


def _setting(default: float | None, least: float, most: float, title: str, description: str) -> Any:
    return Field(default, ge=least, le=most, allow_inf_nan=False, title=title, description=description)


class TeamSettings(Input):
    """The budgets can only be lowered: the hooks refuse more than the defaults."""

    brief_tokens: int = _setting(
        limits.BRIEF_TOKENS, 700, limits.BRIEF_TOKENS, "Brief budget", "The most estimated tokens in a session's brief."
    )
    push_tokens: int = _setting(
        limits.PUSH_TOKENS, 0, limits.PUSH_TOKENS, "Push budget", "The most for one prompt's cards. 0 pushes nothing."
    )
    push_threshold: float = _setting(
        0.0, -0.1, 0.5, "Push threshold", "Added to the score that a push needs. Higher is quieter."
    )
    review_days: int = _setting(30, 1, 365, "Review period", "Days after which an unreviewed candidate retires.")
    working_hours: float = _setting(24, 0.01, 8_760, "Working notes", "Hours after which a working note expires.")
    activity_days: int | None = _setting(
        None, 7, 36_500, "Activity retention", "Days that sessions and deliveries are kept. Unless set, the server's."
    )

    _numbers = field_validator("*", mode="before")(a_number)
