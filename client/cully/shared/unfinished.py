"""Words a member's unfinished work for the brief. A hook does, with what only its machine knows, or else the server."""

from cully.shared.limits import UNFINISHED_SESSIONS, UNFINISHED_TOKENS
from cully.shared.quoting import framed, quote
from cully.shared.text import age, both_ends, estimated_tokens, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, TypeAlias

    from cully.shared.wire.parts import Part

    Work: TypeAlias = Mapping[str, Any]

STOPPED = {
    "rate limit": "stopped by a rate limit",
    "error": "stopped by an error",
    "ended": "ended its turn",
    "closed": "ended",
    "compacted": "its context was compacted",
    "unknown": "why it stopped is unknown",
}

_TITLE = "Cully: your unfinished work, recorded automatically because no handoff was left"
# Most endings send no event, so after this long silence says more than the missing event.
_MAY_BE_RUNNING_SECONDS = 12 * 3_600
# Until it fits: how many sessions are in full, how many more get a line, and the share of their room that details get.
_STEPS = (
    *((UNFINISHED_SESSIONS, 2, share) for share in (1, 0.7, 0.5, 0.35)),
    *((1, 1, share) for share in (0.5, 0.35, 0.25, 0.15)),
    *((1, 0, share) for share in (0.15, 0.06, 0.02)),
    (0, 1, 0.1),
)


def render(sessions: "Sequence[Work]", now: float, branch: str | None, room: int = UNFINISHED_TOKENS) -> str:
    """The work on `branch` in full, and a line for the rest. Empty when there is none.

    Each has `agent`, `branch`, `files`, `checks`, `worked_at` and `ended`. Its own machine may add `requests`, `words`,
    `todos` and `why`. One that is `own` is the reader's, which has just compacted, and is the only one in full.
    """
    told = [work for work in sessions if work["files"] or work["checks"] or work.get("requests") or work.get("todos")]
    told.sort(key=lambda work: (bool(work.get("own")), *nearness(work["branch"], branch), work["worked_at"]))
    told.reverse()
    here = sum(bool(work.get("own")) for work in told) or sum(any(nearness(work["branch"], branch)) for work in told)
    for in_full, lines, share in _STEPS if told else ():
        full = told[: min(here, in_full)]
        rest = told[len(full) :]
        blocks = [[_header(work, now), *quote(details(work, share))] for work in full]
        blocks += [_line(work, now, branch, share) for work in rest[:lines]]
        text = framed(_TITLE, blocks, [f"Not shown: {len(rest) - lines} more."] if len(rest) > lines else [])
        if blocks and estimated_tokens(text) <= room:
            return text
    return ""


def nearness(branch: str | None, here: str | None) -> tuple[bool, bool]:
    """Work whose branch is not known may well be this branch's."""
    return branch == here, branch is None


def placed(parts: "Sequence[Part]", text: str, *, first: bool = False) -> "list[Part]":
    """A brief with `text` where the server has marked its place, or else at the top."""
    marks = (index for index, part in enumerate(parts) if part["kind"] == "unfinished")
    place, rest = 0 if first else next(marks, 0), [part for part in parts if part["kind"] != "unfinished"]
    lines = [*text.split("\n"), ""] if text else []
    return [*rest[:place], {"kind": "unfinished", "lines": lines}, *rest[place:]]


def details(work: "Work", share: float = 1) -> str:
    """One line for each fact. The requests give way last, and keep their ends, where constraints tend to stand."""

    def width(chars: int) -> int:
        return max(12, int(chars * share))

    requests, todos, files = work.get("requests", []), work.get("todos", []), work["files"]
    names = ["request", *["then"] * (len(requests) - 2), "latest request"]
    request_chars = int(1_000 * share**0.7)
    named_todos, named_files = todos[: 1 + int(9 * share**0.5)], files[:6]
    checks = (f"{check['result']}: {shorten(check['command'], 50)}" for check in work["checks"][:3])
    lines = [
        *(
            (name, both_ends(text, request_chars if name == "request" else request_chars * 2 // 3))
            for name, text in zip(names, requests, strict=False)
        ),
        ("last words", both_ends(work.get("words", ""), width(500))),
        *(("to do", shorten(todo, width(200))) for todo in named_todos),
        ("to do", f"({len(todos) - len(named_todos)} more)" if todos != named_todos else ""),
        ("branch", shorten(work["branch"] or "", width(240))),
        (
            "edited" if files == named_files else f"edited {len(files)} files",
            shorten(", ".join(named_files), width(300)),
        ),
        ("last checks", shorten("; ".join(checks), width(300))),
    ]
    return "\n".join(f"{name}: {text}" for name, text in lines if text)


def state(work: "Work", now: float) -> str:
    idle, why = max(0.0, now - work["worked_at"]), work.get("why")
    silent = not work["ended"] and why not in ("rate limit", "error")
    running = "that session may still be running" if silent and idle < _MAY_BE_RUNNING_SECONDS else ""
    said = (work["agent"] or "An agent", f"last worked {age(idle)} ago", STOPPED.get(why or ""), running)
    return " · ".join(filter(None, said))


def _header(work: "Work", now: float) -> str:
    return f"This session · {STOPPED['compacted']}" if work.get("own") else state(work, now)


def _line(work: "Work", now: float, branch: str | None, share: float) -> list[str]:
    width = int(120 * share**0.5)
    about = f"request: {work['requests'][0]}" if work.get("requests") else f"edited: {', '.join(work['files'][:3])}"
    facts = [f"branch: {shorten(work['branch'], width)}"] if work["branch"] else []
    facts += (
        [shorten(about, width)] if work.get("requests") or work["files"] else ["a check failed"] * bool(work["checks"])
    )
    where = "Also" if any(nearness(work["branch"], branch)) else "On another branch"
    return [f"{where}: {state(work, now)}", *quote(" · ".join(facts))]
