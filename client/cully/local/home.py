"""Cully's folder on a user's machine, and private writes into it."""

import os


def cully_home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CULLY_HOME") or "~/.cully"))


def home_path(*parts: str) -> str:
    return os.path.join(cully_home(), *parts)


def make_private_folder(path: str) -> None:
    """Make `path` and its missing parents for their owner alone. Existing folders keep their rights."""
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        os.makedirs(path, mode=0o700, exist_ok=True)


def touch_private(path: str) -> None:
    make_private_folder(os.path.dirname(path))
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path)


def write_private(path: str, text: str, mode: int = 0o600, *, durable: bool = True) -> None:
    """Replace a file in one step, so that a reader or a crash never meets half of it."""
    make_private_folder(os.path.dirname(os.path.abspath(path)))
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise
