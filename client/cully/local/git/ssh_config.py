"""Resolves the host aliases of ~/.ssh/config. `ssh -G` would too, but it runs `Match exec` commands."""

import os
import re
from collections.abc import Iterator

from cully.local.git.config import read_text

_MAX_INCLUDE_DEPTH = 4


def real_host(alias: str) -> str:
    alias = alias.lower()
    host = next(_host_names(os.path.expanduser("~/.ssh/config"), alias, 0), alias).replace("%h", alias)
    # A full name that one machine routes through an address or a tunnel is still the name teammates use.
    is_route = host == "localhost" or ":" in host or host.replace(".", "").isdigit()
    return alias if is_route and "." in alias else host


def _host_names(path: str, alias: str, depth: int) -> Iterator[str]:
    applies = True
    for line in read_text(path).splitlines():
        words = line.partition("#")[0].replace("=", " ", 1).replace('"', "").split()
        if len(words) < 2:
            continue
        keyword, values = words[0].lower(), words[1:]
        if keyword == "host":
            applies = _matches(alias, values)
        elif keyword == "match":
            by_name = len(values) == 2 and values[0].lower() in ("host", "originalhost")
            applies = values == ["all"] or (by_name and _matches(alias, values[1].split(",")))
        elif applies and keyword == "hostname":
            yield values[0]
        elif applies and keyword == "include" and depth < _MAX_INCLUDE_DEPTH:
            for pattern in values:
                for included in _included_files(pattern):
                    yield from _host_names(included, alias, depth + 1)


def _included_files(pattern: str) -> list[str]:
    path = os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(pattern))
    if "*" not in path and "?" not in path:
        return [path]
    import glob

    return sorted(glob.glob(path))


def _matches(alias: str, patterns: list[str]) -> bool:
    matching = [pattern for pattern in patterns if _fits(alias, pattern.lstrip("!").lower())]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _fits(alias: str, pattern: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return alias == pattern
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), alias) is not None
