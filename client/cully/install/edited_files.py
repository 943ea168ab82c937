"""What Cully remembers of each file that it has edited, so that it can give the file back."""

import base64
import contextlib
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from cully.install.files import Replacement, read
from cully.local.home import home_path

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """`parts` pairs agents with edits. `original` is the file without them, and `written` its hash with them."""

    path: Path
    parts: frozenset[tuple[str, str]]
    original: bytes | None
    written: str
    made_folders: tuple[Path, ...]


def digest(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()


def records_folder() -> Path:
    return Path(home_path("installed"))


def load_records() -> dict[Path, Record]:
    """A damaged record is passed over: Cully still knows its own entries by their looks."""
    records = {}
    for file in sorted(records_folder().glob("*.json")):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            saved = json.loads(file.read_bytes())
            records[Path(saved["path"])] = Record(
                Path(saved["path"]),
                frozenset((agent, name) for agent, name in saved["parts"]),
                None if saved["original"] is None else base64.b64decode(saved["original"]),
                saved["written"],
                tuple(map(Path, saved["made_folders"])),
            )
    return records


def stored(path: Path, record: Record | None) -> Replacement:
    """The write that makes `record` the one for `path`, or forgets that file."""
    file = records_folder() / f"{digest(bytes(path))[:16]}.json"
    if record is None:
        return Replacement(file, read(file), None)
    saved = {
        "version": FORMAT_VERSION,
        "path": str(path),
        "parts": sorted(record.parts),
        "original": None if record.original is None else base64.b64encode(record.original).decode(),
        "written": record.written,
        "made_folders": [str(folder) for folder in record.made_folders],
    }
    return Replacement(file, read(file), json.dumps(saved).encode())
