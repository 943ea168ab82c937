"""The quick test that spares ordinary commands the work of recognition. It errs towards yes."""

import os

from cully.session.evidence.tools import PROGRAMS, TASK_KINDS

_SEPARATORS = str.maketrans(dict.fromkeys(";&|()<>`'\"\\", " "))


def may_hold_a_check(command: str, folder: str) -> bool:
    for word in command.translate(_SEPARATORS).split():
        name = word.rpartition("/")[2]
        if name.partition("@")[0] in PROGRAMS or name.endswith(".sh") or (name != word and name in TASK_KINDS):
            return True
    return _may_match_a_pattern(command, folder)


def _may_match_a_pattern(command: str, folder: str) -> bool:
    """Looks at the quoted words of `.cully.toml`: importing a TOML parser takes longer than the whole hook may."""
    while not os.path.isfile(path := os.path.join(folder, ".cully.toml")):
        if folder == os.path.dirname(folder):
            return False
        folder = os.path.dirname(folder)
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        quoted = file.read().lower().partition("checks")[2].replace("'", '"').split('"')[1:]
    starts = (piece.split()[0] for piece in quoted if piece.strip(" ,]\n"))
    return any(start.removeprefix("./").partition("*")[0] in command.lower() for start in starts)
