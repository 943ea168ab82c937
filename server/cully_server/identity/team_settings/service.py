from typing import Any

from cully_server.base.pool import Database
from cully_server.identity.access import Caller
from cully_server.identity.team_settings import store
from cully_server.identity.team_settings.models import TeamSettings
from cully_server.identity.writing import writing


class Tuning:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self) -> TeamSettings:
        async with self._database.connection() as connection:
            return await store.read(connection)

    async def change(self, caller: Caller, given: dict[str, Any]) -> TeamSettings:
        """A setting that is named with no value goes back to its default."""
        caller.must_administer("change the team's settings")
        wanted = TeamSettings.model_validate(given)
        async with writing(self._database, caller) as write:
            old = await store.read(write.connection)
            changes = {name: getattr(wanted, name) for name in given if getattr(wanted, name) != getattr(old, name)}
            await store.write(write.connection, changes)
            for name, value in changes.items():
                await write.audit("setting.changed", name, f"{getattr(old, name)} to {value}")
            return await store.read(write.connection)
