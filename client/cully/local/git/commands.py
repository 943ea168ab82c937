"""Read-only git commands that run side by side within a deadline. `subprocess` is too slow to import for a hook."""

import os
import select
import time

_SIGKILL = 9
_MOST_OUTPUT_BYTES = 16 * 1024 * 1024
# Inside a git hook these name the hook's repository, which need not be the one that is asked about.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR")
# A partial clone would fetch what it lacks. Git before 2.44 may not know the first switch, so no protocol is allowed.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}


class Git:
    """Starts at once. `lines` is its input, which must fit in a pipe's buffer."""

    def __init__(self, root: str, *arguments: str, lines: str = "") -> None:
        self._process: int | None = None
        if not hasattr(os, "posix_spawnp"):
            return
        environment = {name: value for name, value in os.environ.items() if name not in _INHERITED} | _OFFLINE
        (source, feed), (self._output, sink) = os.pipe(), os.pipe()
        os.write(feed, lines.encode())
        os.close(feed)
        streams = [
            (os.POSIX_SPAWN_DUP2, source, 0),
            (os.POSIX_SPAWN_DUP2, sink, 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        try:
            self._process = os.posix_spawnp("git", ["git", "-C", root, *arguments], environment, file_actions=streams)
        except OSError:
            os.close(self._output)
        finally:
            os.close(source)
            os.close(sink)

    def output(self, ends: float) -> str | None:
        """None when git is missing, fails, or is not done at the monotonic time `ends`."""
        if self._process is None:
            return None
        data, whole = bytearray(), False
        while not whole and len(data) < _MOST_OUTPUT_BYTES:
            if not select.select([self._output], [], [], max(ends - time.monotonic(), 0))[0]:
                break
            data += (piece := os.read(self._output, 65_536))
            whole = not piece
        os.close(self._output)
        if not whole:
            os.kill(self._process, _SIGKILL)
        status = os.waitpid(self._process, 0)[1]
        return data.decode(errors="replace") if whole and status == 0 else None
