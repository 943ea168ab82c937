"""At most one process of a home works through the model's jobs."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from cully.local.home import home_path, make_private_folder


@contextmanager
def only_worker() -> Iterator[bool]:
    """Yields at once whether this is the one worker. The system frees the place of a worker that dies."""
    make_private_folder(home_path("llm"))
    lock = FileLock(home_path("llm", "worker.lock"), blocking=False, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        pass
    else:
        try:
            yield True
        finally:
            lock.release()
        return
    yield False
