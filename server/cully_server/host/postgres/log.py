"""The embedded PostgreSQL's log: private, bounded, and free of what users wrote."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cully_server.host.process import open_private

MAX_LOG_BYTES = 256 * 1024

LOG_SETTINGS = {
    "logging_collector": "off",
    "log_destination": "stderr",
    # In this setting LOG ranks above ERROR, whose messages quote values.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_statement": "none",
    "log_min_duration_statement": "-1",
    "log_parameter_max_length": "0",
    "log_parameter_max_length_on_error": "0",
    "log_checkpoints": "off",
}


def append_to_log(path: Path, lines: Iterable[bytes]) -> None:
    """Append PostgreSQL's output to `path`, keeping one older file beside it."""
    for line in lines:
        # No setting keeps the statement out of a PANIC. Its further lines start with a tab.
        if b"STATEMENT:  " in line or line.startswith(b"\t"):
            continue
        # Keep reading on a full disk: PostgreSQL would block on a pipe that nobody empties.
        with suppress(OSError):
            if path.exists() and path.stat().st_size + len(line) > MAX_LOG_BYTES:
                path.replace(path.with_name(f"{path.name}.1"))
            with open_private(path) as log:
                log.write(line[:MAX_LOG_BYTES])
