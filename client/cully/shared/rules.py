"""The rules that say where Cully is on. A machine and the server read them alike."""

from collections.abc import Sequence

EVERYWHERE = "*"

Rule = tuple[str, bool]


def matches(pattern: str, name: str) -> bool:
    first, *pieces = pattern.split("*")
    if not pieces:
        return name == pattern
    position = len(first)
    for piece in pieces[:-1]:
        found = name.find(piece, position)
        if found < 0:
            return False
        position = found + len(piece)
    return name.startswith(first) and name[position:].endswith(pieces[-1])


def rule_for(rules: Sequence[Rule], name: str) -> Rule | None:
    """The last that matches decides."""
    return next((rule for rule in reversed(rules) if matches(rule[0], name)), None)


def is_enabled(rules: Sequence[Rule], name: str) -> bool:
    rule = rule_for(rules, name)
    return rule is not None and rule[1]


def is_disabled(rules: Sequence[Rule], name: str) -> bool:
    """By a rule that names it. "Off everywhere" is only how every machine starts."""
    rule = rule_for(rules, name)
    return rule is not None and not rule[1] and rule[0] != EVERYWHERE


def allow(rules: Sequence[Rule], names: Sequence[str]) -> bool:
    """Of one thing's several names, a disabled one decides, and one that no rule names has no say."""
    return any(is_enabled(rules, name) for name in names) and not any(is_disabled(rules, name) for name in names)
