"""The account of a UTC day's calls and dollars, which makes the caps hard."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from typing import Protocol

from filelock import FileLock

from cully.llm.errors import CapReached, Halted
from cully.local.home import home_path, make_private_folder, write_private

_LOCK_SECONDS = 30
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Caps:
    calls: int
    dollars: float


@dataclass(frozen=True)
class Use:
    calls: int = 0
    dollars: float = 0.0


@dataclass(frozen=True)
class Reservation:
    day: date
    dollars: float


class Ledger(Protocol):
    def reserve(self, dollars: float, caps: Caps | None) -> Reservation:
        """In one step: `check_room`, then add a call and its worst-case `dollars` to today's use."""

    def settle(self, reservation: Reservation, dollars: float) -> None:
        """Replace the reserved dollars by the real ones, on the reservation's day. The call still counts."""

    def refund(self, reservation: Reservation) -> None:
        """Take back the call and its dollars."""

    def record_halt(self, halt: Halted) -> None: ...

    def clear_halt(self) -> None: ...


def today() -> date:
    return datetime.now(UTC).date()


def check_room(use: Use, dollars: float, caps: Caps | None) -> None:
    """Raise `CapReached` unless one more call, of `dollars`, fits."""
    if caps is None:
        return
    if use.calls >= caps.calls:
        raise CapReached(
            f"Today's cap of {caps.calls} model calls is reached.", "Wait for midnight UTC, or raise llm_daily_calls."
        )
    if dollars > caps.dollars + _ROUNDING:
        raise CapReached(
            f"This call could cost ${dollars:.2f}, which is more than a whole day's cap of ${caps.dollars:.2f}.",
            "Raise llm_daily_dollars, choose a cheaper llm_model, or set llm_input_price and llm_output_price.",
        )
    if dollars and use.dollars + dollars > caps.dollars + _ROUNDING:
        raise CapReached(
            f"This call could cost ${dollars:.2f}, and ${use.dollars:.2f} of today's ${caps.dollars:.2f} is used.",
            "Wait for midnight UTC, or raise llm_daily_dollars.",
        )


@dataclass
class _Page:
    day: str = field(default_factory=lambda: today().isoformat())
    calls: int = 0
    dollars: float = 0.0
    halt: tuple[str, str] | None = None


class FileLedger:
    """The client's ledger, shared by every process with the same home."""

    def __init__(self, path: str | None = None) -> None:
        self.path = path or home_path("llm", "ledger.json")

    def use(self) -> Use:
        page = self._read()
        return Use(page.calls, page.dollars)

    def halt(self) -> Halted | None:
        halt = self._read().halt
        return Halted(*halt) if halt else None

    def reserve(self, dollars: float, caps: Caps | None) -> Reservation:
        with self._changing() as page:
            check_room(Use(page.calls, page.dollars), dollars, caps)
            page.calls += 1
            page.dollars += dollars
        return Reservation(date.fromisoformat(page.day), dollars)

    def settle(self, reservation: Reservation, dollars: float) -> None:
        self._correct(reservation, 0, dollars)

    def refund(self, reservation: Reservation) -> None:
        self._correct(reservation, -1, 0.0)

    def record_halt(self, halt: Halted) -> None:
        with self._changing() as page:
            page.halt = (halt.message, halt.hint)

    def clear_halt(self) -> None:
        if self.halt():
            with self._changing() as page:
                page.halt = None

    def _correct(self, reservation: Reservation, calls: int, dollars: float) -> None:
        with self._changing() as page:
            if page.day == reservation.day.isoformat():
                page.calls = max(0, page.calls + calls)
                page.dollars = max(0.0, page.dollars - reservation.dollars + dollars)

    @contextmanager
    def _changing(self) -> Iterator[_Page]:
        try:
            make_private_folder(os.path.dirname(self.path))
            with FileLock(f"{self.path}.lock", timeout=_LOCK_SECONDS, mode=0o600):
                page = self._read()
                yield page
                write_private(self.path, json.dumps(asdict(page)))
        except OSError as error:
            raise Halted(f"The count of model calls cannot be kept: {error}", f"Make {self.path} writable.") from error

    def _read(self) -> _Page:
        try:
            with open(self.path, encoding="utf-8") as file:
                saved = json.load(file)
            halt = (str(saved["halt"][0]), str(saved["halt"][1])) if saved["halt"] else None
            if date.fromisoformat(saved["day"]) != today():
                return _Page(halt=halt)
            return _Page(saved["day"], int(saved["calls"]), float(saved["dollars"]), halt)
        except FileNotFoundError:
            return _Page()
        except (OSError, ValueError, TypeError, LookupError) as error:
            # An unknown count is not a count of zero.
            raise Halted(f"{self.path} cannot be read.", "Remove it, which starts today's count anew.") from error
