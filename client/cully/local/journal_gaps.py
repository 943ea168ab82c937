"""Shows that a session's journal lacks a tool call, after which no earlier run vouches for a check."""

import os

from cully.local.home import home_path, touch_private

UNKNOWN_SESSION = "any"


def open_gap(ref: str, name: str = "") -> str | None:
    """It stands until it is closed, whatever ends the hook. An empty file can be made on a full disk too."""
    path = home_path("gaps", f"{ref}.{name or os.urandom(4).hex()}")
    try:
        touch_private(path)
    except OSError:
        return None
    return path


def close_gap(gap: str | None) -> None:
    if gap:
        try:
            os.unlink(gap)
        except OSError:
            pass


def last_gap(ref: str) -> float:
    """When this session may last have missed a call, or 0."""
    import contextlib

    times = [0.0]
    with contextlib.suppress(FileNotFoundError):
        for file in os.scandir(home_path("gaps")):
            if file.name.partition(".")[0] in (ref, UNKNOWN_SESSION):
                with contextlib.suppress(FileNotFoundError):
                    times.append(file.stat().st_mtime)
    return max(times)
