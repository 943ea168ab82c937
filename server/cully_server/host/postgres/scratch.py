"""A temporary folder with a short path, for what cannot be reached inside the data folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cully.shared.errors import CullyError
from cully_server.host.process import open_folder, open_private, try_lock

# Not TMPDIR, which may be as long or as private as the data folder.
_PARENTS = ("/tmp", "/var/tmp", "/var/cache")
_PREFIX = "cully-postgres-"
_RECORD = "postgres.scratch"


def find_scratch(data_dir: Path) -> Path | None:
    record = data_dir / _RECORD
    with suppress(FileNotFoundError):
        folder = Path(os.fsdecode(record.read_bytes()))
        # After a reboot, anyone can take the old name.
        if folder.name.startswith(_PREFIX) and folder.lstat().st_uid == record.stat().st_uid:
            return folder
    return None


def remove_scratch(data_dir: Path) -> None:
    if folder := find_scratch(data_dir):
        with open_folder(folder) as descriptor:
            # A copy of a data folder names the scratch folder of the original, which may be in use.
            if try_lock(descriptor):
                shutil.rmtree(folder, ignore_errors=True)
    (data_dir / _RECORD).unlink(missing_ok=True)


@contextmanager
def scratch_folder(data_dir: Path, *, for_programs: bool) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_parent(for_programs)))
    try:
        with open_private(data_dir / _RECORD) as record:
            record.write(os.fsencode(folder))
        with open_folder(folder) as descriptor:
            try_lock(descriptor)  # Also keeps systemd's cleaner of old files away.
            yield folder
    finally:
        remove_scratch(data_dir)


def _parent(for_programs: bool) -> str:
    forbidding_flags = getattr(os, "ST_NOEXEC", 0) if for_programs else 0
    for parent in _PARENTS:
        if os.access(parent, os.W_OK) and not os.statvfs(parent).f_flag & forbidding_flags:
            return parent
    raise CullyError(
        f"The embedded PostgreSQL needs a temporary folder, and none of {', '.join(_PARENTS)} will do.",
        "Make /tmp writable, or run as an ordinary user with a short `--data-dir`.",
    )
