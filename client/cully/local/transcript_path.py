"""Where a session's transcript is. Kept apart from the journal, since the path holds the agent's own session id."""

import os

from cully.local.home import home_path, write_private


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
