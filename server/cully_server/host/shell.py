"""The database, for commands that run in the server's own shell and need no token."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cully.shared.errors import CullyError
from cully_server.base.settings import Settings
from cully_server.features.members import held_sign_ins
from cully_server.features.members.team import Team
from cully_server.features.services import open_database
from cully_server.host.backup.file import new_private_file, open_backup
from cully_server.host.backup.whole_database import Summary, back_up, check_restorable, restore
from cully_server.host.postgres.supervisor import EmbeddedPostgres, running_url
from cully_server.host.process import data_dir_flag, hold_data_dir
from cully_server.identity import restored
from cully_server.identity.member_models import AddedMember


@contextmanager
def database_url(settings: Settings, *, create: bool = False) -> Iterator[str]:
    """The outside database, or the embedded one, which is started for the while if no server runs."""
    if settings.database_url:
        yield settings.database_url.get_secret_value()
    elif url := running_url(settings.data_dir):
        yield url
    elif not create and not (settings.data_dir / "postgres").is_dir():
        raise CullyError(
            f"There is no Cully database in {settings.data_dir}.",
            "Run this where the server runs, with its `--data-dir` or CULLY_DATABASE_URL.",
        )
    else:
        with hold_data_dir(settings.data_dir), EmbeddedPostgres(settings.data_dir) as postgres:
            yield postgres.url


async def recover(url: str, settings: Settings, name: str | None) -> AddedMember:
    async with open_database(url, settings) as database:
        return await Team(database).recover(name)


async def admit(
    url: str, settings: Settings, left_out: Sequence[str], revoked: Sequence[int], *, dry_run: bool
) -> restored.HeldSignIns | None:
    async with open_database(url, settings) as database:
        return await held_sign_ins.admit(database, left_out, revoked, dry_run=dry_run)


def back_up_to(target: str, settings: Settings) -> Summary:
    with new_private_file(target) as file, database_url(settings) as url:
        return asyncio.run(back_up(url, file))


def restore_from(source: str, settings: Settings, *, keep_sign_ins: bool) -> Summary:
    sign_ins = restored.admit_all if keep_sign_ins else restored.hold_all
    if settings.database_url:
        how_to_empty = "stop every server, drop the database and create it again"
    else:
        stop = f"cully serve --stop{data_dir_flag(settings.data_dir)}"
        how_to_empty = f"run `{stop}`, move {settings.data_dir / 'postgres'} away"
    with open_backup(source) as backup:
        check_restorable(backup)  # Before an embedded database is made for it.
        with database_url(settings, create=True) as url:
            return asyncio.run(restore(url, backup, how_to_empty=how_to_empty, before_commit=sign_ins))
