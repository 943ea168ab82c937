"""Logging that never holds a token, a query or a note's text."""

import logging
import sys
import traceback
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from cully_server.base.errors import ServiceError

log: structlog.stdlib.BoundLogger = structlog.get_logger("cully")


def configure_logging(level: str) -> None:
    render: Processor = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _exception_without_text,
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Log(sys.stderr),
    )
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # Mem0 warns of optional parts that Cully leaves out on purpose.
    logging.getLogger("mem0").setLevel(logging.ERROR)


def request_id() -> str:
    return str(structlog.contextvars.get_contextvars().get("request_id", ""))


def as_service_error(error: Exception) -> ServiceError:
    """What a caller is told. An unexpected error is logged, and known to the caller by its request id."""
    if isinstance(error, ServiceError):
        return error
    log.error("unexpected_error", error=error)
    return ServiceError("Cully failed on this call.", "Try again; the server's log has it under this request's id.")


class _Log(structlog.WriteLogger):
    """A log on a full disk must not fail the call that would say so."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    debug = info = warning = error = critical = msg


class _LibraryHandler(logging.Handler):
    """Libraries put what they were given into their messages, so only the place of a warning is kept."""

    def emit(self, record: logging.LogRecord) -> None:
        error = {"error": record.exc_info[1]} if record.exc_info else {}
        level = logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING
        log.log(level, "library_message", logger=record.name, at=f"{record.filename}:{record.lineno}", **error)


def _exception_without_text(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """An exception's message may quote a note, so log its type and where it was raised."""
    error = event.get("error")
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-12:]
        event["error"] = type(error).__name__
        event["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        if code := getattr(error, "sqlstate", None):
            event["sqlstate"] = code
    return event
