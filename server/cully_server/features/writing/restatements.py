"""Whether two cards say the same. An embedding cannot tell "always" from "never", so this goes by the words.

A wrong fold loses a rule, and a missed one costs a key in review. So only a plain restatement counts.
"""

import re

from cully_server.notes.card_occasions import stated_fields
from cully_server.notes.models import Note
from cully_server.search.terms import terms

_SIMILAR_SHARE = 0.5
_OPENERS = re.compile(
    r"(?i)\b(?:(?:remember|make sure|be sure|ensure|(?:do not|don['’]t|never) forget|needs? to|ha(?:ve|s) to)"
    r"(?: to| that| this)?|(?:in|for) (?:this|our|the) (?:repo|repository|project|codebase)"
    r"|from now on|going forward)\b"
)
_NEGATIONS = re.compile(r"(?i)\b(?:instead of|rather than|never|avoid|cannot|no|\w+n['’]t)\b(?![-./]\w)")
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        """a an the always please must should shall do does is are be we you i our your it its this that here use uses
        used using prefer and so just ever every each any all""",
    )
)
_SYNONYMS = {"prior": "before", "execute": "run", "over": "not", "whenever": "when", "via": "with"}
_NUMBERS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905


def restates(new: Note, old: Note) -> bool:
    """The same claim, and no detail or path that the old card lacks."""
    said, known = _claim(new.summary), _claim(old.summary)
    # "Before you push, lint" is "lint before you push", but "tabs, not spaces" is not "spaces, not tabs".
    turned = len(said) == len(known) and _within(said, known * 2) and (len(said) > 2 or said == known)
    if not (said and turned and set(new.paths) <= set(old.paths)):
        return False
    whole = _claim("\n".join(getattr(old, name) or "" for name in stated_fields(old)))
    details = (_claim(getattr(new, name) or "") for name in stated_fields(new)[1:])
    return all(_within(detail, whole) and ("not" in detail) == ("not" in whole) for detail in details if detail)


def likeness(one: str, other: str) -> float:
    """The share of their words that two summaries have in common, or 0 where they are not alike."""
    ours, theirs = (set(terms(" ".join(_claim(text)))) - {"not"} for text in (one, other))
    share = len(ours & theirs) / len(ours | theirs) if ours | theirs else 1.0
    return share if share >= _SIMILAR_SHARE else 0.0


def _claim(text: str) -> list[str]:
    """Plain words as stems. Flags, numbers, identifiers and operators stay as they were written."""
    words = []
    for written in _NEGATIONS.sub("not", _OPENERS.sub(" ", text)).split():
        word = written.rstrip(".,;:!").strip("`")
        word = word.strip("\"'“”‘’()*") if any(map(str.isalnum, word)) else word
        if word.isalpha() and word.isascii() and word in (word.lower(), word.upper(), word.title()):
            word = _SYNONYMS.get(word.lower(), word.lower())
            if word not in _FILLERS:
                words.append(str(_NUMBERS.index(word)) if word in _NUMBERS else terms(word)[0])
        elif word.strip("-–—"):
            words.append(word)
    return words


def _within(part: list[str], whole: list[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(whole)} "
