"""Judges the text that a model was given against what the script did. It uses nothing of Cully's own.

Each text of a handoff starts with a tag: `goal12x0`, `state12x3`, `step12x3` and `block12x3` belong to thread 12 and
its handoff 3. So only the labels, and the words that mark a step as history, depend on the brief's wording.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

_TAG = re.compile(r"\b(goal|state|step|block)(\d+)x(\d+)\b")
_NOTE = re.compile(r"\[(n_[a-z0-9]{12})\]")
_HISTORY = re.compile(r"\b(past|dropped) (step|blocker)\b[^:]*: $")
_LEFT_OVER = re.compile(r"\b(leftover step|last blocker)\b[^:]*: $")
_LABELS = {
    "absent": r"not in your checkout|not pulled",
    "partly": r"partly in your checkout",
    "present": r"(?<!not )(?<!partly )in your checkout",
    "merged": r"(?<!not )(?<!yet )\bmerged\b",
    "changed": r"since changed or removed",
    "reverted": r"\breverted\b",
}


def tag(kind: str, thread: int, handoff: int = 0) -> str:
    return f"{kind}{thread}x{handoff}"


@dataclass(frozen=True)
class Standing:
    """What is true of one handoff, for one reader at one start."""

    thread: int
    number: int
    facts: frozenset[str] = frozenset()
    """The labels that would be true."""
    finished: str = ""
    """Why its step and blocker are no longer to do, if so."""
    owed: bool = False
    """The reader holds its step, which is still to do."""
    left_over: bool = False
    """It is the last of a merged thread that the reader holds, who is meant to be asked about its step."""


@dataclass
class Truth:
    reader: str
    handoffs: dict[str, Standing]
    """By note id."""
    leader: str | None = None
    """The newest handoff of the thread that should lead."""


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[tuple[str, str, str]] = field(default_factory=list)
    """Each one's figure, its cause, and the brief."""
    owed: set[tuple[str, str, bool]] = field(default_factory=set)
    seen: set[tuple[str, str, bool]] = field(default_factory=set)
    unseen: set[tuple[str, str, bool]] = field(default_factory=set)

    def judge(self, brief: str, truth: Truth) -> None:
        self.counts["starts"] += 1
        labels = _labels(brief, truth)
        to_do, plainly = _to_do(brief, _HISTORY), _to_do(brief, _LEFT_OVER)
        self._leader(brief, truth)
        for note, standing in truth.handoffs.items():
            name = f"{truth.reader}, {tag('state', standing.thread, standing.number)}"
            if tags := to_do & {tag(kind, standing.thread, standing.number) for kind in ("step", "block")}:
                if standing.left_over and not tags & plainly:
                    self.counts["left over"] += 1
                else:
                    self._count("finished", standing.finished, name, brief)
            if standing.owed:
                self._owed((truth.reader, note, "merged" in standing.facts), standing, name, brief)
            if note in labels:
                self.counts["handoffs shown"] += 1
                self.counts["no label"] += not labels[note]
            if said := labels.get(note):
                wrong, was = said - standing.facts, " and ".join(sorted(standing.facts - {"changed"}))
                self._count("labels", f"said {' and '.join(sorted(wrong))}, was {was}" * bool(wrong), name, brief)
                self.counts.update([*(f"said {each}" for each in said), *(f"said {each} wrong" for each in wrong)])

    def _leader(self, brief: str, truth: Truth) -> None:
        if truth.leader:
            newest, first = truth.handoffs[truth.leader], _TAG.search(brief)
            if not first or int(first[2]) != newest.thread:
                cause = "another thread, or none, leads"
            else:
                cause = "" if shows(brief, "state", newest.thread, newest.number) else "its newest handoff is missing"
            self._count("leader", cause, f"{truth.reader}, {tag('state', newest.thread, newest.number)}", brief)

    def _owed(self, key: tuple[str, str, bool], standing: Standing, name: str, brief: str) -> None:
        """A step that outlives its thread's merge is owed anew."""
        shown = tag("step", standing.thread, standing.number) in _to_do(brief, _HISTORY)
        self._count("owed", "" if shown else "not in this brief", name, brief)
        self.owed.add(key)
        if shown:
            self.seen.add(key)
        elif key not in self.seen | self.unseen:
            self.unseen.add(key)
            self.faults.append(("unseen", "missing before it was ever shown", f"{name}\n{brief}"))

    def _count(self, figure: str, cause: str, name: str, brief: str) -> None:
        self.counts[figure] += 1
        if cause:
            self.counts[f"{figure} wrong"] += 1
            self.faults.append((figure, cause, f"{name}\n{brief}"))


def shows(brief: str, kind: str, thread: int, handoff: int) -> bool:
    return (kind, str(thread), str(handoff)) in _TAG.findall(brief)


def _to_do(brief: str, unless: re.Pattern[str]) -> set[str]:
    """Every tag, unless those words stand just before it."""
    return {
        found[0]
        for line in brief.splitlines()
        for found in _TAG.finditer(line)
        if not unless.search(line[: found.start()])
    }


def _labels(brief: str, truth: Truth) -> dict[str, set[str]]:
    """What Cully's own lines say of each note, from its id to the next id or blank line. Stored text is quoted."""
    said: dict[str, set[str]] = {}
    note = None
    for line in brief.splitlines():
        if line.startswith(">"):
            continue
        if named := _NOTE.match(line):
            note = named[1] if named[1] in truth.handoffs else None
        elif not line.strip() or line.endswith(":") or line.startswith("[end"):
            note = None
        if note:
            said.setdefault(note, set()).update(n for n, words in _LABELS.items() if re.search(words, line, re.I))
    return said
