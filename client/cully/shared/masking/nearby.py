"""Values near a word such as "password", in any notation. The looser the tie, the more the shape must say."""

import re
from collections.abc import Iterator

from cully.shared.masking.labels import KEY, LOGIN, PASSWORD, SECRET, SMALL_WORDS, has_keyword, keywords_in, label_of
from cully.shared.masking.shapes import (
    MIXED,
    NEVER,
    RANDOM,
    STRONG,
    VALUE,
    WORD,
    Span,
    is_hash,
    is_noise,
    strength,
    value_of,
)

_REACH = 10
"""How many words after a label are looked at."""
_WORD = r"""\\[nrt]|([^\s"'`|<>()\[\]{},;=:\\&?%s]++)"""
_WIDE_MARKS = "：，。；“”‘’是为"
"""They end a word too, and make the pattern slow to compile."""
_QUOTES = ("'", '"', "`", "“", "‘")
_SIGNS = (":", "=", "|", ">", "：", "是", "为", "<<<")
_LINKS = ("is", "was", "are", "to", "be", "as", "ist", "lautet", "est", "es", "-", "–", "—", "→", "/", "or")
_HOLDERS = ("value", "default", "--body", "-b", "--value", "--secret-string")
_FILLERS = (*_LINKS, *_HOLDERS, "now", "still", "set", "changed", "reset", "should", "will", "n", "string", "str", "")
_IDS = ("commit", "sha", "hash", "digest", "checksum", "id", "fingerprint", "revision", "version", "session", "request")


class _Word:
    __slots__ = ("end", "gap", "lowered", "start", "text")

    def __init__(self, text: str, start: int, gap: str) -> None:
        self.text, self.start, self.end, self.gap = text, start, start + len(text), gap
        self.lowered = text.lower().rstrip(".")


def secrets(text: str) -> Iterator[Span]:
    if _is_plain_prose(text):
        return
    words, keywords = _words(text), keywords_in(text.lower())
    labels = [_label(words, at, keywords) for at in range(len(words) - 1)]
    for at, label in enumerate(labels):
        if label:
            yield from _after(text, words, labels, at)
        if label in (PASSWORD, SECRET):
            yield from _before(text, words, at)


def _is_plain_prose(text: str) -> bool:
    """Most prompts that name a token hold no value at all, and are spared the patterns below."""
    if any(keyword in text for keyword in ("requirepass", "masterauth", "bindpw", "rootpw", "machine ", "value")):
        return False
    words = (word.rstrip(".,?") for word in text.split())
    return all(word.isascii() and word.isalpha() and len(word) < 16 and word[1:] == word[1:].lower() for word in words)


def _words(text: str) -> list[_Word]:
    """With the marks in front of each as its gap. An empty word holds the last gap."""
    words, position = [], 0
    for match in re.finditer(_WORD % ("" if text.isascii() else _WIDE_MARKS), text):
        # Emphasis belongs to the gap. Three asterisks alone are a mask.
        if match[1] and (word := match[1].strip("*_") or ("***" if match[1].startswith("***") else "")):
            start = text.index(word, match.start())
            words.append(_Word(word, start, text[position:start].replace("\\n", "\n")[-80:]))
            position = start + len(word)
    return [*words, _Word("", len(text), text[position : position + 80] + "\n")]


def _label(words: list[_Word], at: int, keywords: tuple[str, ...]) -> str | None:
    word = words[at]
    if word.lowered == "by":
        earlier = [other.lowered for other in words[max(0, at - 8) : at]]
        is_sql = word.text == "BY" or "user" in earlier or words[at + 1].gap.endswith("'")
        return PASSWORD if is_sql and "identified" in earlier[-3:] else None
    if word.text == "secret" and word.gap == ":" and words[max(0, at - 3)].text == "secretsmanager":
        return None  # an AWS resource name says where a secret is kept
    if "/" in word.text and not words[at + 1].gap.startswith(":"):
        return None
    if not has_keyword(word.lowered[-60:] + "(", keywords) and word.lowered != "in":
        return None
    return label_of(word.text, words[at - 1].text if at and word.gap in (" ", "_") else "", words[at + 1].gap)


def _after(text: str, words: list[_Word], labels: list[str | None], at: int) -> Iterator[Span]:
    label, read_to, is_direct = labels[at], 0, True
    for here in range(at + 1, min(at + 1 + _REACH, len(labels))):
        word = words[here]
        if _ends_reach(words, at, here, is_direct):
            return
        if word.start >= read_to and word.lowered not in _FILLERS:
            needed = _needed(words, at, here, label, is_direct)
            value, span = _value_at(text, word)
            if (needed <= STRONG or (is_direct and label == PASSWORD)) and (noise := _noise_at(text, word)):
                yield noise
                return
            user = re.match(r"[A-Za-z][a-z\d_.@-]{0,60}[:/](?!/)", value) if label in (LOGIN, PASSWORD) else None
            if user and needed <= STRONG and strength(value) < (RANDOM if label == LOGIN else needed):
                value, span, needed = value[user.end() :], (span[0] + user.end(), span[1]), STRONG
            if _is_secret(value, needed, words, here, is_direct):
                yield span
                return
            read_to = span[1]
        if labels[here] == label:
            return
        is_direct = is_direct and word.lowered in _FILLERS


def _ends_reach(words: list[_Word], at: int, here: int, is_direct: bool) -> bool:
    word, previous = words[here], words[here - 1]
    if word.text == "***" or (word.text == "masked" and word.gap.endswith("[")):
        return True
    if previous.text.endswith(".") or ";" in word.gap or "。" in word.gap or "&&" in word.gap or "</" in word.gap:
        return True
    if "\n" not in word.gap or word.lowered in ("value", "default"):
        return False
    # A value may stand under its label, on a line of its own.
    is_alone = "\n" in words[here + 1].gap and ":" not in words[here + 1].gap
    return not (is_direct and is_alone and (":" in word.gap or previous.text == "-"))


def _value_at(text: str, word: _Word) -> tuple[str, Span]:
    """The word with what clings to it, or the whole quotation that it opens."""
    before = text[max(0, word.start - 30) : word.start]
    is_host = word.text.startswith("@") and (word.gap == "}" or (word.gap == ">" and ":<" in before))
    if is_host or word.gap.endswith(("<", "{", "$(", "[", "[:")):
        return "", (word.start, word.end)
    if word.gap.endswith(_QUOTES):
        closing = {"“": "”", "‘": "’"}.get(word.gap[-1], word.gap[-1])
        end = text.find(closing, word.end, word.end + 100)
        if end > 0 and "\n" not in text[word.end : end]:
            value = text[word.start : end].removesuffix("\\")
            return value, (word.start, word.start + len(value))
    # The shell's `${NAME:-default}`.
    start = word.start + (word.gap == ":" and word.text.startswith("-"))
    cell_end = text.find("|", word.end, word.end + 100) if "|" in word.gap else -1
    match = re.compile(VALUE).match(text, start, cell_end if cell_end > 0 else word.end + 100)
    return value_of(match) if match else ("", (start, start))


def _noise_at(text: str, word: _Word) -> Span | None:
    """A generated password runs to a space or a quote, through marks that end any other value."""
    opening = max(word.gap.rfind(mark) for mark in " \t\n\"'`|")
    start = word.start - len(word.gap) + max(opening, 0) + 1
    run = text[start : start + 102].split(maxsplit=1)[0] if start <= word.start else ""
    if run.isalnum() or len(run) < 10:
        return None
    value = re.split(r"""["'`|\\]|</\w+>""" + r"|[&;,][\w.-]+=" * (opening < 0), run)[0].rstrip(".,")
    if strength(value.strip("*_()[]<>{};")) == RANDOM or not is_noise(value):
        return None
    return start, start + len(value)


def _needed(words: list[_Word], at: int, here: int, label: str | None, is_direct: bool) -> int:
    """The least that the shape of the word at `here` must say."""
    gap, previous = words[here].gap, words[here - 1].lowered
    is_quoted = gap.endswith(_QUOTES)
    is_linked = any(sign in gap for sign in _SIGNS) or previous in _LINKS or previous in _HOLDERS
    if label == LOGIN:
        if is_quoted and "," in gap and "(" in words[at + 1].gap:
            is_pair = here == at + 2 and gap[0] in _QUOTES and words[here + 1].gap[1:2] == ")"
            is_named = words[here].lowered in ("pass", "password", "passwd")
            return WORD if is_pair and not is_named and words[at].lowered.endswith(("auth", "login")) else MIXED
        return NEVER if previous in SMALL_WORDS and previous not in _LINKS and previous != "with" else STRONG
    if label == KEY:
        if is_direct and gap == "=" and words[at].gap in ("?", "&"):
            return STRONG if words[here].text.islower() and len(words[here].text) < 12 else MIXED
        return RANDOM if is_direct or is_linked else NEVER
    if not is_direct:
        if label == SECRET:
            return STRONG if previous in _HOLDERS else RANDOM if is_linked or is_quoted else NEVER
        if previous in ("is", "was") or (words[at + 1].gap.strip() == "(" and ":" in gap):
            return MIXED
        return STRONG if is_linked or is_quoted else NEVER
    if label == PASSWORD and _holds_any_word(words, at, here):
        return WORD
    if "," in gap or ")" in gap:
        return (MIXED if _is_looked_up(words, at) else STRONG) if is_quoted else NEVER
    return MIXED if label == PASSWORD or is_linked or is_quoted or words[at].text.isupper() else STRONG


def _holds_any_word(words: list[_Word], at: int, here: int) -> bool:
    """Whether only a password can stand here, so that a plain word is one too."""
    name, gap, following = words[at], words[here].gap, words[here + 1].gap
    earlier = [word.lowered for word in words[max(0, at - 2) : at]]
    if gap.endswith(_QUOTES):
        if "," in gap:
            return _is_looked_up(words, at)
        if ")" in gap or "\n" in gap or gap.endswith(":'"):
            return False
        if gap[-1] == "`":
            return here > at + 1 or ":" in gap or gap == " `"
        # In `"password" in form` and `f("password") + "x"`, the quotes only close a string.
        return here > at + 1 or (gap[:-1].strip() in ("", "(", "=") and len(gap) > 1) or "*" in gap
    if gap.endswith(">") and following.startswith("<") and words[here + 1].text.startswith("/"):
        return True
    if earlier[:1] == ["login"] and gap.isspace() and "machine" in [w.lowered for w in words[max(0, at - 4) : at]]:
        return True
    ends_line = following.lstrip(" \r").startswith("\n") and not words[here].text.endswith(".")
    is_setting = earlier[-1:] == ["env"] or name.lowered in ("requirepass", "masterauth", "bindpw", "rootpw")
    is_field = "*" in gap and ":" in gap and words[here].text.islower()
    return ends_line and (is_setting or is_field or words[here - 1].lowered == "value")


def _is_looked_up(words: list[_Word], at: int) -> bool:
    """Whether the name is the first argument of a call that takes its value, or its default, next."""
    verbs = ("env", "get", "fetch", "default", "property", "define", "put", "set")
    return at > 0 and words[at].gap[:1] == "(" and words[at - 1].lowered.endswith(verbs)


def _is_secret(value: str, needed: int, words: list[_Word], here: int, is_direct: bool) -> bool:
    if needed == NEVER or (
        needed > WORD and (len(value) < 6 or (value.isalpha() and (len(value) < 10 or value[1:].islower())))
    ):
        return False
    if strength(value) < needed:
        return False
    if not is_direct and words[here - 1].lowered.endswith(_IDS):
        return False
    if is_hash(value) and not is_direct and needed > MIXED:
        earlier = [word.lowered for word in words[max(0, here - 4) : here]]
        return len(value) >= 16 and not any(word.endswith(_IDS) for word in earlier)
    return True


def _before(text: str, words: list[_Word], at: int) -> Iterator[Span]:
    """As in "X is the new password"."""
    for verb in range(max(1, at - 4), at - 1):
        if words[verb].lowered in ("is", "was", "as") and words[verb + 1].lowered in ("the", "our", "my", "your"):
            value, span = _value_at(text, words[verb - 1])
            is_last = words[at].text.endswith(".") or words[at + 1].gap != " " or words[at + 1].lowered in SMALL_WORDS
            if is_last and strength(value) >= STRONG:
                yield span
