"""Starts the server in the background: detached for now, or by the service manager at each login."""

import json
import os
import select
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import BinaryIO

from cully.local.config import config_path, read_config
from cully.local.home import cully_home, write_private
from cully.shared.errors import CullyError
from cully_server.base.settings import Settings
from cully_server.host import process
from cully_server.host.service_managers import Service

_FLAGS = ("host", "port", "data_dir")
# They say where the model already is, and hold no secret.
_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME")
_LAUNCH_FILE = "launch.json"
_START_SECONDS = 300
_GONE_SECONDS = 3


@dataclass(frozen=True)
class _Launch:
    """How a server was started. `variables` are the names, never the values, of settings that its shell gave it."""

    host: str
    port: int
    variables: list[str]
    pid: int | None = None

    def command(self, data_dir: Path) -> list[str]:
        flags = [f"--host={self.host}", f"--port={self.port}", f"--data-dir={data_dir}"]
        # -P keeps the working folder off the import path.
        return [sys.executable, "-P", "-m", "cully", "serve", "--background", *flags]

    def record(self, data_dir: Path) -> None:
        running = replace(self, pid=process.server_pid(data_dir))
        write_private(str(data_dir / _LAUNCH_FILE), json.dumps(asdict(running)))


def detach(settings: Settings) -> str:
    """Returns the server's greeting."""
    return _detach(_Launch(settings.host, settings.port, _set_by_variables()), settings.data_dir)


def install(service: Service, settings: Settings) -> str:
    """Take over from the folder's running server, if any, and return the new one's greeting."""
    service.check_manager()
    data_dir = settings.data_dir
    former_definition = service.path.read_text(encoding="utf-8") if service.path.exists() else None
    former = _former_launch(service)
    launch = _next_launch(settings, former)
    environment = {name: os.path.abspath(os.environ[name]) for name in _CACHE_VARIABLES if os.environ.get(name)}
    environment |= {"CULLY_HOME": cully_home(), **process.report_variable(data_dir)}

    # Written first, so that a folder which cannot be written stops no server.
    write_private(str(service.path), service.definition(launch.command(data_dir), environment))
    was_running = False
    try:
        was_running = stop(service)
        greeting = _start(service)
    except BaseException as error:
        service.remove()
        if former_definition is not None:
            write_private(str(service.path), former_definition)
        restored = _bring_back(service, former) if was_running or former_definition else True
        if isinstance(error, CullyError) and was_running and not restored:
            raise CullyError(f"{error.message} The server that ran before has stopped.", error.hint) from error
        raise
    launch.record(data_dir)
    return greeting


def uninstall(service: Service) -> bool:
    """Stops the server too, if the service manager runs it. False if there was nothing to remove."""
    if not service.path.exists():
        return False
    service.remove()
    return True


def stop(service: Service) -> bool:
    """False if no server was running."""
    was_running = process.server_pid(service.data_dir) is not None
    if service.path.exists():
        service.stop()
    return process.stop_server(service.data_dir) or was_running


def _detach(launch: _Launch, data_dir: Path) -> str:
    greeting = process.detach(launch.command(data_dir), data_dir)
    launch.record(data_dir)
    return greeting


def _set_by_variables() -> list[str]:
    given = {name.lower() for name, value in os.environ.items() if value}
    return [name for name in Settings.model_fields if f"cully_{name}" in given and name not in _FLAGS]


def _former_launch(service: Service) -> _Launch | None:
    with suppress(OSError, ValueError, TypeError):
        launch = _Launch(**json.loads((service.data_dir / _LAUNCH_FILE).read_bytes()))
        if service.path.exists() or launch.pid == process.server_pid(service.data_dir):
            return launch
    return None


def _next_launch(settings: Settings, former: _Launch | None) -> _Launch:
    # Without its `database_url`, for one, the server would quietly start on an empty database.
    needed = {*_set_by_variables(), *(former.variables if former else ())}
    if missing := sorted(needed - read_config().keys()):
        raise CullyError(
            f"A server that starts at login would not see {', '.join(f'CULLY_{name.upper()}' for name in missing)}.",
            f"Set {', '.join(f'`{name}`' for name in missing)} in {config_path()}. "
            "To do without, unset the variable and stop any server that was started with it.",
        )
    # Agents' settings hold the address, so it stays unless another is asked for.
    host = former.host if former and "host" not in settings.model_fields_set else settings.host
    port = former.port if former and "port" not in settings.model_fields_set else settings.port
    if port == 0:
        raise CullyError("With port 0 the server would have a new address at each login.", "Choose one with `--port`.")
    return _Launch(host, port, [])


def _start(service: Service) -> str:
    with process.open_log(service.data_dir) as log:
        log_start = log.seek(0, os.SEEK_END)
    with process.named_report_pipe(service.data_dir) as reports:
        service.start()
        report = _await_report(service, reports)
    if "ready" in report:
        return report["ready"]
    if report:
        raise CullyError(report["message"], report["hint"])
    log_path = process.log_path(service.data_dir)
    raise CullyError(
        f"The server did not get ready. Its log ends with:\n{process.log_tail(log_path, log_start)}",
        f"See {log_path}, or run `cully serve` without `--at-login`.",
    )


def _await_report(service: Service, reports: BinaryIO) -> dict[str, str]:
    started = last_seen = time.monotonic()
    while not select.select([reports], [], [], 0.5)[0]:
        if service.is_running():
            last_seen = time.monotonic()
        if time.monotonic() > min(started + _START_SECONDS, last_seen + _GONE_SECONDS):
            return {}
    return dict(json.loads(reports.readline()))


def _bring_back(service: Service, former: _Launch | None) -> bool:
    with suppress(CullyError):
        if service.path.exists():
            _start(service)
        elif former:
            _detach(former, service.data_dir)
    return process.server_pid(service.data_dir) is not None
