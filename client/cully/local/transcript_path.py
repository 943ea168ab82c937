"""Where a session's transcript is. Kept apart from the journal, since the path holds the agent's own session id."""

import json
import os

from cully.local.home import home_path, write_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cully.local.jsonl import Entry

TAIL_BYTES = 2 * 1024 * 1024


def remember_transcript(ref: str, path: str) -> None:
    if transcript_of(ref) == path:
        os.utime(home_path("transcripts", ref))  # so that it is pruned no sooner than its journal
    else:
        write_private(home_path("transcripts", ref), path, durable=False)


def transcript_of(ref: str) -> str | None:
    try:
        with open(home_path("transcripts", ref), encoding="utf-8", errors="replace") as file:
            return file.read() or None
    except OSError:
        return None


def tail_of(path: str, size: int = TAIL_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size))
            return file.read(size)
    except (OSError, ValueError):
        return b""


def latest_lines(path: str, *signs: bytes) -> "Iterator[Entry]":
    """The JSON lines of a transcript's tail that hold one of `signs`, the latest first."""
    for line in reversed(tail_of(path).split(b"\n")):
        if any(sign in line for sign in signs):
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                continue


def seconds_of(timestamp: str) -> float:
    from datetime import datetime

    return datetime.fromisoformat(timestamp).timestamp()
