"""Limits on the rate of calls. Each replica counts for itself, so that a call costs no write."""

import hashlib
import math
import time

from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from cully_server.base.errors import TooManyCalls
from cully_server.base.settings import Settings


class Rates:
    def __init__(self, settings: Settings) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._calls = RateLimitItemPerMinute(settings.calls_per_minute, namespace="calls")
        self._sign_ins = RateLimitItemPerMinute(settings.sign_in_calls_per_minute, namespace="sign-ins")

    def count_call(self, token: str) -> None:
        self._count(self._calls, hashlib.sha256(token.encode()).hexdigest(), "calls with this token")

    def count_sign_in_call(self, address: str) -> None:
        self._count(self._sign_ins, address, "sign-in calls from this address")

    def _count(self, limit: RateLimitItem, key: str, what: str) -> None:
        if not self._limiter.hit(limit, key):
            seconds = max(1, math.ceil(self._limiter.get_window_stats(limit, key).reset_time - time.time()))
            error = TooManyCalls(f"More than {limit.amount:,} {what} in a minute.", f"Try again in {seconds} s.")
            error.retry_after = seconds
            raise error
