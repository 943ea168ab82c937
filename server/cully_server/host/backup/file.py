"""The backup file. Every later release must read what this one writes.

It is one gzip stream: a signature line with the format's version, the manifest as a line of JSON, then each table's
rows in PostgreSQL's COPY text. Rows come in pieces, each after a line with its length; a length of 0 ends a table.
"""

import gzip
import os
import re
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, ValidationError

from cully.shared.errors import CullyError
from cully_server.host.process import open_folder

FORMAT_VERSION = 1
STANDARD_STREAM = "-"
_SIGNATURE = b"cully backup "
_PIECE_BYTES = 1 << 20
_MANIFEST_BYTES = 1 << 24
_NUMBER_BYTES = 12


class Table(BaseModel):
    name: str
    columns: list[str]


class Counter(BaseModel):
    """A PostgreSQL sequence."""

    name: str
    last_value: int
    is_called: bool


class Manifest(BaseModel):
    schema_revision: str
    cully_version: str
    created_at: datetime
    tables: list[Table]
    sequences: list[Counter]


class BackupWriter:
    def __init__(self, file: BinaryIO, manifest: Manifest) -> None:
        self._file = file
        # Not a GzipFile, which would put a valid ending on a backup that failed.
        self._packer = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS)
        self._write(b"%s%d\n%s\n" % (_SIGNATURE, FORMAT_VERSION, manifest.model_dump_json().encode()))

    def add_rows(self, rows: bytes) -> None:
        for start in range(0, len(rows), _PIECE_BYTES):
            piece = rows[start : start + _PIECE_BYTES]
            self._write(b"%d\n%s" % (len(piece), piece))

    def end_table(self) -> None:
        self._write(b"0\n")

    def finish(self) -> None:
        self._file.write(self._packer.flush())
        self._file.flush()

    def _write(self, content: bytes) -> None:
        self._file.write(self._packer.compress(content))


class BackupReader:
    """Only `finish` checks the checksum: keep nothing that was read until it has returned."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._name = name
        self._stream = gzip.GzipFile(fileobj=file, mode="rb")
        self._check_signature()
        with self._explaining_damage():
            self.manifest = Manifest.model_validate_json(self._stream.readline(_MANIFEST_BYTES))

    def next_table(self) -> Iterator[bytes]:
        with self._explaining_damage():
            while length := self._number():
                if length > _PIECE_BYTES:
                    raise self._damaged()
                yield self._stream.read(length)

    def finish(self) -> None:
        with self._explaining_damage():
            if self._stream.read(1):
                raise self._damaged()

    def check_the_rest(self) -> None:
        """Damage can look like any other fault, until the checksum at the end tells."""
        with self._explaining_damage():
            while self._stream.read(_PIECE_BYTES):
                pass

    def _check_signature(self) -> None:
        with self._explaining_damage():
            try:
                start = self._stream.read(len(_SIGNATURE))
            except gzip.BadGzipFile:
                start = b""
            if start != _SIGNATURE:
                raise CullyError(
                    f"{self._name} is not a Cully backup.",
                    "Give a file from `cully admin backup`, as it was written. An export goes to `cully import`.",
                )
            version = self._number()
        if version != FORMAT_VERSION:
            self.check_the_rest()
            raise CullyError(
                f"{self._name} has backup format {version}, from a newer Cully; this one reads {FORMAT_VERSION}.",
                "Upgrade Cully, then restore it.",
            )

    def _number(self) -> int:
        line = self._stream.readline(_NUMBER_BYTES)
        if not re.fullmatch(rb"\d+\n", line):
            raise self._damaged()
        return int(line)

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise self._damaged("cut off") from None
        except (gzip.BadGzipFile, zlib.error, ValidationError):
            raise self._damaged() from None

    def _damaged(self, how: str = "damaged") -> CullyError:
        return CullyError(f"{self._name} is {how}, and nothing was restored.", "Copy it again, or use another backup.")


@contextmanager
def open_backup(source: str) -> Iterator[BackupReader]:
    if source != STANDARD_STREAM:
        with open(source, "rb") as file:
            yield BackupReader(file, source)
    elif sys.stdin.isatty():
        raise CullyError("Standard input is a terminal.", "Name the backup's file, or add `< FILE`.")
    else:
        yield BackupReader(sys.stdin.buffer, "Standard input")


@contextmanager
def new_private_file(target: str) -> Iterator[BinaryIO]:
    """A named file appears whole or not at all, and never in the place of another."""
    if target == STANDARD_STREAM:
        yield _standard_output()
        return
    path = Path(target)
    if os.path.lexists(path):
        raise _taken(path)
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".cully-backup-", suffix=".part")
    except OSError as error:
        raise CullyError(
            f"Cannot write in {path.absolute().parent}: {error.strerror}.", "Choose a folder that you can write to."
        ) from None
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        _publish(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _publish(draft: str, path: Path) -> None:
    # Claims the name first, since a rename replaces silently and not every disk has hard links.
    try:
        path.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise _taken(path) from None
    os.replace(draft, path)
    with suppress(OSError), open_folder(path.parent) as folder:
        os.fsync(folder)


def _standard_output() -> BinaryIO:
    if sys.stdout.isatty():
        raise CullyError("A backup is not text for a terminal.", "Name a file, or add `> FILE`.")
    if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
        with suppress(PermissionError):  # Another user's shell made the file, as under sudo.
            os.fchmod(sys.stdout.fileno(), 0o600)
    return sys.stdout.buffer


def _taken(path: Path) -> CullyError:
    if path.is_dir():
        return CullyError(f"{path} is a folder.", f"Name a file, such as {path / 'cully.backup'}.")
    return CullyError(f"{path} already exists, and was left as it is.", "Choose another name, or remove it first.")
