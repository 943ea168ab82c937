"""Opens a page of the server in the user's browser, where there is one."""

import os
import sys


def open_page(url: str) -> bool:
    """Whether a browser took it. The address is the server's word, so it must be a web address."""
    if not (url.startswith(("http://", "https://")) and _has_a_screen()):
        return False
    import webbrowser

    return webbrowser.open(url)


def _has_a_screen() -> bool:
    """Without one, `webbrowser` would start a text browser over the code that the user has to read."""
    if os.environ.get("BROWSER"):
        return True
    if os.environ.get("SSH_CONNECTION"):
        return False
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
