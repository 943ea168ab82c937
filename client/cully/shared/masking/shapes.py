"""How much a value looks like a secret, whatever stands near it."""

import re

Span = tuple[int, int]

NOTHING, WORD, MIXED, STRONG, RANDOM, NEVER = range(6)
"""A placeholder, path, date or term; `swordfish`; `hunter2`; `Tr0ub4dor&3`; a generated key; more than any value."""

# In quotes, in escaped quotes (JSON inside a string), or up to the end of the word.
VALUE = (
    r"""(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"|'(?P<single>[^'\n]*+)'|\\"(?P<escaped>[^"\\\n]*+)\\"|"""
    r"""["'`]?(?P<bare>(?:[^\s"'`\\&;,，。；]|[&;,](?=[\w!@#%^*])(?![\w.-]{1,40}=)|\\(?![nrt"\s]))++))"""
)
_REFERENCE = (
    r"\$[A-Za-z_]\w*(?:$|[/:.)}])|\$[{(]|\$\d$|\{\{|\{[\w.]*\}|#\{|%\(?\w+\)?[s%]?$|<[^>]*(?:>|$)"
    r"|\[masked|[*•.…xX_=-]+$|(?i:your)[_-][A-Za-z_-]+$|[A-Z]+(?:_[A-Z]+)+$|PASSWORD$|lambda:$"
    r"|[A-Za-z_-]{1,10}(?:\.\.\.|…|\*{3})$|(?:~|\.\.?|/[a-z]+)/[\w./:-]+$"
    r"|(?i:none|null|nil|true|false|yes|no|on|off|undefined|required|optional|str|string|\[?redacted\]?)$"
)
CODE = (
    r"[(\[{*&!|>?:=@]+(?:[A-Za-z_.]*$|[A-Za-z_][\w.]*[(\[.])|[(\[{]|[A-Za-z_][\w.:]*(?:\(|\[|<[A-Za-z]|->)"
    r"|[A-Za-z_]\w{0,30}(?:(?:\??\.|::)[A-Za-z_]\w{0,30})+!?$|[a-z]+(?:_[a-z]+\d?)+$|[iuf](?:8|16|32|64)$"
)
# Dates, versions, amounts, ports, tickets, addresses and files.
_FACT = (
    r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?|[v^~<>=]{0,2}\d+(?:[.:/-][\dx]+)+(?:[-+][a-z]+[\d.]*)?|#?\d{1,5}|v\d+"
    r"|\d[\d.,]*-?(?i:[nmµ]?s|secs?|mins?|[hdkmgx%]|[kmgt]i?b|(?:bit|byte|char|digit|character|hour|day|minute)s?)"
    r"|[A-Z]{2,10}(?:-\d+[A-Z]?)+|[a-z][a-z0-9+]*://.*|arn:.*|[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|@[\w-]+/[\w-]+"
    r"|[\w./-]+\.(?:py|[jt]sx?|go|rs|java|rb|[ch]|cpp|cs|php|sh|md|txt|json|ya?ml|toml|xml|ini|conf|cfg|env|pem|key|crt"
    r"|pub|p12|pfx|jks|sql|log|html|zip|gz|jar|com|org|net|io|dev|local|internal)(?:[:#/].*)?"
)
# Algorithms, protocols, platforms and types, whose names hold digits as passwords do.
_TERM = (
    r"(?i:(?:(?:sha|aes|rsa|hs|rs|es|ps|ed|curve|secp|chacha|poly|iso|rfc|cve|fips)-?\d{1,5}|x(?:509|86|64|448|25519)"
    r"|(?:md|des|rc|blake|argon|pbkdf|pkcs|crc|base|utf|ucs|latin|tlsv?|sslv?|http|ipv|oauth|saml|ntlmv?|krb|wpa|fido"
    r"|u?int|float|bytes|win|arm|amd|python|java|jdk|node|php|ec|log|auth)[-/#]?\d\d?|p-?(?:256|384|521))"
    r"(?:[a-z]{1,2}\d?|array)?(?![a-z\d])|[12](?:password|fa)\b|[ks][38]s?\b|i18n|e2e\b)"
)
_CLASS = (
    r"[\w.]+(?:Exception|Error|Provider|Factory|Client|Handler|Manager|Config|Service|System|Filter|Request"
    r"|Response|Util|Impl|Encoder|Credential|Type|Stream|Store|PublicKey|PrivateKey)s?|OAuth2[A-Z][A-Za-z]+"
)
# What is said about a secret in the place where the secret could stand.
_REMARKS = (
    *("empty", "blank", "unset", "set", "missing", "wrong", "incorrect", "invalid", "valid", "correct", "same", "weak"),
    *("hidden", "unknown", "default", "text", "varchar", "bytes", "boolean", "number", "mandatory", "random", "here"),
    *("below", "above", "todo", "tbd", "value", "field", "reset", "hash", "prompt", "input", "auto", "again", "too"),
)


def value_of(match: re.Match[str]) -> tuple[str, Span]:
    """What `VALUE` matched, without the marks that close a sentence, an emphasis or an element."""
    group = match.lastgroup or 0
    value = match[group]
    if group == "bare":
        value = value.partition("</")[0].rstrip(".)]}").removesuffix("**")
    return value, (match.start(group), match.start(group) + len(value))


def is_literal(value: str) -> bool:
    """Not empty, a variable, a placeholder, a path or a mask."""
    return bool(value.strip()) and not re.match(_REFERENCE, value) and not re.fullmatch(r"\{[\w.]*|\*+\W*", value)


def is_mixed(value: str, length: int) -> bool:
    if len(value) < length:
        return False
    has_digits_and_letters = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(has_digits_and_letters) or len(re.findall(r"[a-z][A-Z]", value)) * 6 > len(value)


def is_fact(value: str) -> bool:
    """A date, version, amount, address, file or technical term."""
    if len(value) > 200:
        return "://" in value[:20]
    if re.fullmatch(_FACT, value) or re.fullmatch(_CLASS, value):
        return True
    return re.fullmatch(r"[\w./#-]+", value) is not None and re.search(rf"(?<![^_./-]){_TERM}", value) is not None


def is_remark(value: str) -> bool:
    """A word that says something about a password, such as `unchanged`."""
    return value.lower() in _REMARKS or re.fullmatch(r"[A-Za-z]{3,}(?:[^e]ed|ing|able)", value) is not None


def is_caption(value: str) -> bool:
    """A form's label or its error, and not a passphrase."""
    lowered = value.lower()
    named = r"pass(?:word|wort|phrase|e)\b|kennwort|contraseña|senha|wachtwoord|hasło|пароль|密码|パスワード"
    if " " not in value:
        return value != "password" and re.fullmatch(rf"(?:{named}):?", lowered) is not None
    said = rf"\b(?:is|are|your|must|not|too|please|enter|see|required|invalid|least)\b|{named}"
    return re.search(said, lowered) is not None and not re.search(r"[a-z]\d|\d[a-z]", lowered)


def is_hash(value: str) -> bool:
    """Might as well be a commit, a digest or an id."""
    return re.fullmatch(r"[0-9a-f-]+|[0-9A-F-]+", value) is not None


def strength(value: str) -> int:
    if is_noise(value):
        return STRONG
    if len(value) < 4 or not is_literal(value):
        return NOTHING
    # A qualified name, or a Markdown link.
    if re.match(r"(?:[a-z][a-z\d]{1,15}\.){3}", value) or "](" in value:
        return NOTHING
    if _is_random(value) and not re.fullmatch(_CLASS, value):
        return RANDOM
    if len(value) > 100 or is_fact(value) or is_remark(value) or is_caption(value):
        return NOTHING
    if " " in value:
        return WORD if value.count(" ") < 6 else NOTHING
    if re.match(r"[-/\\(\[{<]|[\w.:]+(?:[(\[<]|->|::|=)|[*&!@]+[A-Za-z_.]+$", value):
        return NOTHING
    has_digit = any(character.isdigit() for character in value)
    has_capital = value != value.lower()
    has_symbol = re.search(r"[@#$%^&*+~!?](?!:$).|[@#$%^&*]", value) or (has_digit and value.endswith("!"))
    if len(value) < 6 or not (has_digit or has_symbol):
        if len(value) >= 10 and value.replace("-", "").isalpha() and _is_scrambled(value, 2):
            return STRONG
        return NOTHING if re.search(r"[_./:]|[a-z][A-Z]", value) else WORD
    if value.upper() == value.lower():
        return MIXED if value.isdigit() else NOTHING
    if has_symbol:
        is_member = re.fullmatch(r"[A-Za-z_.]+#[a-z][A-Za-z_]+|[A-Za-z]+(?:[+&][A-Za-z]+)+", value)
        return NOTHING if is_member else STRONG if has_digit or has_capital else MIXED
    if "/" in value or ":" in value or re.fullmatch(r"[A-Z\d]+(?:_[A-Z\d]+)+|[a-z]+(?:[._][A-Za-z]+\d{0,2})+", value):
        return NOTHING
    if re.fullmatch(r"[a-z]+\d{0,2}(?:[-_.](?:[a-z]+\d{0,2}|\d+))+", value):
        return WORD
    return STRONG if has_capital and value != value.upper() and len(value) >= 8 else MIXED


def is_noise(value: str) -> bool:
    """A generated password with symbols, which may open like a variable, a call or a placeholder."""
    if not 10 <= len(value) <= 100 or not re.search(r"[!@#$%^&*?<>(){}\[\];=,]", value.rstrip("=")):
        return False
    notation = r"""[\s"'`\\]|^\$[{(]|\{\{|://|a-z|A-Z|\[masked|\*{3}|\]\([\w./#-]+\)?$|^(?:[a-z_.-]{3,}|[A-Z_]{3,})=|[a-z]{4}="""
    return not re.search(notation, value) and _is_scrambled(value, 3)


def _is_scrambled(value: str, least: int) -> bool:
    """Whether letters change case where no name's would: into at least so many pieces that cannot be spoken."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", value)
    odd = [piece for piece in pieces if not re.fullmatch(r"(?=.*[aeiouyAEIOU])(?!.*[^aeiouyAEIOU]{4}).[a-z]+", piece)]
    if len(odd) < least or not re.search(r"[a-z]\d*[A-Z]|[A-Z]{2}[a-z]|[A-Z]\d+[a-z]", value):
        return False
    return (
        len(pieces) > 2 and sum(len(piece) for piece in pieces if len(piece) > 3 and piece not in odd) < len(value) / 2
    )


def _is_random(value: str) -> bool:
    if len(value) < 16 or not re.fullmatch(r"[A-Za-z0-9+/_.~%-]+=*", value):
        return False
    if value.isalpha() and not _is_scrambled(value, 1):
        return False
    if is_hash(value):
        return not value.replace("-", "").isdigit() and any(character.isdigit() for character in value)
    runs = re.findall(r"[A-Za-z0-9+]{10,}", value)
    if not runs or not is_mixed(max(runs, key=len), 10) or re.search(r"\.[a-z]{2,4}$", value):
        return False
    if value.isalnum() and (value.islower() or value.isupper()) and len(re.findall(r"\d+", value)) > 2:
        return True
    # Names are made of words that can be spoken.
    words = re.findall(r"[A-Z]?[a-z]{3,}|(?<![A-Za-z0-9])[A-Z]{3,}(?![a-z])", value)
    spoken = [word for word in words if re.search(r"(?i)[aeiou]", word) and not re.search(r"(?i)[^aeiouy]{5}", word)]
    return sum(map(len, spoken)) < 0.55 * len(value)
