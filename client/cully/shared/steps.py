"""The words that tell a handoff's step that is still to do from one that is history, for models and for people."""

import re

from cully.shared.limits import IDLE_DAYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.shared.wire.notes import NoteThread

# A trunk's name stands in a header, where no text of a user's may pass for Cully's words.
_PLAIN_BRANCH = r"[\w./-]{1,40}"


def past_names(thread: "NoteThread | None") -> dict[str, str]:
    """What to call `next_step` and `blocker`. Empty when they are simply to do."""
    if thread is None or (thread["current"] and thread["state"] not in ("merged", "done")):
        return {}
    if thread["current"]:
        return {"next_step": "leftover step (perhaps already done)", "blocker": "last blocker (perhaps gone)"}
    return {"next_step": "past step (not to do)", "blocker": "past blocker"}


def standing(note_id: str, thread: "NoteThread | None", *, has_step: bool) -> list[str]:
    """Where a handoff stands in its thread. Nothing for the newest of an open one, or a report that left no step."""
    if thread is None:
        return []
    is_newest, state = thread["newest"] == note_id, thread["state"]
    words = {
        "open": "",
        "blocked": "blocked" if is_newest else "",
        "idle": f"untouched for {IDLE_DAYS} days or more",
        "done": "finished" if has_step or not is_newest else "",
        "merged": "",
    }[state]
    merge = merge_words(thread["merged_into"], thread["reverted"]) if state == "merged" or thread["reverted"] else ""
    return [each for each in (words, merge, "" if is_newest else f"newer handoff: {thread['newest']}") if each]


def merge_stage(reverted: bool, reverts: int) -> int:
    """1 is merged, 2 reverted, 3 back again, and so on. It only grows, so an old view of a trunk undoes nothing."""
    return 2 * max(1, reverts) if reverted else 2 * reverts + 1


def merge_words(trunk: str | None, reverted: bool) -> str:
    into = f" into {trunk}" if re.fullmatch(_PLAIN_BRANCH, trunk or "") else ""
    return f"merged{into}{', then reverted' * reverted}"
