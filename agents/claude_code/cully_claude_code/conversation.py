"""The conversation in a Claude Code transcript. The format is internal to Claude Code."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cully.local.journal import masked
from cully.session.transcripts import Entry, Record

_NOT_CONVERSATION = ("isSidechain", "isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
# Claude Code writes these in the user's name: slash commands, their output, notifications, hooks' feedback.
_NOT_TYPED = re.compile(r"\s*(?:<[a-z]+[-_][\w-]+[ >]|\[Request interrupted|\w+ hook (?:feedback|additional context))")
_REFUSED, _REASON = "The user doesn't want to proceed", "the user said:\n"
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_MOST_OPEN_CALLS = 50
_COMMAND_CHARS = 4_000


def find(config_folder: Path) -> Iterator[Path]:
    """Subagents' transcripts lie deeper, and their "user" is another model."""
    return config_folder.glob("projects/*/*.jsonl")


def read(record: Record, kept: Record) -> Iterator[Entry]:
    if record["type"] not in ("user", "assistant", "attachment") or any(map(record.get, _NOT_CONVERSATION)):
        return
    entry = partial(Entry, id=record["uuid"], session=record["sessionId"], folder=record["cwd"])
    if record["type"] == "attachment":
        # What the user types while the agent works. Hooks' context and instruction files are other attachments.
        attached = record["attachment"]
        if attached["type"] == "queued_command" and attached.get("commandMode") == "prompt":
            yield from _typed(attached["prompt"], attached, entry)
    elif record["type"] == "assistant":
        yield from _reply(record, kept.setdefault("commands", {}), entry)
    elif results := [block for block in _blocks(record["message"]["content"]) if block["type"] == "tool_result"]:
        for result in results:
            yield from _result(result, record, kept.setdefault("commands", {}), entry)
    else:
        yield from _typed(record["message"]["content"], record, entry)


def _blocks(content: str | list[Record]) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _texts(content: str | list[Record]) -> list[str]:
    return [block["text"] for block in _blocks(content) if block["type"] == "text"]


def _typed(content: str | list[Record], about: Record, entry: partial[Entry]) -> Iterator[Entry]:
    by_person = not about.get("isMeta") and (about.get("origin") or {}).get("kind", "human") == "human"
    if by_person and (typed := [text for text in _texts(content) if not _NOT_TYPED.match(text)]):
        yield entry("user", "\n".join(typed))


def _reply(record: Record, commands: Record, entry: partial[Entry]) -> Iterator[Entry]:
    for block in record["message"]["content"]:
        if block["type"] == "text":
            yield entry("agent", block["text"])
        elif block["type"] == "tool_use" and block["name"] == "Bash":
            # Masked here, since it is saved with the cursor until its result comes.
            commands[block["id"]] = [masked(block["input"]["command"], _COMMAND_CHARS), record["cwd"]]
            if len(commands) > _MOST_OPEN_CALLS:
                del commands[next(iter(commands))]
        elif block["type"] == "tool_use":
            for path in filter(None, map(block["input"].get, ("file_path", "notebook_path", "path"))):
                yield entry("edit" if block["name"] in _EDITORS else "touch", path)


def _result(result: Record, record: Record, commands: Record, entry: partial[Entry]) -> Iterator[Entry]:
    output, is_error = "\n".join(_texts(result.get("content") or "")), bool(result.get("is_error"))
    if call := commands.pop(result["tool_use_id"], None):
        details = record.get("toolUseResult")
        signs = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
        unknown = isinstance(details, dict) and any(map(details.get, signs))
        never_ran = is_error and not output.startswith("Exit code ")
        yield entry(
            "command", call[0], failed=None if unknown or never_ran else is_error, output=output, ran_in=call[1]
        )
    if is_error and output.startswith(_REFUSED) and (reason := output.partition(_REASON)[2]):
        yield entry("refusal", reason.partition("\n\nNote: ")[0])
