"""When a sign-in is close enough to its end to say so."""

import time

from cully.shared.text import age

WARNING_SECONDS = 5 * 86_400


def time_left_if_short(deadline: object) -> str | None:
    """Such as "2 days", for a server's ISO time that is near. None for a distant one, and for anything else."""
    if not isinstance(deadline, str):
        return None
    from datetime import datetime

    try:
        seconds = datetime.fromisoformat(deadline).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return age(seconds) if seconds < WARNING_SECONDS else None
