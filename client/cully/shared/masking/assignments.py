"""Literals given to a secret's name, by a sign or as a long option. There, even a plain word is a secret."""

import re
from collections.abc import Iterator

from cully.shared.masking.labels import SMALL_WORDS, is_other_pass
from cully.shared.masking.shapes import (
    CODE,
    RANDOM,
    VALUE,
    Span,
    is_caption,
    is_fact,
    is_literal,
    is_mixed,
    is_remark,
    strength,
    value_of,
)

_NAME_ENDS = (
    *("pass", "password", "passwd", "passphrase", "pwd", "secret", "token"),
    *("key", "key_base", "credential", "credentials", "_auth"),
)
_NAME = (
    r"(?i:pass(?:word|wd|phrase)|[_-]pass|[_-]pwd|(?<=;)pwd|secret(?:[_-]?key(?:_base)?)?|token|credentials?"
    r"|(?:api|access|private|account|signing|encryption|master|license|auth|app|client|subscription)[_-]?key"
    r"|(?<![a-z0-9])_auth|(?-i:_KEY))"
)


def secrets(text: str, lowered: str) -> Iterator[Span]:
    if any(keyword in lowered for keyword in _NAME_ENDS):
        if any(word.startswith("--") and word.endswith(_NAME_ENDS) for word in lowered.split()):
            yield from _long_options(text)
        before_signs = lowered.replace(":", "=").split("=")[:-1]
        if any(part.rstrip(" \t\"'\\]").endswith(_NAME_ENDS) for part in before_signs):
            yield from _assignments(text)


def _long_options(text: str) -> Iterator[Span]:
    option = (
        rf"(?<![\w-])--(?!no-|ask-|with-|use-|show-|prompt-|reset-|skip-)[\w-]{{0,30}}?{_NAME} ++(?![-<>|`]){VALUE}"
    )
    for match in re.finditer(option, text):
        value, span = value_of(match)
        if is_literal(value) and not (match["bare"] and _is_prose_after_option(match, value)):
            yield span


def _is_prose_after_option(option: re.Match[str], value: str) -> bool:
    if value in SMALL_WORDS or re.fullmatch(r"[A-Z]+|id=.*|(?:option|flag|argument|parameter|switch)(?:e?s)?", value):
        return True
    # A plain word is a password at the end of a command, and a verb in the middle of a sentence.
    following = re.match(r" ([a-z]+)\b", option.string[option.end() : option.end() + 20])
    if not following or not value.isalpha():
        return False
    return following[1] in (*SMALL_WORDS, "it", "its", "no") or value.endswith("s") or is_remark(value)


def _assignments(text: str) -> Iterator[Span]:
    sign = r"\\?[\"']?\]?(?P<sign>(?:: ?str)?[ \t]*+(?:=>|:=|=(?!=)|:(?!:))[ \t]*+)"
    value_at = None
    examined = 0
    for match in re.finditer(rf"(?P<name>{_NAME}){sign}", text):
        if match.start() < examined:
            continue
        value_at = value_at or re.compile(VALUE).match
        if not (found := value_at(text, match.end())):
            continue
        value, span = value_of(found)
        if is_literal(value) and _is_assigned_secret(match, value, quoted=not found["bare"]):
            yield span
            examined = found.end()
        elif len(value) > 200:
            # Short values are read again, for a secret nested in them: `token=f(password="x")`.
            examined = found.end()


def _is_assigned_secret(assignment: re.Match[str], value: str, *, quoted: bool) -> bool:
    name, sign, text = assignment["name"], assignment["sign"], assignment.string
    before = text[max(0, assignment.start() - 40) : assignment.start()]
    is_password = re.search(r"(?i)pass(?:word|wd|phrase)|pwd|_PASS", name) is not None
    if re.search(r"(?i)(?:page|next|continuation|cancel|cancellation|idempotency|sync|[bep]os|pad)[_-]?$", before):
        return False
    if name == "secret" and sign == ":" and re.search(r":[a-z-]+-\d:\d{12}:$", before):
        # After a region and an account, it is an AWS resource name, which says where a secret is kept.
        return False
    if name.lower() in ("_pass", "-pass") and (is_other_pass(before) or (name.islower() and is_fact(value))):
        return False
    if (not is_password or not quoted) and sign != "=" and is_fact(value) and strength(value) < RANDOM:
        return is_password and value.isdigit() and len(value) > 3
    if sign.endswith(":") and before.endswith(" ") and sign != ":":
        # SQL's `PASSWORD :'name'` reads a variable.
        return False
    if name == "_KEY":
        is_open = re.search(r"PUBLIC|PUBLISHABLE|CACHE|PRIMARY|PARTITION|OBJECT|GPG", before[-16:])
        return not is_open and re.fullmatch(r"[\w+/=-]+", value) is not None and is_mixed(value, 16)
    if quoted:
        # A constant that names a secret, such as "X-Access-Token" or "expired_token", is not one.
        if not is_password and re.fullmatch(r"(?i)(?:[a-z]++[_-])+(?:token|key)", value):
            return False
        if is_caption(value):
            return False
        return (is_password and value.count(" ") < 4) or (" " not in value and len(value) >= 6)
    if name.isupper() and sign == "=":
        return (is_password or len(value) >= 6) and not re.match(r"[A-Za-z_][\w.]*[(\[]", value)
    if re.match(CODE, value) or (sign == ":" and not is_mixed(value, 8)):
        return False
    is_word = re.fullmatch(r"[^\W\d]++(?:[-/][^\W\d]++)*+[.:?!]*+", value) is not None
    if not is_word:
        return len(value) >= 4 if is_password else is_mixed(value, 8)
    if re.search(r"(?i)pass|pwd|token|key|secret", value) and value != "secret":
        return False
    end = assignment.end() + len(value)
    ends_line = re.match(r"[ \t]*+(?:[\r\n]|$)", text[end : end + 80]) is not None
    if sign == "=":
        return is_password or is_mixed(value, 20)
    # A bare word is a value in a line of YAML, but not in a sentence or a type annotation.
    own_line = re.search(r"(?:^|\n)[ \t-]*[\w.]*$", before) is not None
    is_setting = is_password and ends_line and own_line and sign.strip() == ":" and value.islower()
    return (is_setting and value.isalpha() and not is_remark(value)) or is_mixed(value, 20)
