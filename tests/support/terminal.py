"""A user's terminal: one program in a tmux of the test's own, with keys to press and a screen to read."""

import io
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.programs import required

WAIT_SECONDS = 90
_SETTINGS = """
set -g status off
set -g remain-on-exit on
set -g default-terminal tmux-256color
set -s escape-time 0
"""


def tmux_program():
    return required(shutil.which("tmux"), "tmux is not installed.")


class Terminal:
    """The program gets `environment` and `TERM`, and nothing else. Use it in a `with`."""

    def __init__(self, command, *, environment, folder, columns=110, rows=32):
        self._program = tmux_program()
        # Not under pytest's folder, whose path is too long for a socket.
        self._folder = Path(tempfile.mkdtemp(prefix="terminal-"))
        self.socket = self._folder / "socket"
        (self._folder / "settings").write_text(_SETTINGS)
        variables = [f"{name}={value}" for name, value in ({"TERM": "tmux-256color"} | environment).items()]
        words = [re.sub(r";$", r"\\;", str(word)) for word in ("env", "-i", *variables, *command)]
        size = ("-x", columns, "-y", rows)
        self.tmux("-f", self._folder / "settings", "new-session", "-d", *size, "-c", folder, *words)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """As when the user closes the window."""
        if self._folder.exists():
            self.tmux("kill-server")
            shutil.rmtree(self._folder)

    def tmux(self, *arguments, stdin=""):
        done = subprocess.run(
            [self._program, "-u", "-S", self.socket, *map(str, arguments)],
            env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(self._folder)},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=WAIT_SECONDS,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def screen(self, *, colours=False, history=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []), *(["-J", "-S", "-"] if history else []))

    def press(self, *keys):
        """By tmux's names: `Enter`, `Escape`, `C-c`."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def paste(self, text):
        self.tmux("load-buffer", "-", ";", "paste-buffer", "-p", stdin=text)

    def submit(self, text):
        """Types a prompt and sends it. The agents take an Enter that follows at once for part of a paste."""
        self.type(text)
        self.wait_for(re.escape(text[-20:]))
        time.sleep(0.5)
        self.press("Enter")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def wait_for(self, pattern):
        """The match, once the screen has one."""
        return self.until(lambda: re.search(pattern, self.screen(), re.MULTILINE), f"{pattern!r} never showed")

    def wait_until_gone(self, pattern):
        self.until(lambda: not re.search(pattern, self.screen(), re.MULTILINE), f"{pattern!r} never went")

    def exit_code(self):
        """Waits for the program's end. Negative for a signal, as in `subprocess`."""
        code = "#{?pane_dead_signal,-#{pane_dead_signal},#{pane_dead_status}}"
        # tmux 3.3 can miss a child's end, and notices it at the next one's.
        ask = ("run-shell", "-b", "true", ";", "display-message", "-p", code)
        return int(self.until(lambda: self.tmux(*ask).strip(), "The program never ended"))

    def until(self, condition, complaint):
        deadline = time.monotonic() + WAIT_SECONDS
        while not (result := condition()):
            if time.monotonic() > deadline:
                pytest.fail(f"{complaint}. The screen:\n{self.screen()}")
            time.sleep(0.05)
        return result

    def svg(self, title):
        """A picture of the screen, for the docs."""
        from rich.console import Console
        from rich.text import Text

        columns = int(self.tmux("display-message", "-p", "#{pane_width}"))
        console = Console(record=True, width=columns, color_system="truecolor", file=io.StringIO())
        console.print(Text.from_ansi(self.screen(colours=True).removesuffix("\n")), no_wrap=True)
        assert console.export_text(clear=False).strip(), "The picture is empty"
        # Without the web font, so that the picture loads nothing.
        return re.sub(r"@font-face \{.*?\}\s*", "", console.export_svg(title=title), flags=re.DOTALL)
