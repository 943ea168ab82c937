"""Makes one reader's brief. It only reads: what a session's start records is for its caller."""

from dataclasses import dataclass, replace

from cully.shared import unfinished
from cully.shared.cards import text_digest
from cully_server.activity.models import BriefQuery
from cully_server.base.pool import Connection
from cully_server.features.brief.contents import Contents
from cully_server.features.brief.gathering import gather
from cully_server.features.brief.interrupted import Interrupted, interrupted
from cully_server.features.brief.packing import Packed, pack
from cully_server.features.push.selection import watched
from cully_server.identity import projects, team_settings
from cully_server.identity.access import Caller
from cully_server.identity.project_lookup import ProjectLookup
from cully_server.notes import card_store
from cully_server.notes.card_store import CardInForce
from cully_server.notes.parts import Part


@dataclass(frozen=True)
class Composed:
    name: str
    project: projects.Project | None
    contents: Contents
    packed: Packed
    work: Interrupted
    cards: list[CardInForce]
    watch: list[str]

    @property
    def parts(self) -> list[Part]:
        return unfinished.placed(self.packed.parts, self.work.text)


async def compose(
    connection: Connection, caller: Caller, asked: BriefQuery, lookup: ProjectLookup | None = None
) -> Composed:
    lookup = lookup or ProjectLookup(caller)
    project = await lookup.find(connection, asked.project)
    contents = await gather(connection, caller, project.id, asked) if project else Contents(caller.name)
    among = projects.with_global(project)
    pinned = await card_store.pinned(connection, caller, among)
    pinned = [card for card in pinned if text_digest(card.approach or card.summary) not in asked.loaded]
    cards = await card_store.in_force(connection, caller, among)
    known_as = await lookup.within_reach(connection, asked.project)
    budget = (await team_settings.read(connection)).brief_tokens
    work = await interrupted(connection, caller, known_as, asked, budget)
    name = project.name if project else asked.project
    contents = replace(contents, pinned=pinned, interrupted_tokens=work.tokens)
    packed = pack(name, contents, budget)
    whole = {note.seq for note in pinned if note in packed.notes and note.id not in packed.mentioned}
    return Composed(name, project, contents, packed, work, cards, watched(cards, whole))
