"""The server's account of model calls, in PostgreSQL, so that the caps hold across replicas and restarts."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from cully.llm.errors import Halted
from cully.llm.ledger import Caps, Reservation, Use, check_room
from cully_server.base.pool import Database
from cully_server.features.consolidation.models import Failure
from cully_server.identity.writing import server_writing

T = TypeVar("T")
_TODAY = "(now() AT TIME ZONE 'UTC')::date"


class DatabaseLedger:
    """Made on the event loop. The model calls the `Ledger` methods from its own thread."""

    def __init__(self, database: Database) -> None:
        self._database, self._loop = database, asyncio.get_running_loop()

    async def standing(self) -> tuple[Use, Failure | None]:
        async with self._database.connection() as connection:
            (row,) = await connection.fetch(
                f"SELECT calls, dollars, halt FROM consolidation LEFT JOIN model_use ON day = {_TODAY}"
            )
        return Use(row["calls"] or 0, row["dollars"] or 0.0), row["halt"] and Failure(**row["halt"])

    def reserve(self, dollars: float, caps: Caps | None) -> Reservation:
        return self._wait(self._reserve(dollars, caps))

    def settle(self, reservation: Reservation, dollars: float) -> None:
        self._correct(reservation, 0, dollars)

    def refund(self, reservation: Reservation) -> None:
        self._correct(reservation, -1, 0.0)

    def record_halt(self, halt: Halted) -> None:
        self._wait(self._execute("UPDATE consolidation SET halt = $1", {"message": halt.message, "hint": halt.hint}))

    def clear_halt(self) -> None:
        self._wait(self._execute("UPDATE consolidation SET halt = NULL WHERE halt IS NOT NULL"))

    async def _reserve(self, dollars: float, caps: Caps | None) -> Reservation:
        async with server_writing(self._database) as connection:
            # The row stays locked until the check, and a refusal takes the addition back.
            (row,) = await connection.fetch(
                f"""INSERT INTO model_use AS u VALUES ({_TODAY}, 1, $1)
                    ON CONFLICT (day) DO UPDATE SET calls = u.calls + 1, dollars = u.dollars + $1 RETURNING *""",
                dollars,
            )
            check_room(Use(row["calls"] - 1, row["dollars"] - dollars), dollars, caps)
        return Reservation(row["day"], dollars)

    def _correct(self, reservation: Reservation, calls: int, dollars: float) -> None:
        query = "UPDATE model_use SET calls = calls + $2, dollars = greatest(0, dollars + $3) WHERE day = $1"
        self._wait(self._execute(query, reservation.day, calls, dollars - reservation.dollars))

    async def _execute(self, query: str, *arguments: object) -> None:
        async with server_writing(self._database) as connection:
            await connection.execute(query, *arguments)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
