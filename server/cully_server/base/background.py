"""The loop of every background task."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from cully_server.base.errors import Unavailable
from cully_server.base.logs import log


async def keep_working(step: Callable[[], Awaitable[bool]], wake: asyncio.Event, seconds: float) -> None:
    """Repeats `step` while it finds work, then waits to be woken or for `seconds`. No failure ends it."""
    while True:
        wake.clear()
        try:
            while await step():
                pass
        except Unavailable:
            pass
        except Exception as error:
            log.error("background_step_failed", step=step.__name__, error=error)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await wake.wait()
