"""What is worth a model's call. These rules only choose excerpts: the model judges them."""

import os
import re
from difflib import SequenceMatcher

from cully.session.evidence.shell import is_assignment, steps_in

CORRECTION, RULE, MEND = "correction", "rule", "mended failure"

_START = r"(?:^|[.!?:;,]\s+|\b(?:and|but|please|also)\s+)(?:[-*] )?"
_RULE = re.compile(
    rf"{_START}(?:always|never(?! mind)|remember)\b"
    r"|\b(?:from now on|going forward|in (?:the )?future|next time|as a rule|by convention"
    r"|(?:we|you|should|must) (?:always|never)|(?:we|i) prefer|we (?:only |don't |do not )?use"
    r"|our (?:convention|rule|policy|style)|in (?:this|our) (?:repo|repository|project|codebase),? we)\b",
    re.IGNORECASE | re.MULTILINE,
)
_CORRECTION = re.compile(
    r"\A\W*(?:no(?! (?:problem|worries|thanks|need|idea))|nope|wrong|stop|wait|actually|undo|revert|not)\b"
    rf"|{_START}(?:don'?t|do not|stop|avoid)\b(?! worry)"
    r"|\b(?:instead|rather than|(?:that|this|it)(?:'s| is) (?:wrong|incorrect|not (?:right|how|what))"
    r"|i (?:already )?(?:told you|said|asked)|you (?:forgot|missed|broke|keep|should(?:n't| not| have))"
    r"|why did you|too (?:long|verbose|wordy|many|much)|(?:less|fewer) (?:verbose|comments|words))\b"
    r"|\buse [^\n.]{1,60}, not\b",
    re.IGNORECASE | re.MULTILINE,
)
_LOOKS = frozenset(
    ("ls", "cat", "head", "tail", "sed", "nl", "wc", "grep", "rg", "find", "fd", "which", "echo", "pwd", "cd", "diff")
)
_LEAST_SHARE = 0.5


def of_message(text: str, *, follows_agent: bool) -> str | None:
    """A session's first message sets a task, and corrects nothing. Pasted code and quotations say nothing."""
    words = re.sub(r"(?ms)^```.*?(?:^```|\Z)|^>[^\n]*", "", text).replace("’", "'").strip()
    if follows_agent and _CORRECTION.search(words):
        return CORRECTION
    return RULE if _RULE.search(words) else None


def working_words(command: str) -> list[str]:
    """Without the commands that only look around: those fail all the time, and teach nothing."""
    steps = [step for step in steps_in(command, None)[0] if os.path.basename(step.program) not in _LOOKS]
    return [word for step in steps for word in step.words]


def is_retry(failed: list[str], passed: list[str]) -> bool:
    """The same command, or the same with a variable, a wrapper, an option or another program."""
    before, after = ([word for word in words if not is_assignment(word)] for words in (failed, passed))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    shared = sum(block.size for block in matcher.get_matching_blocks())
    # `git push` is not mended by `git status`, nor `make test` by `make lint`.
    other_task = before[:1] == after[:1] and shared == 1 < len(before)
    return bool(shared) and not other_task and (shared == len(before) or matcher.ratio() >= _LEAST_SHARE)
