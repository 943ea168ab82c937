"""Small JSON Lines files that parallel hooks append to."""

import json
import os
import sys

from cully.local.home import make_private_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias

    Entry: TypeAlias = dict[str, Any]


class Lines:
    """Holds the file's lock from `with` to its end, so that reading and then appending is one step."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> "Lines":
        make_private_folder(os.path.dirname(self._path))
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._file = open(os.open(self._path, flags, 0o600), "r+b", buffering=0)
        _lock(self._file.fileno())
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def read(self) -> "list[Entry]":
        return _parse(self.content())

    def content(self) -> bytes:
        self._file.seek(0)
        return self._file.readall()

    def append(self, entries: "list[Entry]", most_bytes: int, keep: "Callable[[list[Entry]], list[Entry]]") -> None:
        """Past `most_bytes`, the file is first cut down to what `keep` picks."""
        if os.fstat(self._file.fileno()).st_size > most_bytes:
            entries = keep(self.read()) + entries
            self._file.truncate(0)
        # The line end comes first, so that half a line from a full disk cannot spoil the next.
        data = "".join("\n" + json.dumps(entry, separators=(",", ":")) for entry in entries).encode()
        if self._file.write(data) != len(data):
            raise OSError(28, os.strerror(28))


class Parser:
    """For a file that is read again and again: it parses only what was appended. Its entries must not be changed."""

    def __init__(self) -> None:
        self._last: tuple[bytes, list[Entry]] = b"", []

    def entries(self, content: bytes) -> "list[Entry]":
        known, entries = self._last
        added = content[len(known) :]
        if not content.startswith(known) or added[:1] not in (b"", b"\n"):
            entries = _parse(content)  # it was cut down, or its last line was still being written
        elif added:
            entries = entries + _parse(added)
        self._last = content, entries
        return list(entries)


def read_lines(path: str) -> "list[Entry]":
    return _parse(content_of(path))


def content_of(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def prune(folder: str, older_than: float, most_files: int) -> None:
    try:
        files = sorted(((file.stat().st_mtime, file.path) for file in os.scandir(folder)), reverse=True)
        for place, (changed, path) in enumerate(files):
            if changed < older_than or place >= most_files:
                os.unlink(path)
    except FileNotFoundError:
        pass  # nothing there yet, or another hook is pruning


def _parse(data: bytes) -> "list[Entry]":
    lines = list(filter(None, data.split(b"\n")))
    # One call for all lines is much quicker. Only a torn line makes it fail.
    read = _loaded(b"[%s]" % b",".join(lines)) or map(_loaded, lines)
    return [entry for entry in read if isinstance(entry, dict) and "at" in entry]


def _loaded(data: bytes) -> "Any":
    try:
        return json.loads(data)
    except ValueError:
        return None


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)
