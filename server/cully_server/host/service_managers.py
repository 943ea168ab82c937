"""One data folder's server as a systemd user unit or a launchd agent."""

import hashlib
import json
import os
import plistlib
import shlex
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from cully.shared.errors import CullyError
from cully_server.host.process import STOP_SECONDS, log_path

_RESTART_SECONDS = 10
_UNIT = """\
# Written by `cully serve --at-login`. Other settings belong in config.toml, in Cully's home.
[Unit]
Description=Cully server
StartLimitIntervalSec=300
StartLimitBurst=5

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec={restart_seconds}
# The server finishes its calls, and then stops PostgreSQL itself.
KillMode=mixed
TimeoutStopSec={stop_seconds}

[Install]
WantedBy=default.target
"""


class Service(ABC):
    """`path` is the file that defines it."""

    path: Path

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        folder = data_dir.resolve()
        usual = folder == (Path.home() / ".cully" / "server").resolve()
        self.name = "cully" if usual else f"cully-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"

    @abstractmethod
    def definition(self, command: list[str], environment: dict[str, str]) -> str: ...

    @abstractmethod
    def check_manager(self) -> None:
        """Raises unless this user has a service manager that answers."""

    @abstractmethod
    def start(self) -> None:
        """Now, and at each login."""

    @abstractmethod
    def stop(self) -> None:
        """Until the next login. Calls off a pending restart too."""

    @abstractmethod
    def is_running(self) -> bool: ...

    def remove(self) -> None:
        self.stop()
        self.path.unlink(missing_ok=True)


class SystemdUnit(Service):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir)
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.path = config / "systemd" / "user" / f"{self.name}.service"

    def definition(self, command: list[str], environment: dict[str, str]) -> str:
        # systemd has narrower rules for a program's path than for its arguments, so Python's path is an argument.
        words = ["/bin/sh", "-c", 'exec "$@"', "cully", *command]
        return _UNIT.format(
            command=" ".join(_quoted(word).replace("$", "$$") for word in words),
            environment="\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
            restart_seconds=_RESTART_SECONDS,
            stop_seconds=STOP_SECONDS,
        )

    def check_manager(self) -> None:
        _require("systemd for this user", "systemctl", "--user", "show-environment")

    def start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _succeeds("systemctl", "--user", "reset-failed", self.path.name)
        _run("systemctl", "--user", "enable", "--now", self.path.name)

    def stop(self) -> None:
        _succeeds("systemctl", "--user", "stop", self.path.name)

    def is_running(self) -> bool:
        return _succeeds("systemctl", "--user", "is-active", self.path.name)

    def remove(self) -> None:
        super().remove()
        # What `systemctl disable` does, but also where systemd does not answer.
        (self.path.parent / "default.target.wants" / self.path.name).unlink(missing_ok=True)
        _succeeds("systemctl", "--user", "daemon-reload")


class LaunchdAgent(Service):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir)
        self._label = f"local.{self.name}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._label}"
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    def definition(self, command: list[str], environment: dict[str, str]) -> str:
        agent = {
            "Label": self._label,
            "ProgramArguments": command,
            "EnvironmentVariables": environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": _RESTART_SECONDS,
            "ExitTimeOut": STOP_SECONDS,
            "StandardErrorPath": str(log_path(self.data_dir)),
        }
        return plistlib.dumps(agent).decode()

    def check_manager(self) -> None:
        _require("desktop login for this user", "launchctl", "print", self._domain)

    def start(self) -> None:
        _run("launchctl", "bootstrap", self._domain, str(self.path))

    def stop(self) -> None:
        _succeeds("launchctl", "bootout", self._target)
        # `bootout` may return while the agent is still loaded, and `bootstrap` would then refuse it.
        deadline = time.monotonic() + STOP_SECONDS
        while _succeeds("launchctl", "print", self._target) and time.monotonic() < deadline:
            time.sleep(0.2)

    def is_running(self) -> bool:
        with suppress(CullyError):
            return "state = running" in _run("launchctl", "print", self._target)
        return False


def service_for(data_dir: Path) -> Service:
    return LaunchdAgent(data_dir) if sys.platform == "darwin" else SystemdUnit(data_dir)


def _quoted(word: str) -> str:
    """systemd reads JSON's escapes, and takes `%` for the start of a specifier."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")


def _run(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=STOP_SECONDS + 10
        )
    except OSError as error:
        cause = str(error.strerror)
    except subprocess.TimeoutExpired:
        cause = "no answer"
    else:
        if done.returncode == 0:
            return done.stdout
        cause = done.stderr.strip().rstrip(".") or f"exit code {done.returncode}"
    raise CullyError(f"`{shlex.join(command)}` failed: {cause}.", "Mend that, or use `cully serve --detach`.")


def _succeeds(*command: str) -> bool:
    try:
        _run(*command)
    except CullyError:
        return False
    return True


def _require(manager: str, *probe: str) -> None:
    try:
        _run(*probe)
    except CullyError as error:
        raise CullyError(
            f"There is no {manager}, so nothing was changed. {error.message}",
            "Use `cully serve --detach`, and run it again after a reboot.",
        ) from error
