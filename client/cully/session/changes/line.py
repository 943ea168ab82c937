"""What a shell line says of the changes that it may have made."""

import os

from cully.local.git.checkout import find_root
from cully.session.changes.prefilter import GIT_MOVES, git_verb, reads
from cully.session.events import CommandRan
from cully.session.evidence.prefilter import may_hold_a_check
from cully.session.evidence.shell import Step, is_assignment, moved, steps_in

_MOST_CHARS = 100_000
_MOST_WORDS = 100
_MOST_WORD_CHARS = 1_000
_MOST_ROOTS = 4
_BRING_FILES = ("stash", "pull", "merge", "rebase", "restore")


class Line:
    def __init__(self, event: CommandRan) -> None:
        self._event = event
        self._steps = steps_in(event.command, None)[0] if len(event.command) <= _MOST_CHARS else []
        words = (word for step in self._steps for word in (*step.targets, *step.words) if len(word) < _MOST_WORD_CHARS)
        self._words = list(dict.fromkeys(words))[:_MOST_WORDS]

    def may_write(self) -> bool:
        """A line that cannot be read may."""
        # The output of a group in brackets is no step's.
        if not self._steps or ")>" in self._event.command.replace(" ", ""):
            return True
        return any(map(self._writes, self._steps))

    def goes_on(self) -> bool:
        return self._event.in_background or any(step.joint == "&" for step in self._steps)

    def brings_files(self) -> bool:
        """Git rewrites files that then differ from HEAD: those of a stash, or of a merge that stopped."""
        verbs = [(git_verb(_command(step)), step.words) for step in self._steps]
        return any(verb in _BRING_FILES or (verb == "checkout" and "--" in words) for verb, words in verbs)

    def roots(self) -> list[str]:
        """The working trees that it ran in, or names a path of."""
        start = self._event.ran_in
        places = [moved(start, step.folder) for step in self._steps if step.folder]
        places += [moved(start, word.partition("*")[0].rpartition("=")[2]) for word in self._words]
        folders = (place if os.path.isdir(place) else os.path.dirname(place) for place in places if place)
        roots = map(find_root, filter(os.path.isdir, dict.fromkeys([start, *folders])))
        return list(dict.fromkeys(filter(None, roots)))[:_MOST_ROOTS]

    def files(self, root: str) -> list[str]:
        """Those in `root` that it names."""
        starts = {moved(self._event.ran_in, step.folder or ".") for step in self._steps}
        paths = filter(None, (moved(start, word) for start in list(starts)[:_MOST_ROOTS] for word in self._words))
        files = map(os.path.realpath, filter(os.path.isfile, paths))
        return [path for path in files if find_root(os.path.dirname(path)) == root]

    def names(self, path: str) -> bool:
        """Whether a word names the file, or a folder that went with it."""
        from fnmatch import fnmatchcase

        names = [os.path.basename(path)]
        while not os.path.lexists(path := os.path.dirname(path)):
            names.append(os.path.basename(path))
        patterns = [os.path.basename(word.rstrip("/")) for word in self._words]
        return any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in patterns)

    def _writes(self, step: Step) -> bool:
        words = _command(step)
        # A checkout may lie under /tmp, where a log is usually sent.
        if any(not target.startswith("/dev/") for target in step.targets):
            return True
        if not words or reads(words) or git_verb(words) in GIT_MOVES:
            return False
        if not may_hold_a_check(" ".join(words), self._event.ran_in):
            return True
        from cully.session.evidence.recognition import only_checks

        return not only_checks(step)


def _command(step: Step) -> list[str]:
    start = next((place for place, word in enumerate(step.words) if not is_assignment(word)), len(step.words))
    return step.words[start:]
