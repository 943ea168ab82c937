from typing import Any

from cully_server.base.pool import Connection, Writable
from cully_server.identity.team_settings.models import TeamSettings


async def read(connection: Connection) -> TeamSettings:
    # Not validated again: during an upgrade, a newer replica may store a name that this one does not know.
    rows = await connection.fetch("SELECT name, value FROM team_settings")
    return TeamSettings.model_construct(**{row["name"]: row["value"] for row in rows})


async def write(connection: Writable, values: dict[str, Any]) -> None:
    await connection.execute(
        """INSERT INTO team_settings SELECT * FROM jsonb_each($1)
           ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
        values,
    )
