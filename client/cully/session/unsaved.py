"""What one session's journal shows of work that no handoff holds."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cully.local.journal import Journal
    from cully.local.jsonl import Entry
    from cully.local.place import Place

_SAVES = ("saved", "queued")


def since(entries: "list[Entry]", *kinds: str) -> "list[Entry]":
    start = max((place + 1 for place, entry in enumerate(entries) if entry["kind"] in kinds), default=0)
    return entries[start:]


def last(entries: "list[Entry]", *kinds: str) -> "Entry":
    """Empty when there is none."""
    return next((entry for entry in reversed(entries) if entry["kind"] in kinds), {})


def is_handoff(note: "dict[str, Any]") -> bool:
    return str(note.get("type") or "").strip().lower() in ("", "work", "handoff")


def not_handed_off(entries: "list[Entry]") -> "list[Entry]":
    """A handoff holds the edits and checks of its own repository only. One without a `root` holds them all."""
    left, roots = [], set[str]()
    for entry in reversed(entries):
        if entry["kind"] in _SAVES:
            if not entry.get("root"):
                break
            roots.add(os.path.join(entry["root"], ""))
        elif not roots or (
            entry["kind"] in ("edit", "check")
            and not os.path.join(entry.get("path") or entry["root"], "").startswith(tuple(roots))
        ):
            left.append(entry)
    return left[::-1]


def note_whereabouts(journal: "Journal", owner: str, agent: str, place: "Place | None") -> None:
    """Records whose session this is and where it works, for the sessions that find its journal later."""
    import time

    checkout = place and place.checkout
    now = {"owner": owner, "agent": agent, "project": place and place.project, "root": place and place.root}
    now |= {"branch": checkout.branch, "commit": checkout.commit} if checkout else {"branch": None, "commit": None}
    before = last(journal.entries(), "place")
    if any(before.get(name) != value for name, value in now.items()):
        changed_hands = before and before["owner"] != owner
        journal.add("place", **now, owned_from=time.time() if changed_hands else before.get("owned_from", 0))


def owned(entries: "list[Entry]") -> "list[Entry]":
    """Without what was done under an earlier sign-in, to another server or as another member."""
    start = last(entries, "place").get("owned_from", 0)
    return [entry for entry in entries if entry["at"] >= start] if start else entries


def last_switch(entries: "list[Entry]", root: str) -> "Entry":
    """When the session last found Cully off in `root`, or on again. Empty if it never found it off."""
    return last([entry for entry in entries if entry.get("root") == root], "off", "on")


def _while_on(entries: "list[Entry]", root: str) -> "list[Entry]":
    if switch := last_switch(entries, root):
        return entries[entries.index(switch) :] if switch["kind"] == "on" else []
    return entries


def unsaved_work(entries: "list[Entry]", place: "Place") -> "dict[str, Any] | None":
    """Edits in `place`, or a failing check, since its last handoff."""
    recent = not_handed_off(_while_on(owned(entries), place.root))
    edits = [entry for entry in recent if entry["kind"] == "edit"]
    files = place.own_paths(list(dict.fromkeys(entry["path"] for entry in reversed(edits))))
    checks = _checks([entry for entry in recent if entry["kind"] == "check" and entry["root"] == place.root])
    if not files and not any(check["result"] == "failed" for check in checks):
        return None
    return {
        "files": files,
        "checks": checks,
        "worked_at": last(recent, "edit", "command", "check")["at"],
        "ended": last(entries, "end", "start", "prompt", "edit", "command").get("kind") == "end",
    }


def may_have_news(entries: "list[Entry]") -> bool:
    """Whether a report could tell the server anything. Most stops end here, having imported nothing."""
    recent = not_handed_off(entries)
    if not last(since(entries, "told"), "edit", "command", "end"):
        return False
    return bool(last(recent, "edit")) or any(
        entry["kind"] == "check" and entry["result"] == "failed" for entry in recent
    )


def _checks(runs: "list[Entry]") -> list[dict[str, str]]:
    if not runs:
        return []
    from cully.session.evidence.labels import last_checks
    from cully.shared.limits import CHECKS

    return last_checks(runs)[:CHECKS]
