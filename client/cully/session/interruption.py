"""What only this machine knows of a session that left no handoff: its record, and why it stopped."""

import os

from cully.local.journal import last, since
from cully.local.record import WORDS_CHARS, Record
from cully.shared.text import both_ends, without_controls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry
    from cully.session.events import Ending
    from cully.shared.wire.activity import Unsaved

# Bounds the time that masking takes. The cuts lie far from the parts that are kept.
_MASKED_CHARS = 4_000


def last_words(reply: str) -> str:
    from cully.shared.masking import mask_secrets

    ends = [reply] if len(reply) <= 2 * _MASKED_CHARS else [reply[:_MASKED_CHARS], reply[-_MASKED_CHARS:]]
    return both_ends(mask_secrets(without_controls("\n".join(ends)))[0], WORDS_CHARS)


def account(ref: str, entries: "list[Entry]", record: Record, project: str) -> "Entry":
    """Its `requests`, `words`, `todos` and `why`, from the record, the journal's `entries` and the transcript."""
    told, stop = record.read(), _final_stop(entries)
    known, why = told.pop("known"), stop.get("failure")
    if why or not stop:
        ending = _ending(ref, entries, project)
        said_since = max(known, last(entries, "saved", "queued").get("at", 0), last(entries, "place")["owned_from"])
        if ending and ending.words and ending.words_at > said_since:
            told["words"] = last_words(ending.words)
        why = why or _failure(ending, entries)
    return told | {"why": why or _plain_reason(entries, stop)}


def cut_off_early(ref: str, entries: "list[Entry]", record: Record, project: str) -> "Unsaved | None":
    """A request that a failure stopped before any edit is unfinished work too."""
    stop, prompt = _final_stop(entries), last(entries, "prompt")
    if not prompt or (stop and not stop.get("failure")) or not record.read()["requests"]:
        return None
    ending = None if stop else _ending(ref, entries, project)
    failed_at = ending.failure_at if ending and _failure(ending, entries) else stop.get("at")
    return {"files": [], "checks": [], "worked_at": failed_at, "ended": True} if failed_at else None


def _final_stop(entries: "list[Entry]") -> "Entry":
    """Empty when the agent went on after it."""
    latest = last(entries, "stop", "prompt", "command", "tool")
    return latest if latest.get("kind") == "stop" and not latest.get("asked") else {}


def _failure(ending: "Ending | None", entries: "list[Entry]") -> str:
    began = last(entries, "prompt").get("at", 0)
    return ending.failure if ending and ending.failure_at > max(began, ending.words_at) else ""


def _plain_reason(entries: "list[Entry]", stop: "Entry") -> str:
    if last(since(entries, "start", "prompt"), "end"):
        return "closed"
    if stop:
        return "ended"
    return "compacted" if last(entries, "compact", "prompt", "edit", "command").get("kind") == "compact" else "unknown"


def _ending(ref: str, entries: "list[Entry]", project: str) -> "Ending | None":
    """A transcript also holds what was said while Cully was off, or in another repository."""
    from cully.local.off_marks import was_off
    from cully.local.transcript_path import transcript_of
    from cully.session.agents import load_agent

    place, path = last(entries, "place"), transcript_of(ref)
    if not path or place["project"] != project or was_off(ref, root := place["root"]):
        return None
    ending = load_agent(place["agent"]).ending(path)
    folder = os.path.realpath(ending.folder) if ending and ending.folder else root
    return ending if os.path.join(folder, "").startswith(os.path.join(root, "")) and not was_off(ref, folder) else None
