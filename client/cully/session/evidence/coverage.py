"""What one run of a check says of another. Runs are journal entries, and a note's check is given the same shape."""

import os

from cully.session.evidence.tools import JAVASCRIPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry


def same(one: "Entry", other: "Entry") -> bool:
    return _alike(one, other) and all(one[part] == other[part] for part in ("targets", "filters"))


def vouches_for(run: "Entry", check: "Entry") -> bool:
    """Whether `check` is sure to have passed, if `run` did.

    A bare `pytest` takes its folders from a configuration, so it vouches for no selection. A named folder does.
    """
    if same(run, check):
        return True
    if not _alike(run, check) or run["type"] != "test" or run["opaque"] or run["filters"] or check["filters"]:
        return False
    named = run["targets"]
    if run["tool"] == "go test":
        named = [target for target in named if target.endswith("/...")] if named else ["."]
    folder = os.path.join(check["root"], check["folder"] or "")
    return bool(check["targets"]) and all(
        any(_holds(outer, target) for outer in named) and os.path.exists(os.path.join(folder, _path(target)))
        for target in check["targets"]
    )


def is_part_of(run: "Entry", check: "Entry") -> bool:
    """Whether `check` failed, if `run` did. Linters skip files in a whole run that they take by name."""
    if same(run, check):
        return True
    if not _alike(run, check) or run["type"] != "test" or check["filters"]:
        return False
    if any(os.path.isabs(target) or target.startswith("..") for target in run["targets"]):
        return False
    if run["opaque"] and run["targets"] and not run["tool"].startswith("npm "):
        return False  # to a script, a word may name another suite
    return not check["targets"] or (
        bool(run["targets"])
        and all(any(_holds(outer, target) for outer in check["targets"]) for target in run["targets"])
    )


def may_repeat(later: "Entry", run: "Entry") -> bool:
    """Whether `later` may have run all that failed in `run`."""
    if later["folder"] is not None and not _holds(later["folder"], run["folder"] or later["folder"]):
        return False
    if later["tool"] != run["tool"]:
        return later["whole"] and later["type"] == run["type"] and (_may_start(later, run) or _may_start(run, later))
    if not (run["targets"] or run["filters"]):
        return not (later["targets"] or later["filters"])
    if later["folder"] != run["folder"] or not (later["targets"] and run["targets"]):
        return True
    pairs = [(one, other) for one in later["targets"] for other in run["targets"]]
    return any(_holds(one, other) or _holds(other, one) or "/" not in one or "/" not in other for one, other in pairs)


def _may_start(task: "Entry", run: "Entry") -> bool:
    runner, other = task["tool"].partition(" ")[0], run["tool"].partition(" ")[0]
    return task["opaque"] and runner != other and (runner != "npm" or other in JAVASCRIPT)


def _alike(one: "Entry", other: "Entry") -> bool:
    return all(one[part] == other[part] for part in ("tool", "root", "folder", "options", "settings"))


def _holds(outer: str, inner: str) -> bool:
    outer = _path(outer)
    return (outer == "." and not inner.startswith(("..", "/"))) or (inner + "/").startswith((f"{outer}/", f"{outer}::"))


def _path(target: str) -> str:
    return target.removesuffix("/...")
