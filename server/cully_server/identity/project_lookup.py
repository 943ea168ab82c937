"""The projects that one call names. A hook's call has many steps, and each needs the same one."""

from cully_server.base.pool import Connection
from cully_server.identity import projects
from cully_server.identity.access import Caller


class ProjectLookup:
    """Asks for each name once. It is for a call that makes, renames and merges no project."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._found: dict[tuple[str, bool], projects.Project | None] = {}

    async def find(self, connection: Connection, name: str, *, exact: bool = False) -> projects.Project | None:
        # A whole name wins over the end of another.
        if project := self._found.get((name, True)):
            return project
        if (name, exact) not in self._found:
            self._found[name, exact] = await projects.find(connection, self._caller, name, exact=exact)
        return self._found[name, exact]

    async def among_sessions(self, connection: Connection, name: str) -> str:
        """A checkout may still know its project by an alias."""
        project = await self.find(connection, name, exact=True)
        return project.name if project else name

    async def within_reach(self, connection: Connection, name: str) -> str | None:
        """Likewise, but a token that is bound to other projects must not learn what its member does in this one."""
        reaches = await self.find(connection, name) is not None or self._caller.limits.project_ids is None
        return await self.among_sessions(connection, name) if reaches else None
