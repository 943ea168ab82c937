"""Secrets that have a form of their own: providers' tokens, private keys, addresses and headers."""

import re
from collections.abc import Iterator

from cully.shared.masking.providers import TOKEN_FORMATS
from cully.shared.masking.shapes import CODE, MIXED, RANDOM, Span, is_literal, is_mixed, strength

# An escaped line end in a JSON string is a word boundary too.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"


def secrets(text: str, lowered: str) -> Iterator[Span]:
    yield from _provider_tokens(text)
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    if "://" in text and "@" in text:
        yield from _url_passwords(text)
    if "@tcp(" in text or "@unix(" in text:
        yield from _literals(r"\w:([^\s:\"'`]{1,100}?)@(?:tcp|unix)\(", text)
    if text.count(":") >= 4 and ("543" in text or ":*:" in text):
        # A line of PostgreSQL's password file.
        yield from _literals(r"(?m)^[\w.*-]++:(?:[56]543?\d|543\d|\*):[\w*-]++:[A-Za-z_*][\w.-]*+:(\S++)\r?$", text)
    if "bearer" in lowered or "authorization" in lowered or "Basic " in text:
        yield from _headers(text)
    if "cookie" in lowered:
        yield from _cookies(text)


def _literals(pattern: str, text: str) -> Iterator[Span]:
    return (match.span(1) for match in re.finditer(pattern, text) if is_literal(match[1]))


def _provider_tokens(text: str) -> Iterator[Span]:
    for keyword, pattern in TOKEN_FORMATS:
        if keyword in text:
            for match in re.finditer(_START + pattern, text):
                # Names such as `sk-learn-pipeline-for-search` share a prefix with real keys.
                if not re.fullmatch(r"[a-z]++\d{0,2}+(?:[_.-]++[a-z]{0,15}+\d{0,4}+){3,}+", match[0]):
                    yield match.span(match.lastindex or 0)


def _private_keys(text: str) -> Iterator[Span]:
    """From the header to the footer, or to the end of the base64 when the key was cut off."""
    label = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    gap = r"""(?:[\s"'>,#]|\\++[nr])*+"""
    field = rf"{gap}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+"
    line = r"(?:[A-Za-z0-9+/=]|\\/)"
    footer = rf"(?:{gap}{line}++){{0,3}}+{gap}-----END {label}"
    last_line = rf"(?:\r?\n|\\n){line}++(?![^\r\n\"'\\.…])"
    body = rf"(?:{gap}{line}{{16,}}+)++(?:{footer}|{last_line})?"
    key = rf"-----BEGIN {label}(?:{field}){{0,4}}+(?:{body}|{footer})"
    return (match.span() for match in re.finditer(key, text))


def _url_passwords(text: str) -> Iterator[Span]:
    for match in re.finditer(r"://((?:[^\s\"`:]|:(?!//))++)", text):
        address, start = match[1], match.start(1)
        user, colon, rest = address.partition(":")
        if not colon or re.search(r"[/?#\[]", user) or re.match(r"\d{1,5}(?:[/?,)']|$)", rest):
            if token := re.match(r"[A-Za-z0-9]{32,}+(?=@)", address):
                yield start, start + token.end()
            continue
        # The password ends at the last "@" before the host's path, or at the first if it holds a slash.
        password = re.match(r"[^@]*+(?:@[^@/]*+(?=@))*+(?=@)", rest)
        if password and "@" in user and "." in user and "/" in password[0]:
            continue
        if password and is_literal(password[0]):
            start += len(user) + 1
            yield start, start + password.end()


def _headers(text: str) -> Iterator[Span]:
    token = r"([A-Za-z0-9._~+/|:-]*[A-Za-z0-9_~+/-]=*+)"
    named = r"(?i:authorization)\\?[\"']?\]?[ \t]*+[:=][ \t]*+\\?[\"']?((?i:bearer|basic|token|bot|apikey) ++)?"
    for match in re.finditer(named + token, text):
        is_word = re.fullmatch(r"[A-Za-z][a-z-]{0,14}|[A-Z]+|AWS4-.*", match[2]) or re.match(CODE, match[2])
        if not is_word and is_literal(match[2]) and (match[1] or is_mixed(match[2], 16)):
            yield match.span(2)
    for match in re.finditer(r"\b(?i:bearer) ++" + token, text):
        if is_mixed(match[1], 12) and is_literal(match[1]):
            yield match.span(1)
    for match in re.finditer(r"\bBasic ++([A-Za-z0-9+/]{8,}+=*+)", text):
        if _is_encoded_login(match[1]):
            yield match.span(1)


def _is_encoded_login(value: str) -> bool:
    import binascii

    try:
        return bool(re.fullmatch(rb"[ -9;-~]*+:[ -~]*+", binascii.a2b_base64(value)))
    except binascii.Error:
        return False


def _cookies(text: str) -> Iterator[Span]:
    for header in re.finditer(r"(?i:cookie)[\"'`*]{0,3}[: ][ *]*+[\"'`]?((?:[\w.-]++=[^\s;\"'`\\]*+(?:; ?)?)++)", text):
        for pair in re.finditer(r"([\w.-]++)=([^;]*+)", header[1]):
            signs_in = any(part in pair[1].lower() for part in ("sess", "sid", "auth", "token", "jwt", "remember"))
            if strength(pair[2]) >= (MIXED if signs_in else RANDOM):
                yield header.start(1) + pair.start(2), header.start(1) + pair.end(2)
