"""Private copies of files from just before Cully changed them."""

import shutil
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from cully.install.files import Replacement, replace_all
from cully.local.home import home_path, make_private_folder

KEPT_RUNS = 10


def back_up(changes: Sequence[Replacement]) -> Path | None:
    """One folder a run. The first run's is kept for good, and of the others the latest."""
    existing = [change for change in changes if change.before is not None]
    if not existing:
        return None
    root = Path(home_path("backups"))
    make_private_folder(str(root))
    folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-", dir=root))
    replace_all(
        [
            Replacement(
                folder / f"{number}-{change.path.parent.name.lstrip('.')}-{change.path.name}", None, change.before
            )
            for number, change in enumerate(existing, start=1)
        ]
    )
    for old in sorted(root.iterdir())[1:-KEPT_RUNS]:
        shutil.rmtree(old, ignore_errors=True)
    return folder
