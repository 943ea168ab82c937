"""A brief, a push or a search's previews as an ordered list of parts, which the server and the client render alike."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from cully.shared.wire.parts import Part

# The fields of a note from which the client makes its label.
PLACED = ("id", "project", "date", "branch", "commit", "on_trunk", "work", "thread")
# The bridge puts this into a tool call's `_meta`, and finds the reply's parts and notes under it in the result's.
PARTS_KEY = "cully/parts"


def own(*lines: str) -> "Part":
    return {"kind": "own", "lines": list(lines)}


def block(note_id: str, lines: list[str]) -> "Part":
    return {"kind": "note", "note": note_id, "lines": lines}


def note_ids(parts: "Iterable[Part]") -> set[str]:
    return {part["note"] for part in parts if "note" in part}


def with_room_for_labels(parts: "Iterable[Part]") -> set[str]:
    return note_ids(part for part in parts if not part.get("bare"))


def without(parts: "Iterable[Part]", note_id: str, gap: str) -> "list[Part]":
    return [own(gap) if part.get("note") == note_id else part for part in parts]


def without_steps(part: "Part", *instead: str) -> "Part":
    to_do = part.get("to_do", ())
    lines = [line for place, line in enumerate(part["lines"]) if place not in to_do]
    return part | {"lines": [*lines, *instead], "to_do": []}


def render(parts: "Iterable[Part]", labels: "Mapping[str, Sequence[str]] | None" = None) -> str:
    """`labels` are lines, by note id, that stand under that note's header."""
    texts, left = [], dict(labels or {})
    for part in parts:
        if lines := part["lines"]:
            label = left.pop(part.get("note", ""), ())
            texts.append("\n".join([_header_above(lines[0], label), *label, *lines[1:]]))
    return "\n".join(texts)


def _header_above(header: str, label: "Sequence[str]") -> str:
    """The server names a merge for readers who get no label. The others need not read it twice."""
    if not label:
        return header
    said = label[0].lower()
    return " · ".join(
        words for words in header.split(" · ") if not (words.startswith("merged ") and said.startswith(words.lower()))
    )
