"""What a name says of the value that follows it."""

import re

PASSWORD, SECRET, KEY, LOGIN = "password", "secret", "key", "login"
"""Chosen by a person; issued by a service; perhaps only a name for a row; followed by a user and a password."""

_PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "contraseña", "senha", "wachtwoord"),
    *(
        "пароль",
        "密码",
        "パスワード",
        "비밀번호",
        "패스워드",
        "requirepass",
        "masterauth",
        "storepass",
        "keypass",
        "bindpw",
        "rootpw",
    ),
)
_LOGINS = ("login", "logon", "credential", "credentials", "creds", "htpasswd", "securestring", "sqlplus")
_CALLS = ("auth", "authenticate", "connect", "connection", "sign")
_KEYWORDS = (
    *(
        "pass",
        "pw",
        "pin",
        "psk",
        "secret",
        "token",
        "key",
        "auth",
        "cred",
        "seed",
        "sid",
        "sessionid",
        "appid",
        "identified",
    ),
    *("log in", "logged in", "sign in", "signed in", "connect(", "connection(", "sign(", "add_user"),
    *_PASSWORDS,
    *_LOGINS,
)
SMALL_WORDS = (
    *("a", "an", "the", "is", "was", "are", "to", "and", "or", "in", "on", "at", "of", "by", "for", "from", "with"),
    *("when", "before", "after", "if", "as", "but", "so", "then", "instead", "that", "which", "will", "can", "does"),
)
_ISSUED_KEYS = (
    *("api", "access", "secret", "private", "account", "signing", "encryption", "master", "license", "auth", "app"),
    *("client", "subscription", "admin", "shared", "service", "unseal", "recovery"),
)
_OPEN = (
    *(
        "public",
        "pub",
        "publishable",
        "cache",
        "primary",
        "foreign",
        "partition",
        "sort",
        "object",
        "row",
        "gpg",
        "pgp",
    ),
    *("host", "recv", "idempotency", "page", "next", "continuation", "cancel", "cancellation", "sync", "routing"),
    *("eos", "bos", "pad", "kms", "ssh", "dedup", "lock"),
)
_OTHER_PASSES = (
    *("first", "second", "third", "last", "final", "next", "single", "one", "two", "multi", "render", "shadow"),
    *("compiler", "low", "high", "band", "proxy", "fastcgi", "uwsgi", "grpc", "test", "tests", "must", "should", "all"),
)


def has_keyword(lowered: str, among: tuple[str, ...] = _KEYWORDS) -> bool:
    return any(keyword in lowered for keyword in among)


def keywords_in(lowered: str) -> tuple[str, ...]:
    """The few that a word of this text may hold, as a name or as a call."""
    return tuple(keyword for keyword in _KEYWORDS if keyword.removesuffix("(") in lowered)


def is_other_pass(before: str) -> bool:
    """Whether a `pass` after this text is a round of work, or a verb."""
    parts = _parts(before)
    # In a shell's environment, these two name an account.
    return bool(parts) and parts[-1] in _OTHER_PASSES and not before.endswith(("TEST", "PROXY"))


def label_of(name: str, before: str = "", after: str = "") -> str | None:
    """`before` is the word in front of the name, and `after` the marks that follow it."""
    parts = _parts(name[-60:])
    while parts and parts[-1] in ("base", "data", "value", "prod", "production", "staging", "dev", "old", "new"):
        parts.pop()
    if not parts:
        return None
    qualifier, last = ["", *_parts(before[-40:]), *parts][-2:]
    has_sign = after.lstrip("\"'`*_ ").startswith((":", "=", "|"))
    if last.endswith(_LOGINS) or (last in _CALLS and "(" in after) or name in ("AUTH", "add_user"):
        return LOGIN
    if last == "in" and qualifier in ("log", "logged", "sign", "signed"):
        return LOGIN
    if last.endswith(_PASSWORDS) or last in ("pw", "psk") or (last == "pwd" and name != "PWD"):
        return PASSWORD
    if (last == "passe" and qualifier == "de") or (has_sign and (last == "passwords" or name == "PIN")):
        return PASSWORD
    if last == "pass":
        return (
            PASSWORD
            if (has_sign or len(parts) > 1 or name.startswith("--")) and qualifier not in _OTHER_PASSES
            else None
        )
    if qualifier in _OPEN:
        return None
    if last.endswith(("secret", "token", "apikey")) or (last == "key" and qualifier in _ISSUED_KEYS):
        return SECRET
    if last in ("sessionid", "jsessionid", "phpsessid") and after == "=":
        return SECRET
    return KEY if last in ("key", "seed") or (last in ("auth", "appid") and has_sign) else None


def _parts(name: str) -> list[str]:
    if name.isascii() and (name == name.lower() or name == name.upper()):  # spares compiling two patterns
        return "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
