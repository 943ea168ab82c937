"""Finds the project that a name means. A project is visible when it was declared, or through a visible note."""

import difflib
from dataclasses import dataclass

from cully.shared.projects import GLOBAL, is_remote
from cully_server.base.errors import InvalidInput, NotFound, Unavailable
from cully_server.base.pool import Connection, Writable
from cully_server.identity.access import CALLER_ID, Caller, reachable, visible
from cully_server.identity.enablement import must_be_enabled

# The first migration makes this project before any other.
GLOBAL_ID = 1
_MOST_NAMED = 10
VISIBLE = f"""({reachable("p.id")} AND (p.name = '{GLOBAL}' OR p.declared OR EXISTS (
    SELECT FROM term_totals t WHERE t.project_id = p.id AND t.notes > 0 AND {visible("t")}
) OR EXISTS (SELECT FROM notes n WHERE n.project_id = p.id AND {visible("n")})))"""
NAMES = "(SELECT id AS project_id, name FROM projects UNION ALL SELECT project_id, name FROM project_aliases)"
CLOSED_NAMES = f"""(SELECT f.project_id, f.name FROM former_names f JOIN projects r ON r.id = f.project_id
    WHERE r.restricted AND NOT EXISTS (SELECT FROM {NAMES} held WHERE held.name = f.name))"""
"""A restricted project's removed aliases. They mean no project, and a save makes none by them."""
KNOWN_TO_ADMINS = f"""(p.name = '{GLOBAL}' OR p.declared
    OR EXISTS (SELECT FROM notes n WHERE n.project_id = p.id AND n.private_to IS NULL))"""


@dataclass(frozen=True, slots=True)
class Project:
    id: int
    name: str


def with_global(project: Project | None) -> tuple[int, ...]:
    """What a search in the project covers."""
    return (project.id, GLOBAL_ID) if project and project.id != GLOBAL_ID else (GLOBAL_ID,)


async def with_notes(connection: Connection, caller: Caller) -> tuple[int, ...]:
    """What a search of all projects covers."""
    query = f"SELECT project_id FROM term_totals t WHERE notes > 0 AND {visible('t')} UNION SELECT {GLOBAL_ID}"
    return tuple(row[0] for row in await connection.fetch(query, caller.sight))


def listed_for(caller: Caller) -> str:
    """SQL over `p`. An admin knows a restricted project by name, even when its notes are closed to them."""
    return f"({VISIBLE} OR {KNOWN_TO_ADMINS})" if caller.administers else VISIBLE


async def find(connection: Connection, caller: Caller, name: str, *, exact: bool = False) -> Project | None:
    """By its name or an alias. Every name that a caller gives passes here, and so past its machine's rules."""
    project = await _find(connection, caller, name, VISIBLE, exact=exact)
    if caller.enablement is not None:
        query = f"SELECT name FROM {NAMES} a WHERE project_id = $1"
        known_as = [row["name"] for row in await connection.fetch(query, project.id)] if project else []
        must_be_enabled(caller.enablement, name, known_as)
    return project


async def most_restricted(connection: Connection, caller: Caller, names: list[str]) -> str | None:
    """Of one repository's names. A writer learns of a closed project only what a refused save would tell them."""
    tells_of_closed = caller.writes and caller.limits.project_ids is None
    name: str | None = await connection.fetchval(
        f"""SELECT a.name
            FROM (SELECT *, false AS former FROM {NAMES} n UNION ALL SELECT *, true FROM {CLOSED_NAMES} c) a
            JOIN projects p ON p.id = a.project_id
            WHERE p.restricted AND a.name = ANY($2::text[]) AND ($3 OR {reachable("p.id")})
            ORDER BY former, {reachable("p.id")}, (SELECT count(*) FROM project_members WHERE project_id = p.id),
                array_position($2::text[], a.name) LIMIT 1""",
        *(caller.sight, names, tells_of_closed),
    )
    return name


async def keeps_route(connection: Connection, caller: Caller, route: str, usual: str) -> bool:
    """Until the two are merged. One who has written only under the usual name is not drawn off by another's mirror."""
    old, new = [await _find(connection, caller, name, VISIBLE, exact=True) for name in (route, usual)]
    if old is None or new is None or old == new:
        return old is not None and new is None
    wrote = f"EXISTS (SELECT FROM notes WHERE author_id = {CALLER_ID} AND project_id = {{}})"
    query = f"SELECT {wrote.format('$2')} OR NOT {wrote.format('$3')}"
    return bool(await connection.fetchval(query, caller.sight, old.id, new.id))


async def is_closed(connection: Connection, caller: Caller, name: str) -> bool:
    """For a name from `most_restricted`, which is answered whether or not the caller's machine has enabled it."""
    return await _find(connection, caller, name, VISIBLE, exact=True) is None


async def find_listed(connection: Connection, caller: Caller, name: str, *, exact: bool = False) -> Project | None:
    return await _find(connection, caller, name, listed_for(caller), exact=exact)


async def _find(connection: Connection, caller: Caller, name: str, among: str, *, exact: bool) -> Project | None:
    select = f"SELECT DISTINCT p.id, p.name FROM {NAMES} a JOIN projects p ON p.id = a.project_id WHERE {among}"
    rows = await connection.fetch(f"{select} AND a.name = $2", caller.sight, name)
    if not rows and not exact and not is_remote(name):
        rows = await connection.fetch(
            f"{select} AND right(a.name, length($2::text)) = $2 ORDER BY p.name", caller.sight, f"/{name}"
        )
    if len(rows) > 1:
        more = f" and {len(rows) - _MOST_NAMED} more" if len(rows) > _MOST_NAMED else ""
        meanings = ", ".join(row["name"] for row in rows[:_MOST_NAMED])
        raise InvalidInput(f"`project`: {name} could mean {meanings}{more}.", "Give one of these in full.")
    return Project(**rows[0]) if rows else None


async def find_or_make(connection: Writable, caller: Caller, name: str, *, exact: bool = False) -> tuple[Project, bool]:
    """The project, and whether it is new to this caller."""
    if project := await find(connection, caller, name, exact=exact):
        return project, False
    # A refusal below takes this back with its transaction.
    if not await _is_short_for_closed(connection, caller, name):
        await make(connection, name)
    row = await connection.fetchrow(
        f"""SELECT p.id, p.name FROM {NAMES} a JOIN projects p ON p.id = a.project_id
            WHERE a.name = $2 AND {reachable("p.id")}""",
        *(caller.sight, name),
    )
    if row is None:
        raise await _not_made(connection, caller, name)
    return Project(**row), True


async def _not_made(connection: Connection, caller: Caller, name: str) -> NotFound:
    query = f"""SELECT p.name FROM {CLOSED_NAMES} a JOIN projects p ON p.id = a.project_id
                WHERE a.name = $2 AND {reachable("p.id")}"""
    if now := await connection.fetchval(query, caller.sight, name):
        return NotFound(
            f"{name} is no longer a name of the restricted project {now}.",
            f"Save under {now}. In a checkout, change the remote or the name in `.cully.toml`.",
        )
    return NotFound(f"Project {name} was not found.", "Check the name, or ask an admin for access to it.")


async def make(connection: Writable, name: str) -> None:
    """Unless a project has this name or alias, or keeps it closed."""
    await connection.execute(
        f"""INSERT INTO projects (name) SELECT $1::text WHERE NOT EXISTS (SELECT FROM project_aliases WHERE name = $1)
            AND NOT EXISTS (SELECT FROM {CLOSED_NAMES} a WHERE name = $1) ON CONFLICT DO NOTHING""",
        name,
    )


async def _is_short_for_closed(connection: Connection, caller: Caller, name: str) -> bool:
    """An open `shop` would catch the notes that the members of a restricted `acme/shop` save under that short name."""
    if is_remote(name):
        return False
    query = f"""SELECT EXISTS (SELECT FROM (
        SELECT name FROM {NAMES} n WHERE project_id = ANY($1) UNION ALL SELECT name FROM {CLOSED_NAMES} c
    ) a WHERE right(name, length($2::text)) = $2)"""
    return bool(await connection.fetchval(query, caller.closed_projects, f"/{name}"))


async def is_known_to_admins(connection: Connection, project: Project) -> bool:
    return bool(await connection.fetchval(f"SELECT {KNOWN_TO_ADMINS} FROM projects p WHERE id = $1", project.id))


async def is_restricted(connection: Connection, project_id: int) -> bool:
    return bool(await connection.fetchval("SELECT restricted FROM projects WHERE id = $1", project_id))


async def name_for_admins(connection: Connection, project: Project) -> str:
    """The very name of a project that holds only private notes is private."""
    return project.name if await is_known_to_admins(connection, project) else "a private project"


async def lock(connection: Connection, *project_ids: int) -> bool:
    """Writes to one project take turns, so that a repeated note or a supersession cannot race another.

    Answers whether any of them is restricted, now that it is this writer's turn.
    """
    query = "SELECT restricted FROM projects WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE"
    rows = await connection.fetch(query, list(project_ids))
    if len(rows) < len(set(project_ids)):
        raise Unavailable("The project was merged into another just now.", "Try again: its name still works.")
    return any(row["restricted"] for row in rows)


async def names(connection: Connection, caller: Caller) -> list[str]:
    rows = await connection.fetch(f"SELECT name FROM projects p WHERE {VISIBLE} ORDER BY name", caller.sight)
    return [row["name"] for row in rows]


async def bound_names(connection: Connection, caller: Caller) -> list[str] | None:
    """All names of the projects that the token is bound to. None for a token that is not bound."""
    if caller.limits.project_ids is None:
        return None
    query = f"SELECT a.name FROM {NAMES} a JOIN projects p ON p.id = a.project_id WHERE {VISIBLE} ORDER BY a.name"
    return [row["name"] for row in await connection.fetch(query, caller.sight)]


async def not_found_notice(connection: Connection, caller: Caller, name: str) -> str:
    """To all but an admin, the same words for a project that is closed to them as for none, and true of both."""
    listed = await find_listed(connection, caller, name, exact=True) if caller.administers else None
    if listed and listed.id in caller.closed_projects:
        return f"Project {listed.name} is restricted and does not name you, so you cannot read its notes."
    by_folder = {each.rpartition("/")[2]: each for each in await names(connection, caller)}
    nearest = difflib.get_close_matches(name.rpartition("/")[2], by_folder, n=1, cutoff=0.75)
    guess = f" Did you mean {by_folder[nearest[0]]}?" if nearest else ""
    return f"Project {name} was not found: it has no notes yet, or you may not read it.{guess}"
