"""A session's start."""

import os

from cully.hooks.at_file.upkeep import follow_moves
from cully.hooks.hook import Hook, choose_folder
from cully.hooks.late_brief import owe
from cully.local.journal import prune_journals
from cully.local.record import prune_records
from cully.session.agents import load_agent
from cully.session.client import SessionClient
from cully.session.events import Answer, SessionStarted
from cully.session.repos import repo_of


def handle(hook: Hook, event: SessionStarted) -> Answer | None:
    if not os.environ.get("CULLY_PROBE"):
        with hook.recording():
            hook.record_opening("start", event, folder=event.folder, **({"cleared": "yes"} if event.cleared else {}))
            if event.resumed:
                owe(hook, compacted=False)
        if load_agent(hook.agent).takes_late_brief:
            return None
    choose_folder(event)
    answer = brief_for(hook.client(event.folder), event.compacted)
    follow_moves(hook)
    return answer


def brief_for(client: SessionClient, compacted: bool = False) -> Answer | None:
    """The bridge is seldom up yet, so all that can wait is done and imported while a connection opens."""
    if repo := repo_of(client.enablement(), client.folder):
        client.expect_call()
    prune_journals()
    prune_records()
    client.arrive(repo)
    if repo is None:
        return None
    from cully.hooks.briefing import briefing

    return briefing(client, repo, compacted)
