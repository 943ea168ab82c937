"""Passwords on command lines, where no word names them: after a short option, or piped in."""

import re
from collections.abc import Iterator
from itertools import pairwise

from cully.shared.masking.shapes import MIXED, STRONG, VALUE, WORD, Span, is_literal, strength, value_of

_REACH = 400
# For these programs the option holds a password, whatever it looks like.
_OPTIONS = (
    ("curl", r"""(?:-[a-zA-Z]{0,4}[uU] *+|--(?:proxy-)?user[ =]++)["']?[^\s:"']{0,100}+:"""),
    ("mysql", "-p"),
    ("mariadb", "-p"),
    ("sshpass", "-p *+"),
    ("docker login", "-p ++"),
    ("redis-cli", "-a ++"),
    ("mongo", "-p ++"),
    ("sqlcmd", "-P *+"),
)


def secrets(text: str, lowered: str) -> Iterator[Span]:
    if " -" in text:
        yield from _known_options(text)
    if any(option in ("-p", "-P", "-w", "-U") and _may_be_mixed(value) for option, value in pairwise(text.split())):
        yield from _other_options(text)
    is_read = any(keyword in lowered.partition("|")[2] for keyword in ("passw", "sudo -s", "login", "secret", "token"))
    if is_read and ("echo " in text or "printf " in text):
        yield from _piped(text)


def _may_be_mixed(value: str) -> bool:
    """A first look that needs no pattern: ports and plain names are the usual values."""
    is_name = value.islower() and all(character.isalpha() or character in "/.:_-" for character in value)
    return not is_name and (value.lower() != value.upper() or (value.isdigit() and len(value) > 5))


def _known_options(text: str) -> Iterator[Span]:
    for program, option in _OPTIONS:
        if program in text:
            reach = " ++" if program == "sshpass" else rf"(?:(?!&&|{program})[^\n|;]|(?<=\\)\n){{0,{_REACH}}}? "
            for match in re.finditer(rf"{program}{reach}{option}(?![\"'](?:\s|$)|-){VALUE}", text):
                value, span = value_of(match)
                is_ports = re.fullmatch(r"(?:[\d.]++:){1,2}\d++(?:/\w+)?", value)
                if (is_literal(value) and not is_ports and _is_run(match)) or strength(value) >= STRONG:
                    yield span


def _is_run(program: re.Match[str]) -> bool:
    """Whether the name is the program, and not a folder, a container or another program's argument."""
    before = program.string[max(0, program.start() - 60) : program.start()]
    return not re.search(
        r"(?<!bin)/$|-(?:i?name|user|group)[ =]$|\b(?:find|mkdir|cp|cargo|compose) [^\n|;&]*$", before
    ) or (" exec " in before)


def _other_options(text: str) -> Iterator[Span]:
    """`-p` is as often a port, a profile or a package, so the command must sign in, or the value be plain to see."""
    for match in re.finditer(rf" -(?:[pPw] ++|U [\w.\\-]{{1,60}}+%)(?!-){VALUE}", text):
        value, span = value_of(match)
        if (found := strength(value)) < MIXED:
            continue
        before = text[max(0, match.start() - _REACH) : match.end()].replace("\\\n", " ").rpartition("\n")[2]
        command = before + text[match.end() : match.end() + 80].partition("\n")[0]
        signs_in = re.search(r" (?:-[uUD] |--user|login\b)", command) and "mysql" not in command
        has_symbol = re.search(r"[!#$%^&*]", value) and "/" not in value
        if (signs_in and "/" not in value) or (found >= STRONG and has_symbol):
            yield span


def _piped(text: str) -> Iterator[Span]:
    printed = r"""\b(?:echo|printf) ++(?:-[ne] ++|["']?%s(?:\\n)?["']? ++)?"""
    for match in re.finditer(printed + VALUE, text):
        reader = re.match(r" *+\| *+([^\n|;]*)", text[match.end() : match.end() + 200])
        if not reader or re.match(r"[ef]?grep|rg|sed|awk|jq", reader[1]):
            continue
        value, span = value_of(match)
        if "chpasswd" in reader[1]:
            user, _, value = value.partition(":")
            span = span[0] + len(user) + 1, span[1]
        if re.search(r"passw|sudo -S", reader[1]):
            if strength(value) >= WORD:
                yield span
        elif re.search(r"(?i)login|secret|token", reader[1]) and strength(value) >= MIXED:
            yield span
