"""Limits on the rate of calls. Each replica counts for itself, so that a call costs no write."""

import hashlib
import math
import time
from collections import OrderedDict

from cully_server.base.errors import TooManyCalls
from cully_server.base.settings import Settings


class Rates:
    def __init__(self, settings: Settings) -> None:
        self._calls = Minutes(settings.calls_per_minute, "calls with this token")
        self._sign_ins = Minutes(settings.sign_in_calls_per_minute, "sign-in calls from this address")

    def count_call(self, token: str) -> None:
        self._calls.count(hashlib.sha256(token.encode()).hexdigest(), time.monotonic())

    def count_sign_in_call(self, address: str) -> None:
        self._sign_ins.count(address, time.monotonic())


class Minutes:
    """A key's minute starts with its first call. The `limits` package does the same, but starts a thread for each."""

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what = most, what
        # Each key's end and calls, in the order of their ends.
        self._open: OrderedDict[str, tuple[float, int]] = OrderedDict()

    def count(self, key: str, now: float) -> None:
        while self._open and next(iter(self._open.values()))[0] <= now:
            self._open.popitem(last=False)
        end, calls = self._open.get(key, (now + 60, 0))
        if calls >= self._most:
            seconds = math.ceil(end - now)
            error = TooManyCalls(f"More than {self._most:,} {self._what} in a minute.", f"Try again in {seconds} s.")
            error.retry_after = seconds
            raise error
        self._open[key] = end, calls + 1
