"""How a line of an import stands to the other lines of its file."""

import json
from collections import Counter
from collections.abc import Sequence


def places(notes: Sequence[object]) -> list[tuple[int, bool]]:
    """For each line: how often it came before, with other lines between, and whether a later line has its key."""
    texts = [json.dumps(note, sort_keys=True) for note in notes]
    keys = [_key(note) for note in notes]
    last = {key: place for place, key in enumerate(keys)}
    times: Counter[str] = Counter()
    found = []
    for place, (text, key) in enumerate(zip(texts, keys, strict=True)):
        if place == 0 or text != texts[place - 1]:
            times[text] += 1
        found.append((times[text] - 1, key is not None and last[key] > place))
    return found


def _key(note: object) -> str | None:
    if not isinstance(note, dict) or note.get("key") in (None, ""):
        return None
    return repr([str(note.get(name) or "") for name in ("key", "project", "author")])
