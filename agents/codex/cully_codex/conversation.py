"""The conversation in a Codex transcript. The format is internal to Codex.

Only its events are read. Its `response_item` lines also hold instruction files, hooks' context and summaries.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from cully.session.transcripts import Entry, Record


def find(config_folder: Path) -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        yield from (config_folder / folder).rglob("rollout-*.jsonl")


def read(record: Record, kept: Record) -> Iterator[Entry]:
    payload = record["payload"]
    if record["type"] == "session_meta" and "session" not in kept:
        # A subagent's "user" is another model. A fork's later headers are copies of its parent's.
        by_person = payload.get("thread_source", "user") == "user" and not isinstance(payload.get("source"), dict)
        kept.update(session=payload["id"], folder=payload["cwd"], by_person=by_person)
    elif record["type"] == "turn_context":
        kept["folder"] = payload.get("cwd", "")
    elif record["type"] == "event_msg" and payload["type"] == "item_completed" and kept["by_person"]:
        item = payload["item"]
        yield from _item(item, partial(Entry, id=item["id"], session=kept["session"], folder=kept["folder"]))


def _item(item: Record, entry: partial[Entry]) -> Iterator[Entry]:
    match item["type"]:
        case "UserMessage" | "AgentMessage":
            text = "\n".join(part["text"] for part in item["content"] if part["type"].lower() == "text")
            yield entry("user" if item["type"] == "UserMessage" else "agent", text)
        case "CommandExecution":
            words, code = item["command"], item.get("exit_code")
            yield entry(
                "command",
                words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else " ".join(words),
                failed=code != 0 if isinstance(code, int) else None,
                output=item.get("aggregated_output") or "",
                ran_in=unquote(item["cwd"].removeprefix("file://")),
            )
        case "FileChange":
            yield from (entry("edit", path) for path in item["changes"])
