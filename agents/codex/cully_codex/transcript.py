"""Reads Codex's transcript, which has what its hook payloads lack. The format is internal to Codex."""

import json

from cully.local.transcript_path import TAIL_BYTES, tail_of

# It holds the instructions too.
_FIRST_LINE_BYTES = 1024 * 1024
_SHORT_TAIL_BYTES = 64 * 1024
# Codex's own footer leaves out what every request holds.
_FIXED_TOKENS = 12_000


def finished_command(path: object, tool_use_id: object) -> tuple[int | None, str, float]:
    """Its exit code, the folder that it ran in, and its seconds. Each is empty when it is not known."""
    if not (isinstance(path, str) and isinstance(tool_use_id, str)):
        return None, "", 0
    tail, wanted = tail_of(path), json.dumps(tool_use_id).encode()
    end = len(tail)
    while (found := tail.rfind(wanted, 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, found) + 1
        try:
            record = json.loads(tail[end:].partition(b"\n")[0])["payload"]
            if record["type"] == "item_completed" and record["item"]["id"] == tool_use_id:
                item = record["item"]
                code = item["exit_code"] if isinstance(item["exit_code"], int) else None
                began, ended = record.get("started_at_ms"), record.get("completed_at_ms")
                milliseconds = ended - began if began and ended else 0
                return code, _folder(str(item.get("cwd") or "")), milliseconds / 1000
        except (ValueError, LookupError, TypeError):
            continue
    return None, "", 0


def is_interactive(path: object) -> bool:
    """Whether the session is in Codex's own terminal interface. In doubt it is not."""
    if not isinstance(path, str):
        return False
    try:
        with open(path, "rb") as file:
            return bool(json.loads(file.readline(_FIRST_LINE_BYTES))["payload"]["originator"] == "codex-tui")
    except (OSError, ValueError, LookupError, TypeError):
        return False


def context_left(path: str) -> int | None:
    """Per cent, as Codex's footer has it. None when the tail has no count since the last compaction."""
    for size in (_SHORT_TAIL_BYTES, TAIL_BYTES):
        for line in reversed(tail_of(path, size).split(b"\n")):
            if b'"type":"compacted"' in line:
                return None
            if b'"token_count"' not in line or b'"total_tokens"' not in line:
                continue
            try:
                info = json.loads(line)["payload"]["info"]
                room = info["model_context_window"] - _FIXED_TOKENS
                used = max(info["last_token_usage"]["total_tokens"] - _FIXED_TOKENS, 0)
                return int(100 * max(room - used, 0) / room + 0.5) if room > 0 else None
            except (ValueError, LookupError, TypeError):
                continue
    return None


def _folder(address: str) -> str:
    if address.startswith("file://") and "%" in address:
        from urllib.parse import unquote

        address = unquote(address)
    return address.removeprefix("file://")
